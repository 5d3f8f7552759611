-- A task that runs out of its budget is repeated in parts, and only a row that cannot be afforded
-- on its own is rechecked. Comparing texts is charged by their lengths but ends at once, so these
-- queries are quick.
CREATE TABLE words AS SELECT g AS id, g % 1000 AS lang, 'w' || g AS word FROM generate_series(1, 20000) g;
CREATE TABLE pages AS SELECT g AS lang, CASE WHEN g % 2 = 0 THEN repeat(md5(g::text), 500) ELSE 'w' || g END AS body
FROM generate_series(0, 999) g;
CREATE TABLE many AS SELECT 0 AS lang, g AS n, 'w' || g AS word FROM generate_series(1, 1200) g;
CREATE TABLE books AS SELECT g AS id, 0 AS lang, CASE WHEN g = 5 THEN repeat('x', 200000) ELSE 'w' || g END AS body
FROM generate_series(1, 3000) g;
VACUUM FREEZE ANALYZE words, pages, many, books;
SET max_parallel_workers_per_gather = 0;

-- Nothing that an exhausted task has sent to a sink counts twice.
SELECT joined('SELECT w.id % 3, count(*), sum(p.lang) FROM words w LEFT JOIN pages p ON p.lang = w.lang
               AND p.body <> w.word AND p.body <> substr(w.word, 2) GROUP BY 1');
SELECT joined('SELECT w.id, p.lang FROM words w LEFT JOIN pages p ON p.lang = w.lang
               AND p.body <> w.word AND p.body <> substr(w.word, 2)');
SELECT joined('SELECT count(*), sum(n) FROM words w LEFT JOIN many m ON m.lang = w.lang / 1000 WHERE w.id < 6000');

CREATE VIEW costly AS
SELECT 'SELECT count(*), sum(n) FROM books b LEFT JOIN many m ON m.lang = b.lang AND b.body <> m.word WHERE b.id < 600' AS query;
-- PostgreSQL reads the inner side for that row.
SELECT joined(query, max_rechecked => 1 + 1200) FROM costly;
SELECT is(offload_counter(query, 'Rows Rechecked'), 1::bigint, 'the one costly row is rechecked') FROM costly;

-- Each key that is sought takes a pass over the document's.
CREATE TABLE documents AS SELECT jsonb_object_agg(md5(g::text), g) AS document FROM generate_series(1, 7500) g;
CREATE VIEW keys AS
SELECT format('SELECT 1 FROM documents WHERE NOT document ?| %L', array_agg(chr(97 + g / 26) || chr(97 + g % 26))) AS query
FROM generate_series(1, 330) g;
SELECT same_as_stock(query, description => 'many keys among many') FROM keys;
SELECT is(offload_counter(query, 'Rows Rechecked'), 1::bigint, 'that document is rechecked') FROM keys;
