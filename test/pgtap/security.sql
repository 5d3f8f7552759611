-- Each node keeps to privileges, policies and barriers, whoever filled the cache.
CREATE TABLE accounts AS SELECT g AS id, g % 4 AS branch, g % 2 AS divisor, g * 1000 AS secret FROM generate_series(1, 4000) g;
CREATE TABLE branches AS SELECT g AS branch, g % 3 AS divisor FROM generate_series(0, 3) g;
CREATE VIEW open_accounts WITH (security_barrier) AS SELECT * FROM accounts WHERE id % 2 = 1;
VACUUM FREEZE ANALYZE accounts, branches;
-- A role that every cluster has, with no rights of its own in a database.
\set clerk pg_signal_backend
GRANT CREATE ON SCHEMA public TO :clerk;

CREATE TABLE queries (node text, query text);
INSERT INTO queries VALUES
    ('OffloadScan', 'SELECT id FROM %s a WHERE secret / divisor > 0'),
    ('OffloadAgg', 'SELECT branch, sum(secret / divisor) FROM %s a GROUP BY 1'),
    ('OffloadTopN', 'SELECT id FROM %s a ORDER BY secret / divisor DESC LIMIT 3'),
    ('OffloadJoin', 'SELECT count(*) FROM %s a JOIN branches b ON a.branch = b.branch AND secret / a.divisor > 10 / b.divisor');
GRANT SELECT ON queries, branches, open_accounts TO :clerk;

CREATE FUNCTION cold_and_warm(tests text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM offload.evict('accounts'), offload.evict('branches');
    FOR warm IN 0..1 LOOP
        SET LOCAL ROLE pg_signal_backend;
        RETURN QUERY EXECUTE tests;
        RESET ROLE;
        PERFORM offload.prewarm('accounts'), offload.prewarm('branches');
    END LOOP;
END
$$;

\set denied 'SELECT is(difference_from_stock(format(query, ''accounts''), ''42501'', false), NULL, query) FROM queries'
SELECT cold_and_warm(:'denied');
GRANT SELECT (id, branch, divisor) ON accounts TO :clerk;
SELECT cold_and_warm(:'denied');

ALTER TABLE branches ENABLE ROW LEVEL SECURITY;
CREATE POLICY divisible ON branches USING (divisor > 0);
SELECT cold_and_warm($$SELECT same_as_stock(format(query, 'open_accounts')) FROM queries$$);

GRANT SELECT ON accounts TO :clerk;
ALTER TABLE accounts ENABLE ROW LEVEL SECURITY;
CREATE POLICY odd ON accounts USING (id % 2 = 1);
SELECT cold_and_warm($$SELECT same_as_stock(format(query, 'accounts'), node => node) FROM queries$$);

SET ROLE :clerk;
SELECT is(ARRAY(SELECT key FROM offload_nodes(format('SELECT * FROM %s WHERE secret + 1 > 99999999', source), 'ANALYZE') node,
                                jsonb_object_keys(node) key
                WHERE key ~ '^(Rows|Pages|Batches|Hint|Kernel Time|Extract)'),
          '{Rows Removed by Filter}', 'EXPLAIN tells no more of hidden rows than stock does')
FROM unnest('{accounts,open_accounts}'::text[]) source;
SELECT is_empty('TABLE offload.cache', 'nor does offload.cache');
SELECT throws_ok(statement, '42501', NULL, statement) FROM unnest(ARRAY[
    'TABLE offload.stats', 'SELECT offload.status()', 'SELECT offload.reset_stats()', $$SELECT offload.evict('accounts')$$,
    $$SET pg_offload.excluded_tables = ''$$, $$SET pg_offload.uncached_tables = ''$$, 'CREATE TABLE offload.trap ()']) statement;

-- Nothing that a user writes gets into a kernel.
CREATE TABLE "*/ marker" ("*/ marker1" text, n int);
SELECT ok(source LIKE '%pipeline%' AND source !~ 'marker|987654', query)
FROM unnest(ARRAY[
    $$SELECT FROM "*/ marker" WHERE "*/ marker1" IN ('marker', '"; marker') OR "*/ marker1" ~ 'marker' OR n = 987654$$,
    $$SELECT "*/ marker1" || 'marker', sum(n + 987654) FROM "*/ marker" GROUP BY 1$$,
    $$SELECT n FROM "*/ marker" ORDER BY coalesce("*/ marker1", 'marker') COLLATE "C" LIMIT 98765$$]) query,
    LATERAL (SELECT string_agg(node->>'Kernel Source', '') FROM offload_nodes(query, 'VERBOSE') node) kernel (source);
RESET ROLE;
SELECT is(ARRAY(SELECT name FROM pg_settings WHERE name LIKE 'pg_offload.%' AND context = 'user' ORDER BY 1),
          '{pg_offload.above_cost,pg_offload.cache,pg_offload.device,pg_offload.enabled,
            pg_offload.find_changes,pg_offload.float_aggregates,pg_offload.kernel_shape,pg_offload.kernel_tier}',
          'the settings that any role may change affect only its own queries');

-- The install script uses nothing that a user has prepared for it.
SET client_min_messages = error;
DROP EXTENSION pg_offload;
CREATE FUNCTION public.btrim(text) RETURNS text RETURN 'trapped';
CREATE FUNCTION pg_temp.btrim(text) RETURNS text RETURN 'trapped';
CREATE TEMPORARY TABLE pg_attribute (attrelid oid, attnum int2, attname name, attisdropped bool);
SET search_path = public, pg_catalog;
CREATE SCHEMA offload AUTHORIZATION :clerk;
SELECT throws_ok('CREATE EXTENSION pg_offload', '42P06', NULL, 'a prepared schema is refused');
DROP SCHEMA offload;
CREATE EXTENSION pg_offload;
SELECT is_empty($$SELECT * FROM pg_depend WHERE refobjid IN ('public.btrim(text)'::regprocedure, 'pg_temp.pg_attribute'::regclass)
                  AND classid = 'pg_rewrite'::regclass$$, 'the views use the catalog''s objects');
