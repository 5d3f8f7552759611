CALL create_sales();
DELETE FROM sales WHERE id > 9000;
CREATE COLLATION english (locale = 'en_US.UTF-8');
VACUUM FREEZE ANALYZE sales, sales;

SELECT same_as_stock(format('SELECT %s, count(*) FROM sales WHERE id > %s %s', list, first, grouping),
                     node => CASE WHEN list ~ 'WITHIN|\]$' THEN 'OffloadWindow' ELSE 'OffloadHost' END)
FROM unnest(ARRAY[
    'percentile_cont(0.95) WITHIN GROUP (ORDER BY i), percentile_cont(0) WITHIN GROUP (ORDER BY i), percentile_cont(0.5) WITHIN GROUP (ORDER BY price DESC)',
    'percentile_cont(ARRAY[0.1, 1, 0.333]) WITHIN GROUP (ORDER BY f) FILTER (WHERE paid), percentile_cont(0.71) WITHIN GROUP (ORDER BY nullif(odd, 0))',
    'percentile_disc(0.5) WITHIN GROUP (ORDER BY name COLLATE english), percentile_disc(ARRAY[0, 0.25, 1]) WITHIN GROUP (ORDER BY moment DESC)',
    'mode() WITHIN GROUP (ORDER BY i % 50), mode() WITHIN GROUP (ORDER BY name DESC), mode() WITHIN GROUP (ORDER BY size), count(DISTINCT day)',
    '(array_agg(name ORDER BY moment DESC))[1], (array_agg(i ORDER BY b, id) FILTER (WHERE paid))[300]',
    $$string_agg(DISTINCT name, ',' ORDER BY name DESC), array_agg(DISTINCT size), sum(price)$$,
    $$string_agg(name, code ORDER BY day, name COLLATE english, code), array_agg(shop ORDER BY shop NULLS FIRST) FILTER (WHERE id < 50)$$,
    'json_agg(day ORDER BY day DESC)::text, jsonb_agg(DISTINCT price), jsonb_object_agg(id % 5, name ORDER BY id)']) list,
     unnest(ARRAY['', 'GROUP BY shop, batch']) grouping, unnest(ARRAY[0, 8998, 9000]) first;

SELECT same_as_stock('SELECT percentile_cont(1.5) WITHIN GROUP (ORDER BY i) FROM sales WHERE id > 0', error => '22003');
SELECT same_as_stock('SELECT jsonb_object_agg(name, id ORDER BY id) FROM sales', error => '22023');
-- PostgreSQL's interpolation does not check for overflow.
SELECT same_as_stock('SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY (id * 2 - 3) * 1e308::float8) FROM sales WHERE id < 3', fallback => 'fails');
