-- Plans that take several pipelines.
CREATE TABLE clients (id int PRIMARY KEY, name text, region int, place point);
INSERT INTO clients SELECT g, 'client ' || g, nullif(g % 5, 4), point(g, g) FROM generate_series(10, 80) g;
CREATE TABLE orders AS
SELECT g AS id, nullif(g % 60, 7) AS client, (g * 37 % 500 * 0.25)::numeric(9,2) AS amount, date '2024-01-01' + g % 90 AS day
FROM generate_series(1, 3000) g;
VACUUM FREEZE ANALYZE clients, orders;

-- A CTE is computed once, however many read it.
\set totals 'WITH totals AS (SELECT client, sum(amount) AS total FROM orders GROUP BY 1) '
SELECT whole(:'totals' || 'SELECT client FROM totals WHERE total = (SELECT max(total) FROM totals)');
SELECT whole(:'totals' || 'SELECT a.client, b.total FROM totals a JOIN totals b ON b.client = a.client + 1 WHERE a.total > b.total');
SELECT is(offload_counter(:'totals' || 'SELECT count(*) FROM totals a JOIN totals b USING (client)', 'Rows Aggregated on Device'),
          3000::bigint, 'the table is read once');
-- One reader is PostgreSQL's.
SELECT same_as_stock(:'totals' || 'SELECT client, rank() OVER (ORDER BY total) FROM totals
                                   UNION ALL SELECT count(*), 0 FROM totals JOIN clients ON id = client', node => 'OffloadAgg');

-- UNION ALL under a grouping, on either side of a join, and under a top N.
\set both '(SELECT client, amount, ''order'' AS kind FROM orders WHERE id > 9 UNION ALL SELECT id, region, name FROM clients) u'
SELECT whole(format('SELECT kind, count(client), sum(amount) FROM %s GROUP BY 1', :'both'));
SELECT whole(format('SELECT region, sum(amount) FROM %s JOIN clients ON id = client GROUP BY 1', :'both'));
SELECT whole('SELECT count(*) FROM orders WHERE id IN (SELECT id FROM clients UNION ALL SELECT max(id) FROM orders GROUP BY client)');
SELECT same_as_stock(format('SELECT * FROM %s ORDER BY amount, client, kind LIMIT 20', :'both'), ordered => true, node => 'OffloadTopN');

-- Full joins: null keys, further conditions, empty sides, and one over another.
SELECT whole(format('SELECT o.id, c.id, name FROM (SELECT * FROM orders WHERE id < %s) o
                     FULL JOIN (SELECT * FROM clients WHERE id < %s) c ON c.id = client AND amount > region * 30', orders, clients))
FROM unnest('{0,200}'::int[]) orders, unnest('{0,99}'::int[]) clients;
SELECT whole('SELECT id % 7, count(*), count(one), sum(total) FROM (SELECT *, 1 AS one FROM clients) c
              FULL JOIN (SELECT client AS id, sum(amount) AS total FROM orders GROUP BY 1) t USING (id)
              FULL JOIN (SELECT id * 9 AS id FROM clients) d USING (id) GROUP BY 1');

-- Joins without an equality
SELECT joined('SELECT low, count(id), sum(amount) FROM generate_series(0, 150, 25) low
               LEFT JOIN orders ON amount >= low AND amount < low + 40 GROUP BY 1');
SELECT joined($$SELECT week, count(*) FROM orders JOIN generate_series(timestamp '2024-01-01', '2024-03-01', '7 days') week
                ON day >= week AND day < week + interval '7 days' GROUP BY 1$$);
SELECT whole('SELECT count(*), sum(o.id) FROM orders o JOIN clients c ON c.id = client OR c.id = o.id');

-- More joins than one kernel takes
SELECT joined(format('SELECT count(*), sum(c3.region + c7.region + c11.id) FROM orders o %s',
                     string_agg(format('%s JOIN clients c%s ON c%2$s.id = o.client + %2$s', CASE WHEN n % 4 = 3 THEN 'LEFT' END, n), ' ')), 11)
FROM generate_series(1, 11) n;

-- Groups of groups
SELECT whole('SELECT days, count(*), max(best), avg(mean) FROM (
                  SELECT client, count(*) AS days, max(total) AS best, avg(total) AS mean
                  FROM (SELECT client, day, sum(amount) AS total FROM orders GROUP BY 1, 2 HAVING min(id) > 20) daily
                  GROUP BY 1) yearly GROUP BY 1', max_rechecked => NULL);
SELECT whole('SELECT count(*), sum(n) FROM (SELECT count(*) AS n FROM orders WHERE id < 0) nothing');

-- A primary key stands for its table's other columns, even those that cannot be grouped.
SELECT whole('SELECT c.id, name, place, sum(amount) FROM clients c LEFT JOIN orders ON client = c.id GROUP BY c.id HAVING count(*) > region');
SELECT same_as_stock('SELECT c.*, sum(amount) FROM clients c JOIN orders ON client = c.id GROUP BY c.id ORDER BY 5 DESC, name LIMIT 5',
                     ordered => true, node => 'OffloadTopN');

-- The planner takes each of these conditions to keep one row in 200, and they keep all. A table
-- that is under 100 times the size of the other may be built, which is several times slower at worst.
CREATE TABLE lines AS SELECT g AS id, 1 + g % 3000 AS of_order FROM generate_series(1, 600000) g;
VACUUM FREEZE ANALYZE lines;
\set misjudged 'SELECT count(*) FROM lines l JOIN orders o ON o.id = of_order JOIN clients c ON c.id = client WHERE l.id * 0 = 0 AND of_order / 9999 = 0'
SELECT whole(:'misjudged');
SELECT cmp_ok(max((node->>'Table Rows')::int), '<=', 3000, 'the large table is streamed, whatever its estimate')
FROM offload_nodes(:'misjudged', 'ANALYZE') node;

-- The host tests a HAVING that the device lacks, and computes volatile outputs for a top N's rows.
\set odd_groups 'SELECT client, count(*) FROM orders GROUP BY 1 HAVING md5(sum(amount)::text) < ''8'''
SELECT same_as_stock(query, node => 'OffloadAgg', host_filter => true)
FROM unnest(ARRAY[:'odd_groups', :'odd_groups' || ' AND random() < 2',
                  format('SELECT count(*) FROM (%s) odd JOIN clients ON id = client', :'odd_groups'),
                  format('SELECT count(*) FROM orders WHERE id > (SELECT count(*) FROM clients HAVING md5(count(*)::text) > %L)', '')]) query;
CREATE SEQUENCE calls;
SELECT same_as_stock($$SELECT id, nextval('calls') * 0 FROM orders ORDER BY amount, id LIMIT 5$$, ordered => true, node => 'OffloadTopN');
SELECT setval('calls', 1, false) AS ignored \gset
SELECT is(max(call), 5::bigint, 'a volatile output is computed for the returned rows alone')
FROM (SELECT nextval('calls') AS call FROM orders ORDER BY amount, id LIMIT 5) first;
SELECT same_as_stock('SELECT id, 10 / (id - 2) FROM orders ORDER BY id LIMIT 3 OFFSET 5', error => '22012');

-- A Gather loses its workers to the subtrees under it.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT same_as_stock($$SELECT concat('a', client), count(*) FROM orders JOIN clients c ON c.id = client GROUP BY client
                       UNION ALL SELECT concat('b', day), count(*) FROM orders GROUP BY day$$, node => 'OffloadAgg');
SELECT same_as_stock('SELECT bit_xor(o.id) FROM orders o JOIN clients c ON c.id = client', node => 'OffloadJoin');
RESET ALL;

SELECT is(reason, 'a window function is not available on the device', 'offload.why explains an upload')
FROM offload.why('SELECT count(*) FROM orders JOIN (SELECT id, rank() OVER (ORDER BY region) FROM clients) c ON rank = client')
WHERE condition = '(upload)';
