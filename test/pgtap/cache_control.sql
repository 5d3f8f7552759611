-- offload.cache, offload.prewarm and offload.evict.

SELECT columns_are('offload', 'cache', ARRAY['table_name', 'column_name', 'device', 'rows', 'bytes', 'hits', 'current_share']);
SET pg_offload.find_changes = wal;
CALL create_sparse_table('t', 10);
SELECT is(offload.prewarm('t'), 10::bigint, 'every column is kept by default');
SELECT offload.evict('t') \gset

SELECT is(offload.prewarm('t', '{n,n}'), 10::bigint, 'prewarm returns the resident pages');
SELECT results_eq($$SELECT table_name::text, column_name::text COLLATE "default", rows, hits, current_share FROM offload.cache$$,
                  $$VALUES ('t', 'n', 20::bigint, 0::bigint, 1::float8)$$, 'the view shows the column');
SELECT ok(bytes > 0 AND device IN (SELECT id FROM offload.devices), 'with its size and device') FROM offload.cache;
SELECT is(scan_of('t'), '10 resident', 'a scan uses what was prewarmed');
SELECT is(scan_of('t'), '10 resident', 'and so does the next');
SELECT is(hits, 2::bigint, 'each is a hit, and planning is not') FROM offload.cache;

UPDATE t SET n = 0 WHERE id = 1;
SELECT is(current_share, 0.9::float8, 'a changed page is not current') FROM offload.cache;
VACUUM FREEZE t, t;
SELECT is(current_share, 0.9::float8, 'nor is it after VACUUM') FROM offload.cache;
SELECT is(offload.prewarm('t'), 10::bigint, 'prewarm catches up');
SELECT set_eq('SELECT column_name::text FROM offload.cache WHERE current_share = 1', '{id,n,padding}'::text[], 'with every column');

SELECT sum(bytes) AS held FROM offload.cache \gset
SELECT is(offload.evict('t'), :held::bigint, 'evict returns the bytes');
SELECT is_empty('TABLE offload.cache', 'and leaves nothing');
SELECT is(offload.evict('t'), 0::bigint, 'a second time it frees nothing');
SELECT is(scan_of('t'), '10 streamed', 'the next scan streams');

CREATE VIEW a_view AS TABLE t;
ALTER TABLE t ADD place point;
SELECT throws_ok(call, code, NULL, call) FROM (VALUES
    ($$SELECT offload.prewarm('a_view')$$, '42809'),
    ($$SELECT offload.evict('a_view')$$, '42809'),
    ($$SELECT offload.prewarm(1::oid)$$, '42P01'),
    ($$SELECT offload.evict(1::oid)$$, '42P01'),
    ($$SELECT offload.prewarm('t', '{absent}')$$, '42703'),
    ($$SELECT offload.prewarm('t', '{ctid}')$$, '42703'),
    ($$SELECT offload.prewarm('t', '{NULL}')$$, '22004'),
    ($$SELECT offload.prewarm('t', '{place}')$$, '0A000')) calls (call, code);
SELECT is(offload.prewarm('t'), 10::bigint, 'a column of another type is passed over unless it is named');

-- Partitions whose columns are in different places.
CREATE TABLE whole (id int, n int) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF whole FOR VALUES FROM (0) TO (100);
CREATE TABLE high (n int, id int);
ALTER TABLE whole ATTACH PARTITION high FOR VALUES FROM (100) TO (200);
INSERT INTO whole SELECT g, g / 3 FROM generate_series(0, 199) g;
VACUUM FREEZE whole, whole;
SELECT is(offload.prewarm('whole', '{n}'), 2::bigint, 'prewarm takes a partitioned table');
SELECT is(scan_of('whole'), '2 resident', 'each partition has the right column');
SELECT sum(bytes) AS held FROM offload.cache WHERE table_name <> 't'::regclass \gset
SELECT is(offload.evict('whole'), :held::bigint, 'so does evict');

-- Roles belong to the cluster, so this borrows one that is always there.
\set role pg_signal_backend
\set visible '''SELECT column_name::text FROM offload.cache'''
SET ROLE :role;
SELECT is_empty(:visible, 'the view hides a table that the role may not read');
SELECT throws_ok($$SELECT offload.prewarm('t')$$, '42501', NULL, 'prewarm needs SELECT');
SELECT throws_ok($$SELECT offload.prewarm('t', '{absent}')$$, '42501', NULL, 'and checks that first');
SELECT throws_ok($$SELECT scan_of('t')$$, '42501', NULL, 'so does a scan of resident pages');
RESET ROLE;
GRANT SELECT (n) ON t TO :role;
SET ROLE :role;
SELECT set_eq(:visible, '{n}'::text[], 'the view shows the columns that are granted');
SELECT is(offload.prewarm('t', '{n}'), 10::bigint, 'which can be prewarmed');
SELECT throws_ok($$SELECT offload.prewarm('t', '{n,id}')$$, '42501', NULL, 'unlike the others');
RESET ROLE;
GRANT ALL ON t TO :role;
SET ROLE :role;
SELECT set_eq(:visible, '{id,n,padding}'::text[], 'the view shows a table that is granted');
SELECT throws_ok($$SELECT offload.evict('t')$$, '42501', NULL, 'evict needs ownership');
RESET ROLE;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY some_rows ON t USING (id > 10);
SET ROLE :role;
SELECT is_empty(:visible, 'row security hides the figures');
SELECT is(scan_of('t'), 'none', 'and applies on top of resident pages, which EXPLAIN hides too');
RESET ROLE;
ALTER TABLE t OWNER TO :role;
SET ROLE :role;
SELECT cmp_ok(offload.evict('t'), '>', 0::bigint, 'the owner may evict');
RESET ROLE;

SELECT offload.prewarm('t'), offload.prewarm('whole') AS parts \gset
ALTER TABLE t DROP n CASCADE;
TRUNCATE low;
DROP TABLE high;
SELECT set_eq(:visible, '{id,padding}'::text[], 'dropped columns and dropped or truncated tables leave the view');

-- The columns of the benchmark's agg_revenue, with its ranges of values.
CREATE TABLE lineitem (l_quantity numeric(15,2), l_extendedprice numeric(15,2), l_discount numeric(15,2), l_shipdate date);
INSERT INTO lineitem SELECT 1 + g % 50, (1 + g % 50) * (90000 + g % 110000) * 0.01, g % 11 * 0.01, date '1992-01-01' + g % 2526
FROM generate_series(1, 110000) g;
VACUUM FREEZE lineitem, lineitem;
SELECT offload.prewarm('lineitem') \gset
SELECT ok(count(*) = 4 AND sum(bytes) <= 12 * 110000, 'agg_revenue needs at most 12 bytes a row')
FROM offload.cache WHERE table_name = 'lineitem'::regclass AND rows = 110000;
