CALL create_sales();
VACUUM FREEZE ANALYZE sales, sales;

-- A sum shows the largest scale among the branches that its rows took.
SELECT aggregated($$SELECT shop, sum(CASE WHEN shop = 1 THEN price * 1.5 WHEN shop < 4 THEN price WHEN paid THEN 7 END),
                           avg(CASE WHEN id % 7 = 2 THEN price ELSE 0 END) FILTER (WHERE paid) FROM sales GROUP BY 1$$);

-- Each aggregate, without and with groups. The floats are eighths, whose sums are exact in any order.
SELECT aggregated(format('SELECT %s FROM sales WHERE id > %s %s', list, first, grouping))
FROM unnest(ARRAY[
    'count(*), count(i), sum(s), avg(s), sum(i), avg(i), sum(b), avg(b), sum(price), avg(price)',
    'min(i), max(i), min(b), max(b), min(price), max(day), min(moment), max(odd), min(r), bool_and(paid), bool_or(paid)',
    'var_samp(s), stddev(i), var_pop(id::int8), stddev_pop(price), sum(f), avg(f), sum(r), avg(r)',
    'sum(loose), avg(loose), sum(CASE WHEN paid THEN price * price ELSE 0 END), sum(price / 3)',
    'count(*) FILTER (WHERE name LIKE ''a%''), sum(600 / s) FILTER (WHERE s <> 0), max(i) FILTER (WHERE id < 0)'
    ]) list,
    unnest(ARRAY['', 'GROUP BY shop']) grouping, unnest(ARRAY[0, 69999, 70000]) first;

-- Each type of key.
SET TimeZone = 'America/New_York';
SELECT aggregated(format('SELECT %1$s, count(*), sum(id) FROM sales GROUP BY %1$s', keys))
FROM unnest(ARRAY['name, code::text, paid, size', 'batch, day, r', 'price', 'id',
                  'date_trunc(''day'', moment), floor(extract(epoch FROM moment) / 300) * 300']) keys;
RESET TimeZone;
-- Equal values with different bytes are one group, whichever of them is shown.
SELECT aggregated('SELECT odd + 0, code, count(*) FROM sales GROUP BY odd, code');
SELECT aggregated('SELECT round(loose, 3), count(*) FROM sales GROUP BY loose');
SELECT aggregated('SELECT DISTINCT shop, name FROM sales');
SELECT aggregated('SELECT shop + 1, 2 * sum(i) FROM sales GROUP BY shop HAVING count(*) > 9999 AND min(id) > 2');
SELECT aggregated('SELECT count(*) FROM sales');

-- Rechecks reach the same groups, or raise their error.
SELECT aggregated('SELECT shop, sum(odd), avg(odd), stddev(b) FROM sales GROUP BY 1', 70000);
SELECT same_as_stock('SELECT sum(600 / s) FROM sales', node => 'OffloadAgg', error => '22012');
SELECT same_as_stock('SELECT sum(f * 3e307) FROM sales WHERE f > 0', node => 'OffloadAgg', error => '22003');
UPDATE sales SET name = repeat('long', 100) WHERE id % 10000 = 0;
SELECT aggregated('SELECT name, count(*) FROM sales GROUP BY 1', 7);
SELECT aggregated('SELECT shop, count(*) FROM sales WHERE i > (SELECT max(s) FROM sales) GROUP BY 1', 70000);

-- Resident pages that have changed are left out of their piece.
DELETE FROM sales WHERE id % 5000 = 1;
SELECT aggregated('SELECT count(*), count(i), sum(s), avg(s), sum(i), avg(i), sum(b), avg(b), sum(price), avg(price) FROM sales WHERE id > 0 GROUP BY shop');
SELECT cmp_ok(offload_counter('SELECT shop, count(*) FROM sales GROUP BY 1', 'Pages Resident'), '>', 0::bigint);
SELECT is(offload_counter('SELECT shop, count(*) FROM sales GROUP BY 1', 'Rows Aggregated on Device'), count(*))
FROM sales;

-- An estimate that is 10,000 times too low, and too little memory for the groups.
ALTER TABLE sales ALTER id SET (n_distinct = 7);
ANALYZE sales;
SET work_mem = '64kB';
SELECT aggregated('SELECT id, count(*), sum(id) FROM sales GROUP BY id');
RESET work_mem;

-- Rescans, with a parameter in the filter, in an aggregate, and in neither.
SELECT aggregated('SELECT n, (SELECT sum(id) FROM sales WHERE shop = n) FROM generate_series(4, 7) n');
SELECT aggregated('SELECT n, l.* FROM generate_series(1, 3) n, LATERAL (SELECT shop, sum(s + n) FROM sales GROUP BY 1) l');
SELECT aggregated('SELECT n, (SELECT shop FROM sales GROUP BY 1 HAVING min(id) > n ORDER BY 1 LIMIT 1) FROM generate_series(1, 5) n');

CREATE TABLE parts (day int, shop int, amount numeric(9,2)) PARTITION BY RANGE (day);
CREATE TABLE parts_0 PARTITION OF parts FOR VALUES FROM (0) TO (10);
CREATE TABLE parts_1 (amount numeric(9,2), shop int, day int) PARTITION BY LIST (shop);
CREATE TABLE parts_1_all PARTITION OF parts_1 DEFAULT;
ALTER TABLE parts ATTACH PARTITION parts_1 FOR VALUES FROM (10) TO (20);
CREATE TABLE parts_2 PARTITION OF parts DEFAULT;
INSERT INTO parts SELECT g % 30, g % 4, g * 0.07 FROM generate_series(1, 30000) g;
ANALYZE parts;
SET plan_cache_mode = force_generic_plan;
PREPARE since (int) AS SELECT shop, sum(amount) FROM parts WHERE day >= $1 GROUP BY 1;
SELECT aggregated(format('SELECT shop, sum(amount) FROM parts WHERE day >= %s GROUP BY 1', day))
FROM unnest(ARRAY[0, 15, 25]) day;
SELECT aggregated('EXECUTE since(15)');

SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET pg_offload.cache = off;
SELECT aggregated('SELECT shop, sum(amount) FROM parts WHERE day >= 0 GROUP BY 1');
SELECT aggregated('SELECT shop, count(*) FROM sales GROUP BY 1');
SELECT ok(has_workers('SELECT shop, count(*) FROM sales GROUP BY 1'), 'a cold aggregate is parallel');
RESET ALL;

-- What the device lacks is aggregated by PostgreSQL above an OffloadScan.
SELECT left_to_host(format('SELECT %s FROM sales WHERE id > 69000 %s', list, rest), reason)
FROM (VALUES ('rank(5) WITHIN GROUP (ORDER BY id)', '', 'WITHIN GROUP'),
             ('count(*)', 'GROUP BY CUBE (shop, s, i, b, day, paid, code)', 'grouping sets')) cases (list, rest, reason);
SET pg_offload.float_aggregates = off;
SELECT left_to_host('SELECT sum(f) FROM sales WHERE id > 0', 'float_aggregates');

-- A subquery that the first rows reach costs no recheck. Otherwise only the segment that first reaches
-- it is rechecked, however much is resident.
CREATE TABLE long_table WITH (fillfactor = 10) AS SELECT g AS id FROM generate_series(1, 100000) g;
VACUUM FREEZE ANALYZE long_table, long_table;
SELECT aggregated('SELECT count(*) FROM long_table WHERE id > (SELECT 7) AND id < (SELECT 999)') FROM generate_series(1, 2);
SELECT aggregated('SELECT count(*) FROM long_table WHERE id < 5 OR id > (SELECT 7)', 25000) FROM generate_series(1, 2);
SELECT aggregated('SELECT count(*) FROM long_table WHERE id < 0 AND id > (SELECT id FROM long_table)');
SELECT same_as_stock('SELECT count(*) FROM long_table WHERE id > (SELECT id FROM long_table)', error => '21000');

-- PostgreSQL computes such a key again, from the column's value in any of the group's rows.
SELECT same_as_stock(format('SELECT count(*), %s FROM sales WHERE id > 9 GROUP BY id %% (SELECT 3) %s', output, condition))
FROM (VALUES ('id % (SELECT 3) + 1', ''), ('1', 'HAVING id % (SELECT 3) + count(*) > 5')) cases (output, condition);

-- A later step reads an exact variance on the device.
SELECT aggregated(format('SELECT * FROM (SELECT id %% %s AS key, %s(%s) AS spread FROM sales GROUP BY 1) g WHERE spread >= 0 OR key %% 2 = 0', groups, name, input))
FROM unnest(ARRAY['var_pop', 'var_samp', 'stddev_pop', 'stddev_samp']) name,
     (VALUES (7, 's'), (20000, 'i'), (60000, 'price'), (3000, 'shop'), (500, 'b / 100000000')) cases (groups, input);
