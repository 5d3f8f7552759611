-- Subqueries become joins, or values that the program computes first.
CREATE TABLE orders AS
SELECT g AS id, nullif(g % 60, 7) AS client, nullif(g * 37 % 500, 37) AS amount FROM generate_series(1, 1500) g;
-- Kind 0 has no null amount, kind 1 has some, kind 2 has only those, and there is no kind 3.
CREATE TABLE claims AS
SELECT g AS id, g % 3 AS kind, nullif(g % 50, 9) AS client,
       CASE WHEN g % 3 = 0 OR g % 3 = 1 AND g % 7 > 0 THEN g * 11 % 400 END AS amount
FROM generate_series(1, 240) g;
VACUUM FREEZE ANALYZE orders, claims;

-- Scalar: by itself, by equality, and otherwise. An empty group counts 0 and sums to null.
SELECT whole(format(query, kind)) FROM unnest(ARRAY[
    'SELECT count(*) FROM orders WHERE amount > (SELECT avg(amount) FROM claims WHERE kind = %s)',
    'SELECT count(*), sum(id) FROM orders o WHERE id %% 3 = (SELECT count(*) FROM claims WHERE client = o.client AND kind = %s)',
    'SELECT id, (SELECT coalesce(sum(amount), -1) FROM claims WHERE client = o.client AND kind = %s) FROM orders o',
    'SELECT count(*), sum(id) FROM orders o WHERE id > (SELECT max(id) FROM claims WHERE amount < o.amount AND kind = %s)',
    'SELECT client, sum(amount) FROM orders GROUP BY 1 HAVING sum(amount) > (SELECT sum(amount) / 3 FROM claims WHERE kind = %s)',
    'SELECT client FROM orders o GROUP BY 1 HAVING min(amount) < (SELECT min(amount) FROM claims WHERE client = o.client AND kind = %s)'
    ]) query, unnest('{0,2,3}'::int[]) kind;
SELECT whole('SELECT id, (SELECT count(*) FROM claims WHERE client = o.client HAVING count(*) <> 5) FROM orders o');
SELECT whole('SELECT id, (SELECT count(*) FROM claims WHERE client = o.client OR o.client IS NULL) FROM orders o');

-- More than one row is an error only for a row that asks.
\set single 'SELECT sum((SELECT amount FROM claims WHERE client = o.client AND id <= 51)) FROM orders o WHERE client <> %s'
SELECT whole(format(:'single', 1));
SELECT same_as_stock(format(:'single', 2), error => '21000', node => 'OffloadJoin');
SELECT same_as_stock('SELECT sum(CASE WHEN client <> 1 THEN (SELECT amount FROM claims WHERE client = o.client AND id <= 51) END) FROM orders o',
                     fallback => 'more than one row');
SELECT same_as_stock('SELECT count(*) FROM orders WHERE amount > (SELECT amount FROM claims)', error => '21000');
-- Nor does a group that no row asks for raise one.
SELECT same_as_stock('SELECT count(*) FROM orders o WHERE client > 5 AND amount > (SELECT sum(100 / client) FROM claims WHERE client = o.client)',
                     node => 'OffloadJoin', fallback => 'an expression fails');

-- Each test's three values.
SELECT whole(format('SELECT %s, count(*), sum(id) FROM orders o GROUP BY 1', format(test, kind)))
FROM unnest(ARRAY[
    'EXISTS (SELECT FROM claims WHERE client = o.client AND amount > o.amount AND kind = %s)',
    'amount IN (SELECT amount FROM claims WHERE kind = %s)',
    'amount NOT IN (SELECT amount FROM claims WHERE client = o.client AND kind = %s)',
    '(client, amount) IN (SELECT client, amount FROM claims WHERE kind = %s)',
    'amount > ALL (SELECT amount FROM claims WHERE kind = %s)',
    'amount < ANY (SELECT amount FROM claims WHERE id < o.id AND kind = %s)']) test, generate_series(0, 3) kind;

-- As conditions.
SELECT whole(format(query, kind)) FROM unnest(ARRAY[
    'SELECT id FROM orders WHERE amount NOT IN (SELECT amount FROM claims WHERE kind = %s)',
    'SELECT id FROM orders o WHERE id < 9 OR NOT EXISTS (SELECT FROM claims WHERE client = o.client AND kind = %s)',
    'SELECT client FROM orders GROUP BY 1 HAVING max(amount) - 100 IN (SELECT amount FROM claims WHERE kind = %s)'
    ]) query, generate_series(0, 3) kind;

-- One within another.
SELECT whole('SELECT count(*) FROM orders o WHERE amount > (SELECT avg(amount) FROM claims c WHERE client = o.client
              AND id > (SELECT min(id) FROM orders WHERE client = c.client))');

-- EXPLAIN shows a subquery that PostgreSQL runs for each row of the result.
CREATE TABLE owners AS SELECT generate_series(1, 6) AS id;
CREATE TABLE pets AS SELECT g AS id, g % 7 AS owner FROM generate_series(1, 200) g;
SELECT is(count(*), 1::bigint, 'a subquery in the select list is explained with ' || options)
FROM unnest('{COSTS OFF,ANALYZE,"ANALYZE, VERBOSE"}'::text[]) options,
     plan_nodes('SELECT (SELECT count(*) FROM pets WHERE owner = o.id), (SELECT array_agg(id) FROM pets WHERE owner = o.id) FROM owners o', options) node
WHERE node->>'Parent Relationship' = 'SubPlan' GROUP BY options;

-- A condition without columns can need one subquery that a device runs and one that PostgreSQL does.
CREATE TABLE gated AS SELECT g AS id, 'c' || g % 9 AS code FROM generate_series(1, 500) g;
ANALYZE gated;
SELECT same_as_stock('SELECT count(*) FROM gated WHERE ' || gate)
FROM (VALUES ('(SELECT min(code) FROM gated) < (SELECT code FROM gated LIMIT 1 OFFSET 4)'),
             ('(SELECT id FROM gated LIMIT 1 OFFSET 40) / (SELECT min(id) FROM gated) > 7')) gates (gate);

-- A sort key can be a subquery that only PostgreSQL can run.
SELECT same_as_stock($$SELECT id, (SELECT count(*) FROM (SELECT FROM gated b WHERE b.id > a.id LIMIT 3) few) AS n
                       FROM gated a WHERE id % 2 = 0 ORDER BY id % 5, n, id LIMIT 4$$, ordered => true);
