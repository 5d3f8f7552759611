CALL create_sales();
ALTER TABLE sales ADD span interval, ADD doc jsonb, ADD word text;
UPDATE sales SET
    span = CASE WHEN id % 9 > 0 THEN make_interval(0, id % 5 - 2, 0, id % 43 - 21, secs => i / 9973.0) END,
    doc = ('{"k": ' || ('{1.50,-7,"\"1.50\"","\"a\\\"é\"","\"\"",true,null,"\"null\"","[1, {\"a\": 2.0}]"}'::text[])[1 + id % 10] || '}')::jsonb,
    word = ('{Ärger,ÄRGER,ärger,plain,ПрИвЕт-мир,ȺⱥȺⱥȺ,x𐐀𐐨𐐀y,NULL}'::text[])[1 + id % 8];
VACUUM FULL sales;
VACUUM FREEZE ANALYZE sales, sales;

-- Floats. Stock's own last digits depend on the order of rows.
CREATE FUNCTION rounded(calls text, input text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(format('to_char(%s(%s), ''9.99999999EEEE'')', call, input), ', ')
    FROM string_to_table(calls, ' ') call
$$;
SELECT aggregated(format('SELECT %s FROM sales WHERE id > %s %s', list, first, grouping))
FROM (VALUES (rounded('avg var_samp var_pop stddev stddev_pop', 'f * i') || ', ' || rounded('variance avg', 'r'), ''),
             (rounded('corr covar_pop covar_samp regr_avgx regr_avgy regr_count regr_intercept regr_r2 '
                      'regr_slope regr_sxx regr_sxy regr_syy', 'b, i / 7::float8'), 'GROUP BY shop'),
             ('regr_count(i, b) FILTER (WHERE paid), round(corr(id, f) FILTER (WHERE paid) * 1e9)', '')
     ) cases (list, grouping), unnest(ARRAY[0, 69998, 69999, 70000]) first;

-- Each kind of input has whole multiples of a power of two, whose moments numeric computes exactly.
CREATE TABLE samples AS
SELECT kind, n, n * 2::float8 ^ exponent AS x, exponent
FROM generate_series(1, 20000) g, LATERAL (VALUES
    ('noise on 1e9', 1e9::int8 * 8388608 + hashint4(g) / 65536, -23),
    ('epoch seconds', 1700000000::int8 * 1048576 + g * 1021, -20),
    ('both signs', hashint8extended(g, 0) / 2048, -40),
    ('all magnitudes', abs(hashint8extended(g, 0) / 2048) >> g % 53, -52),
    ('tiny', 4e15::int8 + hashint4(g), -450),
    ('huge', 4e15::int8 + hashint4(g), 400)) kinds (kind, n, exponent);
VACUUM FREEZE ANALYZE samples, samples;
CREATE VIEW moments AS SELECT kind, var_pop(x) AS variance, covar_pop(x, -x) AS covariance FROM samples GROUP BY 1;
CREATE VIEW sums AS SELECT kind, sum(x), avg(x) FROM samples GROUP BY 1;
CREATE TABLE exact AS
SELECT kind, var_pop(n::numeric(40,20))::float8 * 4::float8 ^ exponent AS variance,
       sum(n)::float8 * 2::float8 ^ exponent AS sum, sum(abs(x)) AS magnitude
FROM samples GROUP BY kind, exponent;
-- The host takes the tiny and the huge values, and finishes each group for the join.
SELECT aggregated('SELECT kind, abs(m.variance / e.variance - 1) < 1e-4 FROM moments m JOIN exact e USING (kind)', 2 * 20000 + 6);
SELECT ok(is_offloaded('TABLE moments') AND is_offloaded('TABLE sums'), 'the measured queries are offloaded');
SET pg_offload.enabled = on;
CREATE TABLE offloaded AS SELECT * FROM moments JOIN sums USING (kind);
RESET pg_offload.enabled;
SELECT cmp_ok(greatest(abs(o.variance / e.variance - 1), abs(o.covariance / e.variance + 1)), '<', 1e-15::float8, 'variance of ' || kind)
FROM offloaded o JOIN exact e USING (kind);
SELECT cmp_ok(greatest(abs(o.sum - e.sum), abs(o.avg * 20000 - e.sum)) / magnitude, '<', 20000 * 2::float8 ^ -53, 'sum of ' || kind)
FROM offloaded o JOIN exact e USING (kind);

-- A constant has no variance, and so no correlation or slope.
SELECT aggregated(format('SELECT var_pop(%1$s), corr(id, %1$s), regr_slope(id, %1$s) FROM sales',
                         format('(f * 0 + %L)', constant)))
FROM unnest('{0,1000000000.5,-3}'::float8[]) constant;
SET pg_offload.enabled = on;
SELECT is(var_pop(f * 0 + 0.1), 0::float8, 'a constant whose sum is inexact') FROM sales;
RESET pg_offload.enabled;

SELECT aggregated('SELECT shop, stddev(odd), corr(odd, f) FROM sales WHERE odd <> 0 GROUP BY odd, shop', 30000);
SELECT aggregated('SELECT f, sum(f * -0.0::float8), avg(f * -0.0::float8), sum(0 * i::real) FROM sales GROUP BY f');
SELECT aggregated('SELECT var_pop(s * 5e-324::float8), avg(s * 5e-324::float8) * 1e300 FROM sales WHERE s = 3', 1);
SELECT same_as_stock('SELECT variance(f * 1e200) FROM sales', node => 'OffloadAgg', error => '22003');
SELECT same_as_stock('SELECT regr_count(nullif(f, f), 600 / s) FROM sales', node => 'OffloadAgg', error => '22012');
SET pg_offload.float_aggregates = off;
SELECT left_to_host(format('SELECT %s FROM sales WHERE id > 69990', call), 'float_aggregates')
FROM unnest(ARRAY['stddev(r)', 'corr(f, r)']) call;
RESET pg_offload.float_aggregates;

-- Exact aggregates. The labels' order is not that of their OIDs.
ALTER TYPE size ADD VALUE 'tiny' BEFORE 'small';
UPDATE sales SET size = 'tiny' WHERE id = 7;
VACUUM FREEZE sales, sales;
SELECT aggregated(format('SELECT %s FROM sales WHERE id > %s %s', list, first, grouping))
FROM (VALUES ('variance(loose), stddev_pop(b * loose), var_pop(b), var_samp(i)', 'GROUP BY shop'),
             ('trim_scale(min(loose)), trim_scale(max(loose)), min(b * loose), max(b * loose)', ''),
             ('min(size), max(size), max(size) FILTER (WHERE NOT paid)', 'GROUP BY shop'),
             ('min(span), max(span), sum(span), avg(span), max(moment - day), avg(moment - day)', 'GROUP BY shop')
     ) cases (list, grouping), unnest(ARRAY[0, 69999, 70000]) first;
SELECT same_as_stock('SELECT sum(interval ''100000 years'' * r) FROM sales', node => 'OffloadAgg', error => '22008');

-- Keys.
SELECT aggregated('SELECT span, count(*) FROM sales WHERE id < 3000 GROUP BY 1');
SELECT aggregated($$SELECT count(*) FROM sales GROUP BY CASE WHEN paid THEN interval '1 day' ELSE '24 hours' END$$);
SELECT aggregated('SELECT lower(word), upper(word), count(*) FROM sales GROUP BY 1, 2');
-- Three documents in ten have a fraction that ends in a zero.
SELECT aggregated($$SELECT DISTINCT doc, doc -> 'k' FROM sales$$, max_rechecked => 21000);
SELECT aggregated($$SELECT floor(extract(epoch FROM moment) / 300) * 300, floor(id / 5000.0) * 5000.0,
                           floor(price / 5000.0) * 5000.0, floor(f / 5000.0) * 5000.0,
                           date_trunc('week', moment AT TIME ZONE 'Europe/Berlin')::date, count(*)
                    FROM sales GROUP BY 1, 2, 3, 4, 5$$);
-- Lower case takes more bytes here, and no longer fits.
INSERT INTO sales (word) VALUES (repeat('Ⱥ', 11));
SELECT aggregated('SELECT lower(word), upper(word), count(*) FROM sales GROUP BY 1, 2', 1);
