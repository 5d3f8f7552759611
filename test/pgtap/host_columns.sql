CREATE TABLE visits AS
SELECT g AS id, g % 5 AS site, g / 7::float8 AS x, nullif(g % 9, 8) AS n,
       format('https://host%s.example/%s', g % 6, g % 3) AS url,
       CASE WHEN g % 2 = 0 THEN (g % 100)::text ELSE 'odd' END AS digits
FROM generate_series(1, 20000) g;
ALTER TABLE visits ADD late int DEFAULT 12;
VACUUM FREEZE ANALYZE visits, visits;

CREATE FUNCTION blend(a int, b int) RETURNS int LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
AS $$ BEGIN RETURN a * 3 + b; END $$;
CREATE FUNCTION picky(a int) RETURNS int LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
AS $$ BEGIN IF a > 15000 THEN RAISE 'too large: %', a; END IF; RETURN a; END $$;
-- An error of this class is never swallowed, so it shows any call that should not have been made.
CREATE FUNCTION even_only(a int) RETURNS int LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
AS $$ BEGIN IF a % 2 = 1 THEN RAISE out_of_memory; END IF; RETURN a; END $$;
CREATE FUNCTION halvings(a int) RETURNS int LANGUAGE sql IMMUTABLE
AS $$ SELECT count(*)::int FROM generate_series(1, 16) g WHERE 1 << g <= a $$;

CREATE FUNCTION fails_alike(query text, error text) RETURNS text
LANGUAGE sql AS $$ SELECT same_as_stock(query, error, node => 'OffloadAgg') $$;
CREATE FUNCTION is_resident(query text) RETURNS boolean
LANGUAGE sql AS $$ SELECT offload_counter(query, 'Pages Streamed') = 0 $$;

-- Results of each form, cold and then resident.
SELECT aggregated(query) FROM unnest(ARRAY[
    'SELECT max(sin(x)), min(exp(-x / 1000)), sum(gcd(id, late) + 1), count(ascii(url)) FROM visits',
    'SELECT md5(url), regexp_replace(url, ''^https://([^/]+)/.*$'', ''\1''), count(*) FROM visits GROUP BY 1, 2',
    'SELECT md5(digits)::uuid, make_date(2020, n + 1, 1), sum(gcd(id::numeric, 7.5)) FROM visits GROUP BY 1, 2',
    'SELECT (string_to_array(url, ''/''))[4], count(*) FILTER (WHERE gcd(id, n) = 2) FROM visits GROUP BY 1'
    ]) query, generate_series(1, 2);
SELECT ok(is_resident('SELECT sum(gcd(v.id, v.late) * 2) FROM visits v'),
          'the smallest part is resident, under any alias');
SELECT ok(NOT is_resident('SELECT sum(gcd(id, site) * 2) FROM visits'), 'another expression is not');

-- What decides a resident value is part of its name.
SELECT aggregated(format('SELECT sum(gcd(id, %s)) FROM visits', divisor)) FROM unnest(ARRAY[6, 10]) divisor;
SELECT aggregated('SELECT sum(hashtext(x::text)) FROM visits');
SET extra_float_digits = -5;
SELECT aggregated('SELECT sum(hashtext(x::text)) FROM visits');
RESET extra_float_digits;
SET plan_cache_mode = force_generic_plan;
PREPARE common (int) AS SELECT sum(gcd(id, $1)) FROM visits;
SELECT aggregated(format('EXECUTE common(%s)', divisor)) FROM unnest(ARRAY[6, 10]) divisor;
RESET plan_cache_mode;
SELECT aggregated('SELECT sum(blend(id, n)), sum(halvings(id)) FROM visits WHERE id < 3000');
CREATE OR REPLACE FUNCTION blend(a int, b int) RETURNS int LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
AS $$ BEGIN RETURN a - b; END $$;
SELECT aggregated('SELECT sum(blend(id, n)), sum(halvings(id)) FROM visits WHERE id < 3000');

-- An error is raised only where stock reaches it, and the first one wins.
SELECT aggregated('SELECT sum(digits::int) FROM visits WHERE id % 2 = 0');
SELECT aggregated('SELECT sum(CASE WHEN id % 2 = 0 THEN digits::int END) FROM visits');
SELECT fails_alike('SELECT sum(digits::int) FROM visits WHERE id % 2 = 1', '22P02');
SELECT aggregated('SELECT sum(picky(id)) FROM visits WHERE id <= 15000');
SELECT fails_alike('SELECT sum(picky(id)) FROM visits WHERE id <= 16000', 'P0001');
SELECT fails_alike('SELECT sum(picky(id)), sum(1 / (id - 14990)) FROM visits', '22012');

-- A function is not called on rows that the query protects it from.
SELECT aggregated('SELECT sum(even_only(id)) FROM visits WHERE id % 2 = 0');
SELECT fails_alike('SELECT sum(even_only(id)) FROM visits WHERE id % 2 = 1', '53200');
SELECT aggregated('SELECT sum(CASE WHEN id % 2 = 0 THEN even_only(id) END + 1) FROM visits');
SELECT aggregated('SELECT sum(even_only(id)) FILTER (WHERE id % 2 = 0) FROM visits WHERE id > 0');
SELECT aggregated('SELECT sum(hashtext(repeat(url, id * id))) FROM visits WHERE id < 10');

-- Conditions
SELECT aggregated(format('SELECT site, count(*) FROM visits WHERE %s GROUP BY 1', condition))
FROM unnest(ARRAY['md5(url) LIKE ''%a%b%''', 'id % 2 = 0 AND even_only(id) > 50',
                  'id % 2 = 1 OR host_is_even(even_only(id) / 2)']) condition;
SELECT fails_alike('SELECT count(*) FROM visits WHERE digits::int > 0 AND id + 0 + 0 + 0 < 0', '22P02');
SELECT fails_alike('SELECT count(*) FROM visits WHERE digits::boolean AND id < ALL (''{0,1,2,3,4,5,6,7}'')', '22P02');

SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT ok(has_workers('SELECT sum(picky(id)) FROM visits WHERE id <= 15000'), 'workers compute host columns');
SELECT aggregated('SELECT sum(picky(id)) FROM visits WHERE id <= 15000');
SELECT fails_alike('SELECT sum(picky(id)) FROM visits WHERE id <= 15001', 'P0001');
RESET ALL;

SELECT left_to_host(format('SELECT %s FROM visits WHERE id > 0', list), reason)
FROM (VALUES ('count(id + random())', 'volatile'), ('count(pg_get_userbyid(id))', 'only immutable')) cases (list, reason);

-- In auto, a selective condition leaves an expensive function to PostgreSQL. Operators are made so
-- costly that the device's speed and queue, which vary, decide nothing.
CREATE TABLE many AS SELECT g AS id, g::text AS label FROM generate_series(1, 30000) g;
ANALYZE many;
CREATE FUNCTION plans_aggregate(query text) RETURNS boolean
LANGUAGE sql SET pg_offload.device = auto SET cpu_operator_cost = 1e4 SET max_parallel_workers_per_gather = 0
AS $$ SELECT EXISTS (SELECT FROM offload_nodes(query) n WHERE n->>'Custom Plan Provider' = 'OffloadAgg' AND n ? 'Device') $$;
SELECT ok(plans_aggregate('SELECT sum(id) FROM many WHERE id < 100'), 'auto takes the plain aggregate');
SELECT ok(NOT plans_aggregate('SELECT sum(hashtext(md5(label))) FROM many WHERE id < 100'),
          'auto does not compute a column for rows that are dropped');

-- Privileges
\set role pg_signal_backend
GRANT SELECT (id) ON visits TO :role;
SELECT offload.evict('visits') AS freed \gset
SELECT aggregated('SELECT sum(gcd(id, site)) FROM visits');
SET ROLE :role;
SELECT is_empty('TABLE offload.cache', 'a host column is hidden unless all its columns may be read');
RESET ROLE;
GRANT SELECT (site) ON visits TO :role;
SET ROLE :role;
SELECT isnt_empty('TABLE offload.cache', 'and shown if they may');
RESET ROLE;
GRANT SELECT ON visits TO :role;
SET ROLE :role;
SELECT ok(is_resident('SELECT sum(gcd(id, site)) FROM visits'), 'another role finds it resident');
RESET ROLE;
REVOKE EXECUTE ON FUNCTION gcd(int, int) FROM PUBLIC;
SET ROLE :role;
SELECT is((try_statement('SELECT sum(gcd(id, site)) FROM visits', true)).error_code, '42501',
          'a resident column needs EXECUTE');
RESET ROLE;

ALTER TABLE visits ENABLE ROW LEVEL SECURITY;
CREATE POLICY evens ON visits USING (id % 2 = 0);
ALTER FUNCTION even_only LEAKPROOF;
SET ROLE :role;
SELECT left_to_host(query, 'row security') FROM unnest(ARRAY[
    'SELECT sum(even_only(id)) FROM visits',
    'SELECT count(*) FROM visits WHERE digits::int > 5']) query;
-- The host gets only the values of rows that the policy lets through.
SELECT same_as_stock('SELECT sum(digits::int) FROM visits', node => 'OffloadHost');
RESET ROLE;

-- A function of one text column is called once for each distinct value, however the value is stored.
RESET ALL;
CREATE SEQUENCE spelling_calls;
CREATE FUNCTION counted_reverse(value text) RETURNS text LANGUAGE plpgsql IMMUTABLE
AS $$ BEGIN PERFORM nextval('spelling_calls'); RETURN nullif(reverse(value), '7'); END $$;
CREATE TABLE repeated AS SELECT CASE WHEN g % 100 = 0 THEN repeat('long', 2000) ELSE (g % 100)::text END AS word
FROM generate_series(1, 20000) g;
ANALYZE repeated;
SELECT aggregated('SELECT counted_reverse(word), count(*) FROM repeated GROUP BY 1');
ALTER SEQUENCE spelling_calls RESTART;
SELECT ok((try_statement('SELECT counted_reverse(word), count(*) FROM repeated GROUP BY 1', true)).error_code IS NULL);
SELECT is(last_value, 100::bigint) FROM spelling_calls;
