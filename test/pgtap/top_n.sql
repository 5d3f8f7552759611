-- ORDER BY with LIMIT, over rows and over groups.
CALL create_sales();
VACUUM FREEZE ANALYZE sales;
SET max_parallel_workers_per_gather = 0;

CREATE FUNCTION ranked(query text) RETURNS text
LANGUAGE sql AS $$ SELECT same_as_stock(query, ordered => true, node => 'OffloadTopN') $$;

CREATE FUNCTION candidates(query text) RETURNS numeric LANGUAGE sql AS $$
    SELECT (node->>'Actual Rows')::numeric FROM offload_nodes(query, 'ANALYZE, TIMING OFF') node
    WHERE node->>'Custom Plan Provider' = 'OffloadTopN'
$$;

CREATE FUNCTION not_ranked(query text, reason text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN NEXT is(difference_from_stock(query, NULL, true), NULL, query);
    SET LOCAL pg_offload.enabled = on;
    RETURN NEXT matches((SELECT why.reason FROM offload.why(query) why WHERE condition = '(top N)' AND NOT offloaded), reason, query);
END
$$;

-- Rows
SELECT ranked(format('SELECT * FROM sales ORDER BY %s, id LIMIT 7', keys)) FROM unnest(ARRAY[
    'b', 'b DESC', 'b DESC NULLS LAST', 'price NULLS FIRST', 'loose DESC', 'odd, moment DESC', 'odd DESC NULLS LAST',
    'name COLLATE "C" DESC NULLS LAST, code COLLATE "C"', 'paid, batch DESC', 'shop, size',
    'sqrt((f - 2) ^ 2 + (s - 100.5::float8) ^ 2)', 'md5(id::text) COLLATE "C"']) keys;
SELECT ranked(format('SELECT id FROM sales WHERE shop = 3 ORDER BY i DESC, id %s', limits)) FROM unnest(ARRAY[
    'LIMIT 1', 'LIMIT 0', 'LIMIT 5 OFFSET 2000', 'LIMIT 9999 OFFSET 9000', 'LIMIT 50000', 'LIMIT (SELECT 3)', 'LIMIT (SELECT NULL::int)']) limits;
SELECT same_as_stock('SELECT id FROM sales ORDER BY day FETCH FIRST 3 ROWS WITH TIES', node => 'OffloadTopN');
SELECT ranked('SELECT day FROM sales ORDER BY day LIMIT 3');

-- The server leaves out rows that OFFSET skips: among ties, inexact ranks and rechecked rows too.
SELECT ranked(format('SELECT %1$s FROM sales ORDER BY %1$s LIMIT 6 OFFSET %s', key, skipped))
FROM unnest(ARRAY['shop', 'b, id', 'loose, id', 'odd, id', 'name, id']) key, unnest('{1,700,5000,90000}'::int[]) skipped;
SELECT ranked('SELECT id FROM sales ORDER BY sqrt(abs(f)) + ln(id), id LIMIT 6 OFFSET 700');
SELECT same_as_stock('SELECT shop FROM sales ORDER BY shop OFFSET 700 FETCH FIRST 3 ROWS WITH TIES', node => 'OffloadTopN');
SELECT ranked('SELECT count(*) FROM sales GROUP BY id / 3 ORDER BY 1 DESC LIMIT 6 OFFSET 700');
SELECT same_as_stock('SELECT 1 / (id - 5) FROM sales ORDER BY id LIMIT 6 OFFSET 700', error => '22012', node => 'OffloadTopN');
SELECT ranked('SELECT id FROM sales WHERE id < 0 ORDER BY id LIMIT 3');
SELECT ranked('SELECT n, ARRAY(SELECT id FROM sales WHERE shop = n ORDER BY id DESC LIMIT n) FROM generate_series(0, 4) n');
SELECT cmp_ok(candidates('SELECT * FROM sales ORDER BY id DESC LIMIT 10'), '<', 100::numeric, 'few rows come back');
SELECT cmp_ok(candidates('SELECT day FROM sales ORDER BY day LIMIT 10'), '<', 100::numeric, 'even among ties');

SELECT same_as_stock('SELECT id FROM sales ORDER BY 100 / (id - 60000) LIMIT 3', error => '22012', node => 'OffloadTopN');
SELECT same_as_stock('SELECT id FROM sales ORDER BY id LIMIT -1', error => '2201W', node => 'OffloadTopN');

-- Groups
SELECT ranked(format('SELECT s / 4 AS k, %1$s FROM sales GROUP BY 1 ORDER BY %1$s %2$s, 1 LIMIT 5', measure, direction))
FROM (VALUES ('count(i)', 'DESC'), ('sum(price)', 'DESC'), ('sum(b)', 'ASC'), ('avg(i)', 'DESC NULLS LAST'),
             ('max(moment)', 'ASC'), ('min(f)', 'DESC'), ('sum(f)', 'ASC')) cases (measure, direction);
SELECT ranked('SELECT DISTINCT b FROM sales ORDER BY b DESC LIMIT 4 OFFSET 2');
SELECT same_as_stock('SELECT s, count(*) FROM sales GROUP BY 1 ORDER BY 2 DESC FETCH FIRST 1 ROW WITH TIES', node => 'OffloadTopN');
SELECT cmp_ok(candidates('SELECT id, sum(price) FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10'), '<', 1000::numeric, 'few groups come back');
-- A rechecked row may belong to any group.
UPDATE sales SET price = 'NaN' WHERE id = 12345;
SELECT ranked('SELECT s / 4 AS k, sum(price) FROM sales GROUP BY 1 ORDER BY 2 DESC NULLS LAST, 1 LIMIT 5');
SELECT ranked('SELECT * FROM sales ORDER BY price DESC NULLS LAST, id LIMIT 7');

SELECT ranked('SELECT s, count(*) FROM sales GROUP BY 1 HAVING count(*) < 2 ORDER BY 1 LIMIT 3');

SELECT not_ranked('SELECT id FROM sales ORDER BY size, id LIMIT 3', 'cannot sort type size');
SELECT not_ranked('SELECT id FROM sales ORDER BY id LIMIT 3 FOR SHARE', 'locks');
SELECT not_ranked('SELECT id FROM sales ORDER BY id LIMIT 3 OFFSET 200000', 'more than 100000');

-- Workers
CALL create_sparse_table('sparse', 3100);
SET max_parallel_workers_per_gather = 2;
SELECT ranked('SELECT id FROM sparse ORDER BY n DESC, id LIMIT 100');
SELECT offload.evict('sparse') \gset
SELECT ok(has_workers('SELECT id FROM sparse ORDER BY n DESC, id LIMIT 100'), 'a cold table is read by workers');
