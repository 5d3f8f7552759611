-- What can be joined, by which keys, and what is left to PostgreSQL.
CALL create_sales();
CALL create_dimensions();
CREATE TABLE samples AS SELECT * FROM sales WHERE id <= 30;
CREATE TABLE nothing (id int);
VACUUM FREEZE ANALYZE sales, regions, shops, days, returns, samples, nothing;

SELECT joined(format('SELECT count(*), sum(b.id) FROM sales a JOIN samples b ON %s', keys)) FROM unnest(ARRAY[
    'a.s = b.id::int8', 'a.price = b.price', 'a.loose = b.price', 'a.odd = b.odd', 'a.r = b.f', 'a.name = b.name',
    'a.code = b.code', 'a.batch = b.batch AND a.size = b.size AND a.paid = b.paid', 'upper(a.name) = upper(b.name)',
    'a.b = b.b AND a.moment - b.moment < interval ''1 day''']) keys;

CREATE FUNCTION table_index(query text) RETURNS text LANGUAGE sql AS $$
    SELECT node->>'Table Index' FROM offload_nodes(query, 'ANALYZE') node WHERE node ? 'Join Type'
$$;
SELECT is(table_index('SELECT count(*) FROM sales JOIN samples USING (id)'), 'direct', 'dense keys are their own slots');
SELECT is(table_index('SELECT count(*) FROM sales JOIN samples USING (b)'), 'hash', 'sparse keys are hashed');

-- A hashed index at its fullest, where lookups take many steps. Keys repeat, are null, and are left to the host.
CREATE TABLE wanted AS
SELECT g, CASE WHEN g % 13 = 0 THEN NULL WHEN g % 4001 = 0 THEN 'NaN' ELSE (g % 6000 - 50) * 1000003::numeric END AS key
FROM generate_series(1, 30000) g;
CREATE TABLE offered AS SELECT g AS n, (g % 4000 - 50) * 1000003::numeric AS key FROM generate_series(1, 4095) g;
VACUUM ANALYZE wanted, offered;
SELECT is(table_index('SELECT count(*) FROM wanted JOIN offered USING (key)'), 'hash', 'the crowded index is hashed');
-- A recheck reads the whole inner side.
SELECT joined(format(query, rows), max_rechecked => 4095 + 7)
FROM unnest(ARRAY['SELECT g, n FROM wanted JOIN offered USING (key) WHERE %s',
                  'SELECT g, n FROM wanted LEFT JOIN offered USING (key) WHERE %s',
                  'SELECT g FROM wanted w WHERE %s AND NOT EXISTS (SELECT FROM offered WHERE key = w.key)']) query,
     unnest(ARRAY['true', 'g % 3 > 0']) rows;

-- Empty sides
SELECT joined(format('SELECT count(*) FROM sales %s JOIN nothing USING (id)', kind)) FROM unnest('{INNER,LEFT}'::text[]) kind;
SELECT joined('SELECT count(*) FROM sales s JOIN samples USING (id) WHERE s.id + 0 < 0');

-- Inner sides that PostgreSQL runs
SELECT joined('SELECT id, total FROM sales JOIN (SELECT sale, avg(reason) AS total FROM returns GROUP BY 1) t ON sale = id');
SELECT joined($$SELECT count(*), min(label COLLATE "C") FROM sales JOIN (VALUES (1, 'one'), (2, 'two')) v (shop, label) USING (shop)$$);
SELECT joined('SELECT s.id, o, o.ctid FROM sales s JOIN shops o ON o.id = s.shop WHERE s.id < 50', max_rechecked => 9);
SELECT joined('SELECT count(*) FROM sales JOIN returns ON sale = id WHERE host_is_even(reason) AND concat(reason, note) < ''5''');

-- Parameters, rescans and cursors
SELECT joined($$SELECT n, (SELECT count(*) FROM sales s JOIN returns ON sale = s.id WHERE reason = n),
                       (SELECT sum(reason) FROM sales s JOIN returns ON sale = s.id WHERE shop = n AND reason + s.id % 2 > n)
                FROM generate_series(0, 4) n$$, 2);
SELECT same_as_stock('SELECT count(*) FROM sales JOIN returns ON sale = id AND reason + shop > (SELECT max(id) FROM regions)', node => 'OffloadJoin');
SELECT same_as_stock('SELECT count(*) FROM (SELECT FROM sales JOIN returns ON sale = id LIMIT 5) few', node => 'OffloadJoin');

-- Errors come only from rows that are joined.
SELECT joined('SELECT sum(s.id / (o.id - 8)) FROM sales s JOIN shops o ON o.id = s.shop');
SELECT same_as_stock('SELECT sum(s.id / (o.id - 2)) FROM sales s JOIN shops o ON o.id = s.shop', error => '22012', node => 'OffloadJoin');

-- A key that the device cannot hold
CREATE TABLE wide AS SELECT price::numeric FROM samples UNION ALL SELECT 1e50;
ANALYZE wide;
SELECT joined('SELECT count(*) FROM sales JOIN wide USING (price)', 0, 100000);

-- Partitions with different layouts
CREATE TABLE split (id int, shop int, price numeric(15,2)) PARTITION BY RANGE (id);
CREATE TABLE split_1 PARTITION OF split FOR VALUES FROM (0) TO (30000);
CREATE TABLE split_2 (price numeric(15,2), shop int, id int);
ALTER TABLE split ATTACH PARTITION split_2 DEFAULT;
INSERT INTO split SELECT id, shop, price FROM sales;
VACUUM FREEZE ANALYZE split;
SELECT joined('SELECT o.name, sum(price) FROM split s JOIN shops o ON o.id = s.shop GROUP BY 1');
SELECT joined('SELECT s.*, note FROM split s JOIN returns ON sale = id');
SELECT joined('SELECT count(*), sum(p.price) FROM sales s LEFT JOIN split p ON p.id = s.id + 5');

SELECT joined('SELECT count(*) FROM samples s JOIN shops o ON o.id = s.shop WHERE s.id > (SELECT 7) AND o.rate > (SELECT 2)');

SELECT joined('SELECT count(*) FROM samples FULL JOIN regions USING (id)');
SELECT joined('SELECT count(*) FROM samples s JOIN regions r ON s.id < r.id');

CREATE TABLE large AS SELECT generate_series(1, 110000) AS id;
ANALYZE large;
CREATE FUNCTION not_joined(query text, reason text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN NEXT is(difference_from_stock(query, NULL, false), NULL, query);
    SET LOCAL pg_offload.enabled = on;
    RETURN NEXT matches((SELECT min(why.reason) FROM offload.why(query) why WHERE condition = '(join)' AND NOT offloaded), reason, query);
END
$$;
SELECT not_joined('SELECT count(*) FROM sales JOIN returns ON sale = id WHERE reason + random() < 20', 'volatile');
SELECT not_joined('SELECT count(*) FROM large a WHERE EXISTS (SELECT FROM large b WHERE b.id <> a.id)', 'no equality');
SELECT same_as_stock('SELECT count(*) FROM shops a JOIN shops b USING (tags)', node => 'OffloadAgg');
SELECT not_joined('SELECT count(*) FROM samples s JOIN regions r ON s.id = r.id AND host_is_even(s.shop + r.id)', 'host_is_even');
SELECT not_joined('SELECT id FROM samples JOIN regions USING (id) FOR SHARE', 'locks');
