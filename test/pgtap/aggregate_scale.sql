-- Many partitions, and many more groups than the planner expects.
CREATE TABLE events (day int, n int, amount numeric(9,2)) PARTITION BY LIST (day);
SELECT format('CREATE TABLE events_%s PARTITION OF events FOR VALUES IN (%1$s)', day) FROM generate_series(1, 365) day \gexec
INSERT INTO events SELECT 1 + g % 365, g % 1000, g % 997 * 0.01 FROM generate_series(1, 73000) g;
VACUUM FREEZE ANALYZE events;
SET max_parallel_workers_per_gather = 0;

SELECT aggregated('SELECT n % 7, sum(amount), count(*) FROM events WHERE n > 5 GROUP BY 1');
SELECT is(count(*), 1::bigint, 'the partitions run as one pipeline')
FROM offload_nodes('SELECT n % 7, sum(amount), count(*) FROM events WHERE n > 5 GROUP BY 1', 'ANALYZE') node
WHERE (node->>'Rows Aggregated on Device')::bigint > 0;
SELECT aggregated('SELECT sum(amount) FROM events WHERE day BETWEEN 30 AND 60');
SELECT is(sum((node->>'Pages Resident')::int + (node->>'Pages Streamed')::int), pg_relation_size('events_9') / 8192,
          'partitions are pruned while the query runs')
FROM offload_nodes('SELECT count(n) FROM events WHERE day = (SELECT 9)', 'ANALYZE') node;
SELECT same_as_stock('SELECT n, sum(amount) FROM events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3', ordered => true, node => 'OffloadTopN');
UPDATE events SET amount = 'NaN' WHERE day = 200 AND n < 50;
SELECT aggregated('SELECT n % 7, sum(amount), count(*) FROM events WHERE n > 5 GROUP BY 1', max_rechecked => 20);

CREATE TABLE visitors AS SELECT md5((g % 5)::text) AS name FROM generate_series(1, 1000) g;
ANALYZE visitors;
INSERT INTO visitors SELECT md5((g % 280000)::text) FROM generate_series(1, 300000) g;
SET work_mem = '1MB';
SELECT aggregated('SELECT count(*), sum(n * n) FROM (SELECT name, count(*) AS n FROM visitors GROUP BY 1) counted');

-- A run of keys takes neighbouring slots, which others must find their way around.
CREATE TABLE runs AS SELECT g % 3 AS kind, CASE g % 4 WHEN 0 THEN g::int8 << 20 WHEN 1 THEN -g ELSE g / 4 END AS id
FROM generate_series(1, 100000) g;
ANALYZE runs;
SELECT aggregated('SELECT id, count(*) FROM runs GROUP BY 1');
SELECT aggregated('SELECT kind, id, count(*) FROM runs GROUP BY 1, 2');

-- A group for each row, and texts that outgrow the first room for them.
CREATE TABLE clicks AS SELECT g AS id, hashint8extended(g, 1) AS watch, repeat(md5((g % 100000)::text), 4) AS page
FROM generate_series(1, 400000) g;
VACUUM FREEZE ANALYZE clicks;
SELECT aggregated(format('SELECT count(*), sum(n * s) FROM (SELECT count(*) AS n, sum(id) AS s FROM clicks GROUP BY %s) g', keys))
FROM unnest(ARRAY['watch, id % 3', 'page', 'page, watch % 2', 'CASE WHEN id % 2 = 0 THEN watch END']) keys, generate_series(1, 2);
SELECT aggregated('SELECT id % 2, min(page COLLATE "C") FROM clicks GROUP BY 1');

-- Without ORDER BY, any groups will do, and only those come to the host.
SELECT is((try_statement('SELECT count(*) FROM clicks GROUP BY page LIMIT 3 OFFSET 2', true)).rows, '{(4),(4),(4)}');
SELECT is(node->>'Custom Plan Provider', 'OffloadTopN')
FROM offload_nodes('SELECT page, count(*) FROM clicks GROUP BY 1 LIMIT 3', 'ANALYZE') node LIMIT 1;

-- The GPU shape has no interpreter for so many aggregates.
SET pg_offload.kernel_tier = fused;
SELECT aggregated(format('SELECT %s FROM clicks WHERE id < 50000 GROUP BY id %% 100', string_agg(format('sum(id + %s)', n), ', ')))
FROM generate_series(1, 200) n;
