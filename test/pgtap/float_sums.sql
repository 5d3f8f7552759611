-- A float aggregate has the same digits however its rows are divided, and a statement has one kind.
CREATE TABLE amounts AS
SELECT g AS id, g % 50 AS shop, sqrt(g::float8) * (-1) ^ g * 10::float8 ^ (g % 9 - 4) AS x, sqrt(g)::real AS r
FROM generate_series(1, 60000) g;
-- The device leaves these to the host.
INSERT INTO amounts VALUES (0, 1, 1e-40, 1e-40), (-1, 2, 1e30, 1e30), (-2, 2, -1e30, -1e30), (-3, 3, '-0', '-0');
CREATE TABLE reversed AS SELECT * FROM amounts ORDER BY id DESC;
VACUUM FREEZE ANALYZE amounts, amounts, reversed;

CREATE FUNCTION digits(source text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    query text := format('SELECT shop, sum(x), avg(x), sum(r), avg(r), stddev(x), corr(x, r) FROM %s GROUP BY 1 ORDER BY 1', source);
BEGIN
    ASSERT EXISTS (SELECT FROM offload_nodes(query) node WHERE node->>'Custom Plan Provider' = 'OffloadAgg');
    RETURN (try_statement(query, true)).rows;
END
$$;
CREATE TABLE streamed AS SELECT digits('amounts');
SELECT is(cardinality(digits), 50) FROM streamed;
SELECT is(digits('amounts'), digits, 'resident') FROM streamed;
SELECT is(digits('reversed'), digits, 'in another order') FROM streamed;
SELECT is(digits('amounts WHERE CASE WHEN id % 3 = 0 THEN id * 1e60 <> 1 ELSE true END'), digits, 'with rechecks') FROM streamed;
CALL stream_with_workers();
SELECT is(digits('amounts'), digits, 'with workers') FROM streamed;
RESET ALL;

-- They are the exact sums, rounded once. Each of these values is a whole multiple of 2^-90.
CREATE FUNCTION in_units(x float8) RETURNS numeric LANGUAGE sql AS $$
    SELECT sign(x)::numeric * ((bits & (1::int8 << 52) - 1) + (1::int8 << 52))::numeric * 2::numeric ^ ((bits >> 52) - 1075 + 90)
    FROM (SELECT ('x' || encode(float8send(abs(x)), 'hex'))::bit(64)::int8) word (bits)
$$;
CREATE TABLE exact AS
SELECT shop, sum(in_units(x))::float8 * 2::float8 ^ -90 AS sum FROM amounts WHERE id BETWEEN 1 AND 5000 GROUP BY 1;
SELECT is((try_statement('SELECT shop, sum(x) FROM amounts WHERE id BETWEEN 1 AND 5000 GROUP BY 1 ORDER BY 1', true)).rows,
          ARRAY(SELECT exact::text FROM exact ORDER BY shop), 'sums are rounded once');
SELECT is((try_statement('SELECT shop, sum(x) FROM (SELECT * FROM amounts WHERE id BETWEEN 1 AND 5000 OFFSET 0) fenced GROUP BY 1 ORDER BY 1', true)).rows,
          ARRAY(SELECT exact::text FROM exact ORDER BY shop), 'also above OFFSET 0');

-- Sums that are exact in stock too, at the edges of the device's limbs and of the types.
CREATE TABLE edges (kind int, x float8);
INSERT INTO edges SELECT kind, unnest(xs) FROM unnest(ARRAY[
    '{-0,-0}', '{0,-0}', '{1,-1}', '{NULL}', '{Infinity,1}', '{Infinity,-Infinity}', '{NaN,1}', '{-Infinity,NULL}',
    '{5e-324,5e-324,-1e-323,5e-324}', '{1e150,1e150}']) WITH ORDINALITY lists (list, kind), CAST(list AS float8[]) xs;
INSERT INTO edges SELECT 1000 + power, unnest(ARRAY[-3, 1.5, 1 + 2::float8 ^ -52]) * 2::float8 ^ power
FROM generate_series(-140, 70) power;
SELECT aggregated('SELECT kind, sum(x), avg(x) FROM edges GROUP BY 1', NULL);
SELECT aggregated('SELECT kind, var_pop(x), covar_pop(x, kind), regr_avgy(x, kind) + 0 FROM edges WHERE kind < 100 GROUP BY 1', NULL);
SELECT same_as_stock(format('SELECT %s FROM amounts WHERE id BETWEEN 1 AND 9', call), node => 'OffloadAgg', error => '22003')
FROM unnest(ARRAY['sum(id * 1e307::float8)', 'sum(r * 1e38::real)', 'avg(id * 1e200::float8)']) call;
SELECT same_as_stock(format('SELECT shop FROM amounts WHERE id > 0 GROUP BY 1 ORDER BY %s LIMIT 3', key),
                     node => 'OffloadTopN', ordered => true)
FROM unnest(ARRAY['sum(x)', 'avg(x) DESC']) key;

-- Each query compares a device's sum with one that PostgreSQL's executor makes, and finds a row.
CREATE VIEW totals AS SELECT shop, sum(x) AS total FROM amounts GROUP BY 1;
CREATE FUNCTION inlined_totals() RETURNS TABLE (total float8) LANGUAGE sql STABLE AS 'SELECT sum(x) FROM amounts GROUP BY shop';
SELECT same_as_stock(format('SELECT count(*) FROM totals WHERE total IN (%s)', others), node => 'OffloadAgg', host_filter => true)
FROM unnest(ARRAY['SELECT max(total) FROM totals', 'SELECT sum(x) FROM (TABLE amounts OFFSET 0) fenced GROUP BY shop',
                  'SELECT sum(x) FROM amounts WHERE id + random() > -9 GROUP BY shop', 'SELECT * FROM inlined_totals()']) others;
SELECT is((try_statement('SELECT count(*) FROM totals WHERE total IN (SELECT sum(x) OVER (PARTITION BY shop) FROM amounts WHERE id + random() > -9)', true)).rows,
          '{(50)}', 'a window''s sum');
SELECT is(difference_from_stock('SELECT * FROM totals WHERE total IN (SELECT sum(x ORDER BY ctid) FROM amounts GROUP BY shop)', NULL, false),
          NULL, 'an ordered sum keeps the others PostgreSQL''s');

-- A statement that sums no float on a device has PostgreSQL's own digits.
SELECT same_as_stock('SELECT sum(x) FROM (SELECT x FROM amounts WHERE id > 0 LIMIT 999999) fenced', node => 'OffloadScan');

-- A role needs just the privileges that PostgreSQL's own aggregate does.
REVOKE EXECUTE ON FUNCTION offload.sum(float8), pg_catalog.avg(float8) FROM PUBLIC;
SET ROLE pg_read_all_data;
SELECT same_as_stock('SELECT sum(x) FROM amounts WHERE id > 0');
SELECT is((try_statement('SELECT avg(x) FROM amounts WHERE id > 0', true)).error_code, '42501', 'avg needs EXECUTE');
RESET ROLE;
