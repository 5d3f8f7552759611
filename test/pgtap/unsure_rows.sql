-- The host settles the few rows that the device is unsure of, wherever they are, and the device does the rest.
CREATE TABLE facts AS
SELECT g AS id, g % 40 AS shop, (g % 90 * 0.5)::numeric AS amount, 'tag ' || g % 30 AS tag, (g % 70)::int8 AS big
FROM generate_series(1, 20000) g;
CREATE TABLE shops AS SELECT shop, amount AS rate, tag, big FROM facts WHERE id <= 40;
ANALYZE facts, shops;
-- Each odd value is in two facts of different shops, and in one shop. The statistics know of none.
CREATE TABLE oddities (n int, amount numeric, tag text, big int8);
INSERT INTO oddities VALUES
    (1, 'NaN', repeat('long', 200) || 'a', -9223372036854775808), (2, 1e50, repeat('long', 200) || 'b', -9223372036854775807),
    (3, '-Infinity', repeat('longer', 5000), -9223372036854775806), (4, 1e-45, NULL, 9223372036854775807);
INSERT INTO facts SELECT -n - 10 * copy, n + 40 * copy, amount, tag, big FROM oddities, generate_series(0, 1) copy;
INSERT INTO shops SELECT 40 + n, amount, tag, big FROM oddities;
VACUUM FREEZE facts, shops;

CREATE FUNCTION settled(query text) RETURNS text LANGUAGE sql AS $$ SELECT whole(query, max_rechecked => 100) $$;

-- In a scan, on either side of a join, and after it
SELECT settled('SELECT shop, count(*), sum(amount), min(big), sum(big) FROM facts WHERE amount * 2 > 7 OR id < 0 GROUP BY 1');
SELECT settled('SELECT id, rate FROM facts JOIN shops USING (shop) WHERE amount + 1 > 45 AND rate * 2 > 9');
SELECT settled('SELECT shop, sum(amount * rate), max(f.big) FROM facts f JOIN shops USING (shop) WHERE amount + rate > 30 GROUP BY 1');
SELECT settled('SELECT count(*), count(rate) FROM facts f LEFT JOIN shops s ON s.shop = f.shop AND amount * 2 > rate');
SELECT settled('SELECT id FROM facts f WHERE NOT EXISTS (SELECT FROM shops WHERE shop = f.shop AND rate + 45 > amount)');

-- As join keys
SELECT settled(format('SELECT f.shop, count(*), sum(s.shop) FROM facts f LEFT JOIN shops s ON %s GROUP BY 1', keys))
FROM unnest(ARRAY['amount = rate', 'f.tag = s.tag', 'f.big = s.big']) keys;
SELECT settled('SELECT count(*), sum(id) FROM facts WHERE amount NOT IN (SELECT rate FROM shops WHERE shop <> 42)');
SELECT settled('SELECT count(*), sum(id), sum(s.shop) FROM (SELECT * FROM facts WHERE id > -2) f FULL JOIN shops s ON amount = rate');

-- As group keys, which a later step reads too
SELECT settled(format(query, key))
FROM unnest('{amount,tag,big}'::text[]) key, unnest(ARRAY[
    'SELECT %s, count(*) FROM facts GROUP BY 1',
    'SELECT n, count(*) FROM (SELECT count(*) AS n FROM facts GROUP BY %s) counted GROUP BY 1']) query;
SELECT settled('SELECT shop, count(DISTINCT amount), count(DISTINCT tag), count(*) FROM facts GROUP BY 1');

-- In HAVING, and in what reads the groups
SELECT settled('SELECT shop, count(*) FROM facts GROUP BY 1 HAVING sum(amount) > 11000');
SELECT settled('SELECT shop, total FROM (SELECT shop, sum(amount) AS total FROM facts GROUP BY 1 HAVING sum(big) < 17000) t
                JOIN shops USING (shop) WHERE total >= rate');
SELECT settled('SELECT count(*), max(total) FROM (SELECT sum(amount) AS total FROM facts GROUP BY shop HAVING max(amount) < 1e60) t');
SELECT same_as_stock('SELECT shop, sum(amount) FROM facts GROUP BY 1 HAVING count(*) > 0 ORDER BY 2 DESC, 1 LIMIT 6',
                     ordered => true, node => 'OffloadTopN', max_rechecked => 100);

-- As a subquery's value
SELECT same_as_stock('SELECT count(*) FROM facts WHERE id < 50 AND amount < (SELECT max(rate) FROM shops)', node => 'OffloadAgg');
