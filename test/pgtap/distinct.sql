CALL create_sales();
VACUUM FREEZE ANALYZE sales, sales;

-- Counts of one value beside any aggregates, then aggregates that all ignore duplicates.
CREATE TABLE lists AS SELECT unnest(ARRAY[
    'count(DISTINCT name), count(name), count(*), sum(price), avg(b), avg(i), max(day), stddev(s)',
    'count(DISTINCT odd), count(DISTINCT code), sum(DISTINCT s % 9), min(name), bool_or(paid)'
]) AS list;
-- The host finishes the variance and the least text of each group, for the step that joins them to the counts.
SELECT aggregated(format('SELECT %s FROM sales WHERE id > %s %s', list, first, grouping), 7)
FROM lists, unnest(ARRAY['', 'GROUP BY shop']) grouping, unnest(ARRAY[0, 69999, 70000]) first;

-- Equal values with different bytes count once.
SELECT aggregated(format('SELECT count(DISTINCT %s) FROM sales', value))
FROM unnest(ARRAY['odd', 'loose']) value;
SELECT aggregated('SELECT shop, count(DISTINCT shop), count(DISTINCT shop) + 1, random() = random() FROM sales GROUP BY 1');
SELECT same_as_stock('SELECT day, count(DISTINCT s / 100) FROM sales GROUP BY 1 HAVING count(DISTINCT s / 100) > 655 AND sum(id) > 0 ORDER BY 2, 1 DESC',
                     node => 'OffloadAgg', ordered => true);
SELECT same_as_stock('SELECT shop, array_agg(DISTINCT size ORDER BY size DESC), string_agg(DISTINCT name, '','') FROM sales GROUP BY 1 HAVING count(DISTINCT name) > 1 ORDER BY 1 DESC',
                     node => 'OffloadAgg', ordered => true);

-- FILTER keeps rows from an argument that would raise an error on them.
SELECT aggregated(format('SELECT shop, %s FROM sales GROUP BY 1', list))
FROM unnest(ARRAY[
    'count(DISTINCT 600 / s) FILTER (WHERE s <> 0), count(*)',
    'count(DISTINCT day) FILTER (WHERE id < 50), count(DISTINCT day) FILTER (WHERE paid), count(*)',
    'count(DISTINCT 600 / s) FILTER (WHERE s > 0), array_agg(DISTINCT size) FILTER (WHERE id < 9)']) list;
SELECT same_as_stock('SELECT count(DISTINCT 600 / s) FROM sales', node => 'OffloadAgg', error => '22012');

-- A value that both the device and the host have seen counts once.
SELECT aggregated('SELECT count(DISTINCT day), sum(odd) FROM sales', 70000);

SET work_mem = '64kB';
SELECT aggregated('SELECT shop, count(DISTINCT id / 2), sum(price) FROM sales GROUP BY 1');
RESET work_mem;

-- Rescans, with a parameter in the filter and in HAVING alone.
SELECT aggregated(format(query, list), 8)
FROM lists, unnest(ARRAY[
    'SELECT n, l FROM generate_series(69998, 70000) n, LATERAL (SELECT %s FROM sales WHERE id > n) l',
    'SELECT n, l FROM generate_series(0, 7) n, LATERAL (SELECT %s FROM sales WHERE id > 0 HAVING bool_or(paid) = (n > 3)) l']) query;

SELECT lives_ok(format('SELECT explain_offloaded(%L, ''ANALYZE, VERBOSE'')',
                       format('SELECT %s FROM sales WHERE id > 0 GROUP BY shop', list)))
FROM lists;

-- Partitions and inheritance children, with their columns in another order.
CREATE TABLE parts (day int, shop int, amount int) PARTITION BY RANGE (day);
CREATE TABLE parts_0 PARTITION OF parts FOR VALUES FROM (0) TO (10);
CREATE TABLE parts_1 (amount int, shop int, day int);
ALTER TABLE parts ATTACH PARTITION parts_1 DEFAULT;
INSERT INTO parts SELECT g % 30, g % 4, g % 1001 FROM generate_series(1, 30000) g;
CREATE TABLE parent AS TABLE parts_0;
CREATE TABLE child AS TABLE parts_1;
ALTER TABLE child INHERIT parent;
CREATE TABLE grandchild (note text) INHERITS (child);
INSERT INTO grandchild VALUES (5000, 9, 40, 'x');
ANALYZE parts, parent, child, grandchild;
CREATE VIEW tree_queries AS
SELECT format('SELECT shop + 1, %s FROM %s WHERE day >= (SELECT %s) GROUP BY 1', list, tree, day) AS query
FROM unnest(ARRAY['sum(amount)', 'count(DISTINCT day / 2), sum(amount)', 'count(DISTINCT shop), count(DISTINCT day / 2)']) list,
     unnest(ARRAY['parts', 'parent']) tree, unnest(ARRAY[0, 15]) day;
SELECT aggregated(query, NULL) FROM tree_queries;

SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET pg_offload.cache = off;
SELECT aggregated(query, NULL) FROM tree_queries;
SELECT ok(has_workers(query), 'parallel: ' || query) FROM tree_queries;
SELECT aggregated(format('SELECT %s FROM sales WHERE id > 0 GROUP BY shop', list), 7) FROM lists;
RESET ALL;

SELECT aggregated('SELECT count(DISTINCT name), count(DISTINCT day), count(*) FROM sales WHERE id > 69000');
SELECT aggregated('SELECT count(DISTINCT 1) FROM sales WHERE id > 69000');
SELECT left_to_host('SELECT count(DISTINCT name), sum(i ORDER BY id) FROM sales WHERE id > 69000', 'ORDER BY');
