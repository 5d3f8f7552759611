-- Each segment here expands to several times the stream buffer, and so takes several jobs.
CREATE TABLE documents WITH (fillfactor = 20) AS
SELECT g AS id, repeat(md5(g::text), 100) AS body FROM generate_series(1, 60000) g;
VACUUM FREEZE ANALYZE documents, documents;
SET max_parallel_workers_per_gather = 0;

SELECT same_as_stock($$SELECT id FROM documents WHERE body LIKE 'ab%'$$, ordered => true, max_rechecked => 0);
SELECT same_as_stock($$SELECT id % 3, count(*) FROM documents WHERE body LIKE 'a%' GROUP BY 1$$, max_rechecked => 0);

SET pg_offload.cache = off;
SELECT cmp_ok(offload_counter($$SELECT id FROM documents WHERE body LIKE 'ab%' LIMIT 1$$, 'Pages Streamed'),
              '<', pg_relation_size('documents') / 8192, 'LIMIT ends a scan whose jobs split segments');
