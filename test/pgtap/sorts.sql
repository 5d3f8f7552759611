CALL create_sales();
DELETE FROM sales WHERE id > 20000;
CREATE COLLATION english (locale = 'en_US.UTF-8');
ALTER TABLE sales ADD title text COLLATE english, ADD address inet;
UPDATE sales SET title = ('{a,A,é,E,_b,"B ",NULL}'::text[])[1 + id % 7] || md5(id::text), address = '10.0.0.0'::inet + id % 300;
VACUUM (FULL, FREEZE, ANALYZE) sales;

-- The rows come in stock's order, and PostgreSQL's sort has had at most so many of them.
CREATE FUNCTION sorted(query text, most_on_host bigint DEFAULT 0) RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT same_as_stock(query, ordered => true, node => 'OffloadSort')
    UNION ALL SELECT cmp_ok(offload_counter(query, 'Rows Sorted on Host'), '<=', most_on_host, query)
$$;

SELECT sorted(format('SELECT id, name, price FROM sales ORDER BY %s, id', keys))
FROM unnest(ARRAY['i', 'b DESC', 'shop NULLS FIRST, price DESC NULLS LAST', 'odd DESC, paid', 'loose, day DESC', 'batch, moment',
                  'name COLLATE "C" DESC, code COLLATE "C"', 'name COLLATE english, size DESC, s', 'address DESC, f', 'id % 10, -price']) keys;
SELECT sorted('SELECT * FROM sales WHERE shop < 5 ORDER BY title');
SELECT sorted('SELECT id, title FROM sales ORDER BY shop, title DESC, id');

-- Groups, joins and windows.
SELECT sorted('SELECT i, count(*), sum(price) FROM sales GROUP BY i ORDER BY sum(price) DESC, i');
SELECT sorted('SELECT a.id, b.name FROM sales a JOIN sales b ON b.id = a.id + 1 ORDER BY b.price, a.id');
SELECT sorted('SELECT id, rank() OVER (PARTITION BY shop ORDER BY i, id) FROM sales');
SELECT sorted('SELECT id FROM sales UNION ALL SELECT i FROM sales ORDER BY 1');
SELECT sorted('SELECT id FROM sales ORDER BY i, id OFFSET 15000');

-- PostgreSQL orders what the device ranks only roughly, or not at all.
SELECT sorted($$SELECT id FROM sales ORDER BY ln(1 + id % 100), id DESC$$, 20000);
SELECT sorted($$SELECT id FROM sales ORDER BY shop, moment - day, id$$, 20000);
UPDATE sales SET title = repeat('common prefix ', 9) || title, price = CASE WHEN id % 1000 = 0 THEN 'NaN' ELSE price END;
VACUUM FREEZE ANALYZE sales;
SELECT sorted('SELECT id FROM sales ORDER BY title COLLATE "C", id', 20000);
SELECT sorted('SELECT id FROM sales ORDER BY title DESC, id', 20000);
SELECT sorted('SELECT id, price FROM sales ORDER BY price, id', 20);
SET work_mem = '64kB';
SELECT sorted('SELECT * FROM sales ORDER BY price DESC, id', 20);
SELECT same_as_stock('SELECT id FROM sales ORDER BY 1 / (id - 777)', error => '22012', node => 'OffloadSort');
SELECT left_alone('SELECT id FROM sales ORDER BY random() < 2, id');
