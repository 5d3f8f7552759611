-- What the planner and the syntax of PostgreSQL 19 add.

SELECT current_setting('server_version_num')::int < 190000 AS is_older \gset
\if :is_older
SELECT skip('these need PostgreSQL 19');
\else

CREATE TABLE shops AS SELECT g AS shop, g % 4 AS region, g % 3 = 0 AS is_open FROM generate_series(1, 40) g;
CREATE TABLE sales AS
SELECT g AS id, g % 50 AS shop, nullif(g % 7, 0) AS n, (g % 1000 / 8.0)::float8 AS weight, (g % 90)::numeric(7,2) AS price
FROM generate_series(1, 30000) g;
ALTER TABLE sales ADD PRIMARY KEY (id), ALTER shop SET NOT NULL;
ALTER TABLE shops ADD PRIMARY KEY (shop);
VACUUM ANALYZE shops, sales;

-- Eager aggregation puts a partial aggregate below the join, on either side of it.
CREATE FUNCTION stock_plan(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan text;
BEGIN
    EXECUTE 'EXPLAIN (COSTS OFF, FORMAT YAML) ' || query INTO plan;
    RETURN plan;
END
$$;
CREATE FUNCTION eager(query text, join_method text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config(method, (method = 'enable_' || join_method)::text, true)
    FROM unnest(ARRAY['enable_hashjoin', 'enable_mergejoin', 'enable_nestloop']) method;
    RETURN NEXT matches(stock_plan(query), '"(Hash Join|Merge Join|Nested Loop)".*"Partial"', 'stock aggregates below the join');
    RETURN NEXT whole(query);
END
$$;
CREATE TABLE queries (query) AS VALUES
    ('SELECT region, count(*), sum(n), max(price) FROM sales JOIN shops USING (shop) GROUP BY 1'),
    -- Each partial group has several matches.
    ('SELECT shops.shop, count(n), sum(weight) FROM sales JOIN shops ON region = sales.shop GROUP BY 1'),
    ('SELECT region, count(*), avg(n) FROM sales LEFT JOIN shops USING (shop) GROUP BY 1 HAVING sum(n) > 9'),
    ('SELECT is_open, sum(100 / (n - 9)) FILTER (WHERE id > 5) FROM shops JOIN sales USING (shop) GROUP BY 1');
SELECT eager(query, method) FROM queries, unnest('{hashjoin, mergejoin, nestloop}'::text[]) method;

-- PostgreSQL computes one sum and a device the other, so the first becomes an exact twin, whose state has another type.
SELECT same_as_stock(
    format($$SELECT region, sum(weight), (SELECT sum(weight) FROM sales WHERE n = 2)
             FROM (SELECT * FROM sales TABLESAMPLE SYSTEM (100)) sales JOIN shops ON %s GROUP BY 1$$, condition))
FROM (VALUES ('region = sales.shop'), ('shops.shop = sales.shop'),
             ('shops.shop = sales.shop AND sales.shop < 10')) conditions (condition);

-- NOT IN on columns without nulls is an anti join.
SELECT whole('SELECT count(*) FROM sales WHERE shop NOT IN (SELECT shop FROM shops WHERE is_open)');
SELECT whole('SELECT count(shop), count(n) FROM sales WHERE shop IS DISTINCT FROM 3');

SELECT same_as_stock(format('SELECT id, %s IGNORE NULLS OVER (PARTITION BY shop ORDER BY id %% 997, id) FROM sales WHERE price < 9', call))
FROM unnest(ARRAY['lag(n)', 'lead(n, 2)', 'first_value(n)', 'last_value(n)', 'nth_value(n, 2)']) call;
SELECT whole('SELECT id, lag(n) RESPECT NULLS OVER (PARTITION BY shop ORDER BY id % 997, id) FROM sales');

SELECT is((SELECT reason FROM offload.why('SELECT lag(n) IGNORE NULLS OVER (ORDER BY id % 7, id), rank() OVER (ORDER BY price) FROM sales')
           WHERE condition = '(window)' AND NOT offloaded), 'IGNORE NULLS is not available on the device')
FROM set_config('pg_offload.enabled', 'on', true);

-- A subquery's result must not be shown as $1, which may be a parameter of the user's.
SELECT matches(node->>'Returns', 'InitPlan')
FROM offload_nodes('SELECT count(*) FROM sales WHERE n > (SELECT max(region) FROM shops) AND id > (SELECT sum(shop) FROM shops)') node
WHERE node ? 'Returns';

-- A query, and not only VACUUM, can mark a page all-visible. That must not hide the change before it.
CREATE TABLE marked (id int, n int, padding text) WITH (autovacuum_enabled = off);
INSERT INTO marked SELECT g, g % 10, repeat('.', 500) FROM generate_series(1, 3000) g;
VACUUM FREEZE marked, marked;
SET pg_offload.find_changes = pages;
SELECT checked_scan('SELECT ctid FROM marked WHERE n = 3') IS NULL AS ignored FROM generate_series(1, 2) \g /dev/null
INSERT INTO marked SELECT g, 3, repeat('.', 500) FROM generate_series(1, 300) g;
SELECT count(padding) FROM marked \g /dev/null
SELECT same_as_stock('SELECT ctid FROM marked WHERE n = 3');
REPACK marked;
SELECT same_as_stock('SELECT ctid FROM marked WHERE n = 3');

\endif
