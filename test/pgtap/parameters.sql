-- Values that the host computes and passes to the kernel.

CREATE TABLE items AS SELECT g AS id, nullif(g % 100, 99) AS n FROM generate_series(1, 3000) g;
CREATE TABLE limits AS SELECT unnest('{0,10,50}'::int[]) AS bound;
ANALYZE items, limits;

SET plan_cache_mode = force_generic_plan;
PREPARE below (int) AS SELECT id FROM items WHERE n < $1;
SELECT same_as_stock('EXECUTE below(5)', max_rechecked => 0);
SELECT same_as_stock('EXECUTE below(-1)', max_rechecked => 0);
SELECT same_as_stock('EXECUTE below(NULL)', max_rechecked => 0);

-- A failing subexpression is an error only if a row reaches it.
PREPARE guarded (int, int) AS SELECT id FROM items WHERE id < $1 AND n < 100 / $2;
SELECT same_as_stock('EXECUTE guarded(100, 5)', max_rechecked => 0);
SELECT same_as_stock('EXECUTE guarded(0, 0)', max_rechecked => 0);
SELECT same_as_stock('EXECUTE guarded(100, 0)', error => '22012');

-- The first row that reaches a subquery is rechecked, which runs it. The device does the rest.
SELECT same_as_stock('SELECT id FROM items WHERE n < (SELECT max(bound) FROM limits)', max_rechecked => 1);
SELECT same_as_stock('SELECT id FROM items WHERE n < (SELECT bound FROM limits LIMIT 0)', max_rechecked => 1);
SELECT same_as_stock('SELECT id FROM items WHERE id < 0 AND n + 1 < (SELECT bound FROM limits)');
SELECT same_as_stock('SELECT id FROM items WHERE id < 2 AND n + 1 < (SELECT bound FROM limits)', error => '21000');
SELECT same_as_stock('SELECT id FROM items WHERE id < 0 AND n + 1 < (SELECT max(1 / bound) FROM limits)');
SELECT same_as_stock('SELECT id FROM items WHERE id < 2 AND n + 1 < (SELECT max(1 / bound) FROM limits)', error => '22012');

CREATE TABLE nothing (LIKE items);
SELECT same_as_stock('SELECT id FROM nothing WHERE n < (SELECT bound FROM limits)');

-- A stable function is a value for one execution, not for the life of a plan.
PREPARE configured AS SELECT count(*) FROM items WHERE n < current_setting('test.bound')::int;
SET test.bound = 1;
SELECT same_as_stock('EXECUTE configured', max_rechecked => 0);
SET pg_offload.enabled = on;
CREATE TABLE first_count AS EXECUTE configured;
SET test.bound = 2;
CREATE TABLE second_count AS EXECUTE configured;
RESET pg_offload.enabled;
SELECT is(ARRAY[(TABLE first_count), (TABLE second_count)], '{30,60}', 'a kept plan sees the new value');
