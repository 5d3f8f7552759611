-- Grouping sets and set operations.
CALL create_sales();
DELETE FROM sales WHERE id > 20000;
VACUUM FREEZE ANALYZE sales, sales;

CREATE FUNCTION on_device(query text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT same_as_stock(query, node => 'OffloadAgg')
    UNION ALL
    SELECT is((SELECT count(*) FROM plan_nodes(query) node WHERE node->>'Node Type' IN ('Aggregate', 'SetOp')), 0::bigint, query)
$$;

SELECT on_device(format('SELECT shop, name, day, grouping(name, shop), %s FROM sales WHERE id > %s GROUP BY %s', list, first, sets))
FROM unnest(ARRAY['count(*), count(i), sum(s), sum(b), avg(price), avg(i), sum(loose), min(name), max(moment), bool_or(paid) FILTER (WHERE id < 9)',
                  'count(DISTINCT code), stddev(s), sum(f)']) list,
     unnest(ARRAY['ROLLUP (shop, name, day)', 'CUBE (shop, (name, day))', 'day, GROUPING SETS (shop, name, (), shop)']) sets,
     unnest(ARRAY[0, 20000]) first;
SELECT on_device('SELECT shop + 1, coalesce(shop, -1), sum(shop) FROM sales GROUP BY ROLLUP (shop) HAVING grouping(shop) = 1 OR count(*) % 2 = 0');
SELECT on_device('SELECT a.shop, b.code, count(*), var_pop(a.i) FROM sales a JOIN sales b ON a.id = b.id + 1 GROUP BY CUBE (1, 2)');
SELECT on_device('SELECT shop, grouping(shop) FROM sales GROUP BY shop');
SET enable_hashagg = off;
SELECT same_as_stock('SELECT shop, day, count(*) FROM sales GROUP BY ROLLUP (1, 2) ORDER BY 1, 2, 3', ordered => true, node => 'OffloadAgg');
RESET enable_hashagg;

SELECT on_device(format('SELECT %s FROM sales WHERE id %% 3 = 0 AND id < %s %s SELECT %1$s FROM sales WHERE id %% 5 = 0 AND id < %s', list, one, operation, other))
FROM unnest(ARRAY['shop, name, day', 'i % 900, batch']) list, unnest(ARRAY['INTERSECT', 'INTERSECT ALL', 'EXCEPT', 'EXCEPT ALL', 'UNION']) operation,
     (VALUES (9000, 700), (700, 9000), (9000, 0)) sizes (one, other);
SELECT on_device('SELECT count(*) FROM (SELECT day FROM sales EXCEPT SELECT day FROM sales WHERE id < 9 INTERSECT SELECT day + 1 FROM sales) days');

-- Few groups over a union are found in each branch first.
CREATE VIEW both_ways AS SELECT * FROM sales WHERE id > 9000 UNION ALL SELECT * FROM sales WHERE paid;
CREATE TABLE union_queries AS SELECT unnest(ARRAY[
    'SELECT shop, count(*), count(i), avg(price), min(name), sum(s) FILTER (WHERE paid) FROM both_ways GROUP BY 1 HAVING count(*) > 1',
    'SELECT max(day), sum(i) FROM both_ways']) AS query;
SELECT on_device(query) FROM union_queries;
SELECT ok(EXISTS (SELECT FROM plan_nodes(query) node
                  WHERE node->>'Custom Plan Provider' = 'OffloadAppend' AND node #>> '{Plans,1,Custom Plan Provider}' = 'OffloadAgg'), query)
FROM union_queries;
