-- Plans use workers when much is left to read.

CALL create_sparse_table('t', 4000);
VACUUM FREEZE t, t;
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET seq_page_cost = 0;
SET pg_offload.find_changes = wal;
-- Makes workers pay wherever they are offered, however slow the device was measured to be.
CREATE FUNCTION dear(n int) RETURNS int LANGUAGE plpgsql PARALLEL SAFE COST 100000 AS $$ BEGIN RETURN n; END $$;
\set few '''SELECT dear(id) FROM t WHERE id % 4000 = 0'''

SELECT is(checked_scan(:few), '4000 streamed, 2 workers', 'workers fill the cache');
SELECT is(checked_scan(:few), '4000 resident', 'a resident table needs none');
UPDATE t SET id = 12000 WHERE id = 1;
SELECT is(checked_scan(:few), '3999 resident, 1 streamed', 'nor does one changed page');
SELECT is(checked_scan(:few), '4000 resident', 'which is read once');
UPDATE t SET id = id + 1 WHERE id BETWEEN 2049 AND 8000;
SELECT is(checked_scan(:few), '1024 resident, 2976 streamed', 'the planner does not look for changes');

-- The routines of test/support would plan the statement again, so this runs it by itself.
CREATE FUNCTION run_prepared() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) EXECUTE few' INTO plan;
    RETURN format('%s rows from %s: %s', (plan#>>'{0,Plan,Actual Rows}')::numeric::int, plan#>>'{0,Plan,Node Type}',
                  pages_in(ARRAY(SELECT jsonb_path_query(plan, 'strict $.** ? (exists (@."Pages Resident"))'))));
END
$$;

SELECT offload.evict('t') \gset
SET pg_offload.enabled = on;
PREPARE few AS SELECT dear(id) FROM t WHERE id % 4000 = 0;
SELECT run_prepared() AS cold \gset
SELECT run_prepared() AS warm \gset
SELECT offload.evict('t') \gset
SELECT run_prepared() AS evicted \gset
SELECT run_prepared() AS warm_again \gset
SET pg_offload.enabled = off;
SELECT is(:'cold', '3 rows from Gather: 4000 streamed'::text, 'a prepared plan starts parallel');
SELECT is(:'warm', '3 rows from Custom Scan: 4000 resident'::text, 'and does not stay so');
SELECT matches(:'evicted'::text, '^3 rows from .*: 4000 streamed$', 'it is right after an eviction');
SELECT is(:'warm_again', :'warm'::text, 'and fills the cache again');

-- A serial plan that turns slow is made again, and gets workers for what cannot be kept.
CREATE FUNCTION slowly(n int) RETURNS int LANGUAGE plpgsql PARALLEL SAFE COST 100000
AS $$ BEGIN PERFORM pg_sleep(0.01); RETURN n; END $$;
DEALLOCATE few;
SET pg_offload.enabled = on;
PREPARE few AS SELECT slowly(id) FROM t WHERE id % 4000 = 0;
EXPLAIN EXECUTE few \g /dev/null
BEGIN;
UPDATE t SET n = n;
SELECT run_prepared() AS outdated \gset
SELECT run_prepared() AS replanned \gset
COMMIT;
SET pg_offload.enabled = off;
SELECT matches(:'replanned'::text, '^3 rows from Gather: 4000 streamed$', 'a plan that has become slow is made again');
