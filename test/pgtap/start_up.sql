-- What a statement does before its program runs does not grow with what it is about.
CREATE TABLE facts AS SELECT g AS id, g % 100 AS n FROM generate_series(1, 30000) g;
VACUUM FREEZE ANALYZE facts;

-- Each set of a ROLLUP is estimated from the one before, which must not be done again for each key.
SELECT same_as_stock(format('SELECT %s, count(*) FROM facts GROUP BY ROLLUP (%1$s)', string_agg('n % ' || divisor, ', ')), node => 'OffloadAppend')
FROM generate_series(2, 15) divisor;

-- The executor starts PostgreSQL's plan of a CTE even though the program computes it.
UPDATE pg_class SET reltuples = 1e7 WHERE relname = 'facts';
SET work_mem = '2GB';
SET max_parallel_workers_per_gather = 0;
BEGIN;
SET LOCAL pg_offload.enabled = on;
DECLARE twice CURSOR FOR
WITH totals AS (SELECT id, sum(n) AS total FROM facts GROUP BY id) SELECT count(*) FROM totals a JOIN totals b ON a.total = b.id;
SELECT cmp_ok(sum(total_bytes), '<', 2e7, 'no hash table is cleared for the ten million groups') FROM pg_backend_memory_contexts;
COMMIT;
SELECT whole('WITH totals AS (SELECT id, sum(n) AS total FROM facts GROUP BY id) SELECT count(*) FROM totals a JOIN totals b ON a.total = b.id');
