-- Each kind of join, under each kind of sink.
CALL create_sales();
CALL create_dimensions();
VACUUM FREEZE ANALYZE sales, regions, shops, days, returns;

SELECT joined(format('SELECT s.id, s.name, o.* FROM sales s %s JOIN shops o ON o.id = s.shop WHERE s.id < 500', kind))
FROM unnest('{INNER,LEFT}'::text[]) kind;
SELECT joined('SELECT s.id, r.reason, r.note FROM returns r RIGHT JOIN sales s ON r.sale = s.id AND r.reason > s.shop');
SELECT joined(format('SELECT id FROM sales s WHERE %s EXISTS (SELECT FROM returns WHERE sale = s.id AND reason <> s.shop)', negation))
FROM unnest('{"",NOT}'::text[]) negation;
SELECT joined('SELECT count(*) FROM sales WHERE id IN (SELECT sale FROM returns)');
SELECT joined('SELECT s.id FROM sales s LEFT JOIN shops o ON o.id = s.shop WHERE coalesce(o.region, 5) + s.id % 3 = 7');
SELECT joined($$SELECT o.name, o.region IS NULL, count(*), count(o.id), sum(price * rate), max(delay), bool_or(o.name LIKE '%3')
                FROM sales s LEFT JOIN shops o ON o.id = s.shop GROUP BY 1, 2$$);
SELECT joined('SELECT reason, count(*), min(moment) FROM sales JOIN returns ON sale = id GROUP BY 1');
SELECT same_as_stock('SELECT id, note FROM sales JOIN returns ON sale = id ORDER BY reason * price DESC, id, note LIMIT 9',
                     ordered => true, node => 'OffloadTopN');
SELECT same_as_stock('SELECT sale, sum(price) FROM sales JOIN returns ON sale = id GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 9',
                     ordered => true, node => 'OffloadTopN');

-- A star with a chain.
SELECT joined($$SELECT g.name, week, reason, sum(price) FROM sales s JOIN shops o ON o.id = s.shop JOIN regions g ON g.id = o.region
                JOIN days USING (day) LEFT JOIN returns ON sale = s.id WHERE week < 4 AND s.paid GROUP BY 1, 2, 3$$, 4);

-- Duplicates on both sides, with most rows under one key.
CREATE TABLE skewed AS SELECT least(g, 3) AS shop, g FROM generate_series(1, 300) g;
ANALYZE skewed;
SELECT joined('SELECT shop, count(*), sum(g) FROM sales JOIN skewed USING (shop) GROUP BY 1');
SELECT joined('SELECT id, g FROM sales JOIN skewed USING (shop) WHERE id < 700');

-- An empty build side leaves the other table unread, unless its rows are kept anyway.
SELECT unnest(ARRAY(SELECT joined(query))
              || is((SELECT (node->>'Pages Resident')::int + (node->>'Pages Streamed')::int > 0
                     FROM offload_nodes(query, 'ANALYZE') node WHERE node->>'Relation Name' = 'sales'),
                    kind = 'LEFT', query))
FROM unnest('{INNER,LEFT}'::text[]) kind,
     format('SELECT count(*), count(o.id) FROM sales s %s JOIN shops o ON o.id = s.shop AND o.id + o.region < -9', kind) query;

-- Rechecks on the outer side, in a field of the inner side, and among its rows.
UPDATE sales SET price = 'NaN' WHERE id % 5000 = 3;
UPDATE shops SET rate = 'NaN' WHERE id = 5;
SELECT joined('SELECT id, g FROM sales JOIN skewed USING (shop) WHERE price + g > 1080', max_rechecked => 1000);
SELECT joined('SELECT o.id, sum(price * rate) FROM sales s JOIN shops o ON o.id = s.shop GROUP BY 1', max_rechecked => 10100);
SELECT joined('SELECT s.id, o.place FROM sales s JOIN shops o ON o.id = s.shop WHERE rate * 2 > 9', max_rechecked => 1);

-- The genetic optimiser's best order is offloaded.
SET geqo_threshold = 2;
SELECT joined('SELECT g.name, count(*) FROM sales s, shops o, regions g WHERE o.id = s.shop AND g.id = o.region GROUP BY 1', 2);
