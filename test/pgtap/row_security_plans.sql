-- Policies and barriers hold under joins and subqueries. Each hidden row has a divisor of 0.
CREATE TABLE accounts AS
SELECT g AS id, g % 10 AS branch, g % 2 AS divisor, CASE WHEN g % 2 = 1 THEN g ELSE 'NaN'::numeric END AS balance
FROM generate_series(1, 2000) g;
CREATE TABLE branches AS SELECT g AS branch, g % 3 AS region FROM generate_series(0, 11) g;
CREATE TABLE guarded AS TABLE accounts;
CREATE VIEW barred WITH (security_barrier) AS SELECT * FROM accounts WHERE id % 2 = 1;
CREATE VIEW joined_barred WITH (security_barrier) AS
SELECT a.* FROM accounts a JOIN branches b ON b.branch = a.branch AND (a.id + b.region * 2) % 2 = 1;
CREATE VIEW grouped_barred WITH (security_barrier) AS
SELECT id, min(branch) AS branch, min(divisor) AS divisor FROM accounts GROUP BY 1 HAVING sum(id) % 2 = 1;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY odd ON guarded USING (id % 2 = 1);
VACUUM FREEZE ANALYZE accounts, branches, guarded;

-- An error of this class is never swallowed, so it shows any call for a hidden row.
CREATE FUNCTION peek(divisor int) RETURNS int LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 0.001
AS $$ BEGIN IF divisor = 0 THEN RAISE out_of_memory; END IF; RETURN divisor; END $$;

CREATE TABLE queries AS SELECT unnest(ARRAY[
    'SELECT region, count(*) FROM %s a JOIN branches b ON b.branch = a.branch / %s WHERE 10 / %2$s > 0 GROUP BY 1',
    'SELECT count(*), count(id) FROM branches b LEFT JOIN %s a ON a.branch = b.branch AND region < 2 / %s',
    'SELECT branch FROM branches WHERE branch NOT IN (SELECT branch / %2$s FROM %1$s a)',
    'SELECT branch FROM branches b WHERE 5 < (SELECT sum(id / %2$s) FROM %1$s a WHERE branch = b.branch)']) AS query;

SET ROLE pg_read_all_data;
-- A fallback would tell that a hidden row fails.
SELECT same_as_stock(format(query, source, 'divisor'), node => 'OffloadJoin', max_rechecked => 0, host_filter => source <> 'guarded')
FROM queries, unnest('{guarded,barred,joined_barred,grouped_barred}'::text[]) source WHERE source = 'guarded' OR query !~ 'sum';
-- The planner moves this subquery's condition into the view, where it cannot be told from the view's own.
SELECT left_alone(format(query, source, 'divisor'))
FROM queries, unnest('{barred,joined_barred,grouped_barred}'::text[]) source WHERE query ~ 'sum';
SELECT is(difference_from_stock(format(query, source, 'peek(divisor)'), NULL, false), NULL, format(query, source, 'peek(divisor)'))
FROM queries, unnest('{guarded,barred,joined_barred,grouped_barred}'::text[]) source;

-- A join that would best come first stays outside the view.
SELECT whole('SELECT count(*) FROM joined_barred a JOIN (SELECT max(branch) AS n FROM branches) one ON n = id / divisor');

-- No count tells that a hidden value is one that the device is unsure of, or meets a condition.
CREATE FUNCTION pg_temp.counts(query text) RETURNS jsonb LANGUAGE sql AS $$
    SELECT jsonb_agg(jsonb_build_array(key, value))
    FROM plan_nodes(query, 'ANALYZE, TIMING OFF') node, jsonb_each(node) WHERE key ~ 'Rows|Fallback' AND key <> 'Plan Rows'
$$;
SELECT is(pg_temp.counts(format(query, source, 4)), pg_temp.counts(format(query, source, 4000)), format(query, source, 4))
FROM unnest('{guarded,barred,joined_barred}'::text[]) source, unnest(ARRAY[
    'SELECT count(*) FROM %s a JOIN branches USING (branch) WHERE id + 0 = %s AND balance * 2 > 0',
    'SELECT count(*) FROM %s a JOIN branches b ON a.id + 0 = b.branch * 0 + %s']) query;
RESET ROLE;

-- A policy with a subquery
ALTER POLICY odd ON guarded USING (branch IN (SELECT branch FROM branches WHERE branch % 2 = 1));
SET ROLE pg_read_all_data;
SELECT is(difference_from_stock(format(query, 'guarded', value), NULL, false), NULL, format(query, 'guarded', value))
FROM queries, unnest('{divisor,peek(divisor)}'::text[]) value;
RESET ROLE;

-- PostgreSQL calls a cheap volatile function that reads no column ahead of the policy, for every row.
RESET ROLE;
CREATE TABLE halves AS SELECT generate_series(1, 100) AS id;
ALTER TABLE halves ENABLE ROW LEVEL SECURITY;
CREATE POLICY even ON halves USING (id % 2 = 0);
CREATE SEQUENCE condition_calls;
CREATE FUNCTION counts_its_calls() RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER COST 0.001
AS $$ BEGIN RETURN nextval('condition_calls') > 0; END $$;
SET ROLE pg_read_all_data;
SELECT count(*) AS shown FROM halves WHERE counts_its_calls() \gset
RESET ROLE;
SELECT is(ARRAY[:shown, currval('condition_calls')], '{50,100}', 'a policy does not overtake a volatile condition');
