CREATE DOMAIN percent AS int CHECK (VALUE BETWEEN 0 AND 100);
CREATE TABLE readings AS
SELECT g AS id, g % 100 AS n, '{1}'::int[] AS tags, point(g, g) AS place FROM generate_series(1, 1000) g;
CREATE TABLE sensors AS SELECT g AS id FROM generate_series(1, 10) g;
ANALYZE readings, sensors;
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
\pset null -

-- A row for each table and condition.
SELECT * FROM offload.why('SELECT * FROM readings r JOIN sensors USING (id) WHERE n < 10 AND host_is_even(n)') ORDER BY 1, 2;
SELECT * FROM offload.why('SELECT * FROM readings a, readings b WHERE a.n = 1 AND b.id > (SELECT max(id) FROM sensors WHERE id < 5)') ORDER BY 1, 2;

-- Kinds of expression are named.
SELECT relation, regexp_replace(condition, 'SubPlan \w+', 'SubPlan'), offloaded, reason, advice FROM unnest(ARRAY[
    'ARRAY(SELECT id FROM sensors WHERE id > n) IS NULL', $$place::text = '(1,1)'$$, 'n::percent > 5', 'tags[1] = 1',
    'n = ANY (tags)', $$coalesce(place, place) IS NULL$$, 'tableoid::int > n', 'n < random()'
]) test, offload.why('SELECT * FROM readings WHERE ' || test) why;
SELECT * FROM offload.why('SELECT * FROM readings WHERE random() < 0.5 AND n + 1 + id > 5');
SELECT * FROM offload.why('SELECT * FROM sensors LEFT JOIN (SELECT * FROM (SELECT id, coalesce(n, 0) AS m FROM readings) r WHERE m > 5) r USING (id)') ORDER BY 1;

-- Later steps.
SELECT * FROM offload.why('SELECT id, rank() OVER (ORDER BY n) FROM readings');
SELECT * FROM offload.why('SELECT id FROM readings INTERSECT SELECT id FROM sensors') ORDER BY 1, 2;
SELECT * FROM offload.why('SELECT id FROM readings UNION ALL SELECT id FROM sensors') ORDER BY 1, 2;
SELECT * FROM offload.why('SELECT id FROM readings UNION SELECT id FROM sensors') ORDER BY 1, 2;

-- Texts as pg_stat_statements prints them, and statements that make a table.
SELECT * FROM offload.why('SELECT id FROM readings WHERE n < $1 AND id IN ($2, $3)');
SELECT * FROM offload.why('SELECT id FROM readings WHERE date $1 + n < timestamp $2 - interval $3');
SELECT * FROM offload.why('CREATE TABLE copied AS SELECT id FROM readings WHERE n < 10');
SELECT * FROM offload.why('SELECT id INTO copied FROM readings WHERE n < 10');
SELECT to_regclass('copied');

-- Tables that are never offloaded.
SELECT * FROM offload.why('SELECT * FROM pg_class WHERE relpages > 5');
SELECT * FROM offload.why('SELECT * FROM readings TABLESAMPLE SYSTEM (10) WHERE n < 10');

-- Only the partitions that the plan scans are listed.
CREATE TABLE parts (k int, n int) PARTITION BY LIST (k);
CREATE TABLE part_1 PARTITION OF parts FOR VALUES IN (1);
CREATE TABLE part_2 PARTITION OF parts FOR VALUES IN (2);
SELECT * FROM offload.why('SELECT * FROM parts WHERE n > 0');
SELECT * FROM offload.why('SELECT * FROM parts WHERE k = 2');

-- Settings. The advice under auto names this machine's best device.
SET pg_offload.device = auto;
SELECT offloaded, reason, regexp_replace(advice, '[cg]pu', '...') FROM offload.why('SELECT * FROM readings WHERE n < 10');
RESET pg_offload.device;
SET pg_offload.enabled = off;
SELECT * FROM offload.why('SELECT * FROM readings WHERE n < 10');
RESET pg_offload.enabled;

-- Nothing runs.
SELECT * FROM offload.why('WITH gone AS (DELETE FROM sensors WHERE 1 / (id - 5) > 0) UPDATE readings SET n = 0 WHERE id > 0') ORDER BY 1;
SELECT (SELECT count(*) FROM sensors), (SELECT sum(n) FROM readings);

SELECT * FROM offload.why('');
SELECT * FROM offload.why('SELECT 1; DROP TABLE sensors');
SELECT * FROM offload.why('DROP TABLE sensors');
SELECT * FROM offload.why('SELECT missing FROM sensors');

-- It needs what EXPLAIN needs.
GRANT SELECT (id) ON readings TO pg_monitor;
SET ROLE pg_monitor;
SELECT * FROM offload.why('SELECT id FROM readings WHERE id < 10');
SELECT * FROM offload.why('SELECT id FROM readings WHERE n < 10');
SELECT * FROM offload.why('DELETE FROM readings WHERE id < 10');
