-- explain() masks what varies by device or run.
CREATE TABLE readings (id int, n int);
INSERT INTO readings SELECT g, g % 100 FROM generate_series(1, 1000) g;
ANALYZE readings;
SET pg_offload.cache = off;
\pset format unaligned
\pset tuples_only on

SELECT explain('SELECT id FROM readings WHERE n < 10');
SELECT explain('SELECT id FROM readings WHERE n < 10 AND id > 500 AND host_is_even(id)');
SELECT explain('SELECT id FROM readings WHERE n < 10 AND host_is_even(id)', 'ANALYZE, TIMING OFF');
SELECT explain('SELECT id FROM readings WHERE n < 10', 'ANALYZE');
SELECT explain('UPDATE readings SET n = 0 WHERE n < 10');

-- With nothing for the device to do, the plan is stock.
SELECT explain('SELECT id FROM readings');
SELECT explain('SELECT id FROM readings WHERE host_is_even(id)');

-- A forced device wins whatever the cost; auto leaves a lookup to the index.
CREATE INDEX ON readings (id);
SELECT explain('SELECT n FROM readings WHERE id = 7');
SET pg_offload.device = auto;
SELECT explain('SELECT n FROM readings WHERE id = 7');
RESET pg_offload.device;

SET pg_offload.enabled = off;
EXPLAIN (COSTS OFF) SELECT id FROM readings WHERE n < 10;
