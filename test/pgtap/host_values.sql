-- What the device lacks is computed by PostgreSQL once for each distinct value, anywhere in a plan.
CALL create_sales();
DELETE FROM sales WHERE id > 20000;
CREATE TABLE odd AS
SELECT g AS id, nullif('10.0.0.0'::inet + g % 300 * 256, '10.0.1.0') AS address, int4range(g % 7, g % 7 + g % 3) AS span,
       CASE WHEN g % 9 > 0 THEN (ARRAY['a', NULL, 'b', 'a'])[1 + g % 4 : g % 5] END AS tags, (g % 5)::oid AS object,
       substr('\x000100ff00'::bytea, 1, g % 6) AS bytes, ARRAY[(g % 3 * 1.0)::numeric(9,1), 1]::numeric[] AS amounts
FROM generate_series(1, 9000) g;
UPDATE odd SET amounts[2] = 1.00 WHERE id % 2 = 0;
VACUUM FREEZE ANALYZE sales, odd;
SET TimeZone = 'America/Sao_Paulo';

CREATE FUNCTION values_on_host(query text) RETURNS bigint LANGUAGE sql AS $$
    SELECT sum((node->>'Actual Rows')::numeric)::bigint FROM offload_nodes(query, 'ANALYZE') node WHERE node->>'Custom Plan Provider' = 'OffloadHost'
$$;

SELECT unnest(ARRAY[same_as_stock(query, node => 'OffloadHost'), cmp_ok(values_on_host(query), '<=', most::bigint, query)])
FROM (VALUES ('YYYY-MM-DD', 24), ('FMMonth YYYY', 24), ('IYYY-IW Dy', 24), ('DD HH24', 600), ('HH12:MI am', 20000), ('DD TZ', 20000)) formats (format, most),
     format('SELECT to_char(moment, %L), count(*) FROM sales GROUP BY 1', format) query;

SELECT same_as_stock(query, node => 'OffloadHost') FROM unnest(ARRAY[
    $$SELECT concat(a.name, '/', b.shop), count(*) FROM sales a JOIN sales b ON a.id = b.id + 1 GROUP BY 1$$,
    $$SELECT concat(b.shop, '!'), count(*) FROM sales a LEFT JOIN sales b ON a.id = b.id * 2 GROUP BY 1$$,
    $$SELECT size::text, max(age(day, date '2020-01-31')) FROM sales GROUP BY 1$$,
    $$SELECT count(*) FROM sales WHERE shop > 1 AND (day::text)::date < '2021-03-09' AND 1 / shop = 0$$,
    $$SELECT shop FROM sales GROUP BY 1 HAVING to_char(count(*), '9999') LIKE '%8' UNION ALL SELECT 1 FROM sales WHERE id = 1 ORDER BY 1 LIMIT 9$$,
    $$SELECT count(*) FROM sales a JOIN odd b ON to_char(a.shop, 'FM9') = (b.id % 999)::text$$,
    $$SELECT id, rank() OVER (PARTITION BY to_char(day, 'Day') ORDER BY id) FROM sales$$]) query;
-- The host may meet a value that stock never gives the function.
SELECT same_as_stock($$SELECT count(CASE WHEN shop > 0 THEN concat('2021-01-', shop)::date END) FROM sales$$, fallback => 'fails');
SELECT same_as_stock($$SELECT count(concat('2021-01-', shop)::date) FROM sales WHERE shop IS NOT NULL$$, error => '22008');

SELECT same_as_stock(format('SELECT %s, count(*), sum(id) FROM odd GROUP BY 1', key), node => 'OffloadAgg')
FROM unnest(ARRAY['address', 'span', 'tags', 'object', 'bytes']) key;
SELECT same_as_stock(query, node => 'OffloadAgg') FROM unnest(ARRAY[
    'SELECT count(*), sum(id) FROM odd GROUP BY amounts',
    'SELECT address, count(DISTINCT bytes), count(DISTINCT span), count(*) FROM odd GROUP BY 1',
    'SELECT count(*) FROM odd a JOIN odd b USING (address) WHERE b.id < 500',
    $$SELECT tags, count(*) FROM odd WHERE tags && '{a}' AND address << '10.0.0.0/17' GROUP BY ROLLUP (1)$$]) query;
SELECT same_as_stock('SELECT id, rank() OVER (PARTITION BY amounts ORDER BY address DESC, span) FROM odd', node => 'OffloadWindow');

SELECT same_as_stock(query, node => 'OffloadHost') FROM unnest(ARRAY[
    'SELECT tag, count(*) FROM odd, unnest(tags) tag GROUP BY 1',
    $$SELECT n, sum(id) FROM odd, unnest(tags) WITH ORDINALITY element (tag, n) WHERE tag <> 'b' AND n < id GROUP BY 1$$,
    'SELECT amount::text, count(*) FROM (SELECT unnest(tags) AS amount FROM odd WHERE id > 9) elements GROUP BY 1']) query;
SELECT same_as_stock($$SELECT id, string_agg(tag, '') FROM odd, unnest(tags) tag WHERE id > 8990 GROUP BY 1$$, node => 'OffloadScan');
