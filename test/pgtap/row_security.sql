-- A user's condition never runs on, or fails on, a row that a policy or a barrier hides.

CREATE TABLE ledgers AS SELECT g AS id, g % 2 AS divisor FROM generate_series(1, 2000) g;
ALTER TABLE ledgers ENABLE ROW LEVEL SECURITY;
CREATE VIEW odd_ledgers WITH (security_barrier) AS SELECT * FROM ledgers WHERE id % 2 = 1;
CREATE VIEW odd_ledgers_by_host WITH (security_barrier) AS SELECT * FROM ledgers WHERE NOT host_is_even(id);

SELECT same_as_stock('SELECT * FROM odd_ledgers WHERE 10 / divisor > 0', max_rechecked => 0);
SELECT stays_on_host('SELECT * FROM odd_ledgers_by_host WHERE 10 / divisor > 0', 'host_is_even');

CREATE POLICY odd_only ON ledgers USING (id % 2 = 1);
SET ROLE pg_read_all_data;
SELECT same_as_stock('SELECT * FROM ledgers WHERE 10 / divisor > 0');
SELECT same_as_stock('SELECT * FROM ledgers WHERE 10 / (divisor - 1) > 0', error => '22012');
RESET ROLE;

ALTER POLICY odd_only ON ledgers USING (NOT host_is_even(id));
SET ROLE pg_read_all_data;
SELECT stays_on_host('SELECT * FROM ledgers WHERE 10 / divisor > 0', '10 / divisor');
SELECT stays_on_host('SELECT * FROM ledgers WHERE id < 100', 'id < 100');
RESET ROLE;

-- Which pages are read does not depend on whether a hidden row meets the user's conditions.
CREATE TABLE payroll WITH (fillfactor = 10) AS
SELECT g AS id, g / 3000 AS team, g / 3000 AS owner, 1000 + g AS salary, 1e60 + g AS wide, repeat('.', 300) AS padding
FROM generate_series(1, 6000) g;
CREATE TABLE payrolls (LIKE payroll) PARTITION BY RANGE (id);
CREATE TABLE payrolls_1 PARTITION OF payrolls DEFAULT;
INSERT INTO payrolls TABLE payroll;
UPDATE payroll SET owner = -1 WHERE id = 1235;
VACUUM FREEZE ANALYZE payroll, payroll, payrolls, payrolls;
ALTER TABLE payroll ENABLE ROW LEVEL SECURITY;
ALTER TABLE payrolls ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON payroll USING (team > 0);
CREATE POLICY own ON payrolls USING (team > 0);
CREATE VIEW even_payroll WITH (security_barrier) AS SELECT * FROM payroll WHERE host_is_even(id);
CREATE VIEW later_payroll WITH (security_barrier) AS SELECT * FROM payroll WHERE team + 0 + 0 + 0 + 0 > 0;

-- A worker's reads of the catalogs count as buffers, if it starts in time to help.
SET max_parallel_workers_per_gather = 0;
CREATE FUNCTION observed(query text) RETURNS jsonb LANGUAGE sql AS $$
    SELECT jsonb_agg(jsonb_build_array(node->'Actual Rows', node->'Rows Removed by Filter',
                                       (node->>'Shared Hit Blocks')::int + (node->>'Shared Read Blocks')::int))
    FROM plan_nodes(query, 'ANALYZE, BUFFERS') node
$$;
-- The hidden row 1235 has a salary of 2235. The first runs fill the caches.
CREATE FUNCTION tells_nothing(query text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM observed(format(query, 2235)), observed(format(query, 2236));
    RETURN is(observed(format(query, 2235)), observed(format(query, 2236)), query);
END
$$;
CREATE FUNCTION probes(source text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT tells_nothing(format('SELECT %s FROM %s WHERE id = 1235 AND salary >= %%s %s', shown, source, more))
    FROM unnest(ARRAY['id', 'count(*)']) shown
    -- The second makes each row that reaches it a recheck.
    CROSS JOIN unnest(ARRAY['', 'AND wide + wide > 0']) more
$$;

SET ROLE pg_read_all_data;
SELECT probes(source) FROM unnest(ARRAY['payroll', 'payrolls', 'even_payroll', 'later_payroll']) source;
SELECT same_as_stock(format('SELECT count(*) FROM %s WHERE id > 4000 AND salary < 6000', source), node => 'OffloadAgg')
FROM unnest(ARRAY['payroll', 'payrolls']) source;
-- A table's owner sees the counts of the scan that a barrier's condition makes.
RESET ROLE;
SELECT is(coalesce(offload_counter('SELECT * FROM later_payroll WHERE salary > 99999', 'Pages Skipped'), 0), 0::bigint,
          'a condition from outside a barrier skips no page');

-- A leakproof function would still show whether it was given a value that had to be fetched.
ALTER TABLE payroll ALTER padding SET STORAGE external;
UPDATE payroll SET padding = repeat('.', 5000) WHERE id = 1235;
SET pg_offload.cache = off;
SET ROLE pg_read_all_data;
SELECT tells_nothing('SELECT count(md5(CASE WHEN id = 1235 AND salary >= %s THEN padding END)) FROM payroll');
RESET ROLE;
RESET pg_offload.cache;
UPDATE payroll SET padding = '.' WHERE id = 1235;
VACUUM FREEZE payroll, payroll;

-- A segment that is skipped would not have its missing column read. The least salary is 1001.
CREATE FUNCTION observed_without_column(salary int) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    PERFORM offload.evict('payroll'), offload.prewarm('payroll', '{team,salary}');
    SET LOCAL ROLE pg_read_all_data;
    RETURN observed(format('SELECT count(owner) FROM payroll WHERE salary <= %s', salary));
END
$$;
ALTER POLICY own ON payroll USING (team + 0 > 0);
SELECT observed_without_column(1000) AS below \gset
SELECT is(observed_without_column(1001), :'below', 'a hidden value keeps no segment from being skipped');

ALTER POLICY own ON payroll USING (current_user = ANY (ARRAY[padding::name]));
SET ROLE pg_read_all_data;
SELECT probes('payroll');
RESET ROLE;

-- The planner replaces this policy by conditions of the user's, and gives them the policy's level.
ALTER POLICY own ON payroll USING (team = owner AND host_is_even(id));
SET ROLE pg_read_all_data;
SELECT tells_nothing('SELECT id FROM payroll WHERE team = CASE WHEN id = 1235 AND salary >= %s THEN 0 END AND owner = 0');
SELECT same_as_stock('SELECT id FROM payroll WHERE team = 1', host_filter => true);
RESET ROLE;
