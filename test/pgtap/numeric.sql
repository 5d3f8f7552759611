-- numeric: columns with few declared digits (decimals), and those without (wide values).

-- On each row of `operands` the device computes each expression as stock does, scale included.
-- Equality ignores the scale, but a quotient keeps its dividend's: with 20 zeros appended by a
-- product, thirds agree only if the scales do. That overflows for long results, hence `scales`.
CREATE FUNCTION same_results(operands text, expressions text[], max_rechecked bigint DEFAULT 0,
                             scales boolean DEFAULT false) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    results text;
    agreement text;
    outcome text;
BEGIN
    SELECT string_agg(format('%s AS result_%s', checked, n), ', ' ORDER BY n),
           string_agg(format('(%s) = result_%s', checked, n), ' AND ' ORDER BY n)
    INTO results, agreement
    FROM unnest(expressions) WITH ORDINALITY listed (expression, n),
         format(CASE WHEN scales THEN '((%s) * 0 + 1.00000000000000000000) * ((%1$s) * 0 + 1) / 3'
                     ELSE '%s' END, expression) checked;
    EXECUTE format('CREATE TABLE solved AS SELECT *, %s FROM %s', results, operands);
    outcome := same_as_stock(format('SELECT * FROM solved WHERE %s', agreement), max_rechecked => max_rechecked,
                             description => format('%s: %s', operands, array_to_string(expressions, ', ')));
    DROP TABLE solved;
    RETURN outcome;
END
$$;

-- Up to `digits` digits, of which up to `places` follow the point. Runs of zeros and nines make
-- carries, ties and short stored forms.
CREATE FUNCTION random_numeric(digits int, places int) RETURNS numeric
LANGUAGE sql AS $$
    SELECT format('%s%se-%s', CASE WHEN random() < 0.4 THEN '-' END,
                  string_agg(substr(alphabet, 1 + floor(random() * length(alphabet))::int, 1), ''),
                  floor(random() * (places + 1)))::numeric
    FROM (SELECT ('{0123456789,0123456789,0001,9990,05}'::text[])[1 + floor(random() * 5)] AS alphabet,
                 1 + floor(random() * digits)::int AS size OFFSET 0) shape,
         generate_series(1, size)
$$;
DO $$ BEGIN PERFORM setseed(0.25); END $$;

CREATE TABLE decimals (a numeric(9,2), b numeric(7,4), c numeric(18,12), hundreds numeric(5,-2), i int, s int2);
INSERT INTO decimals
SELECT random_numeric(7, 4), coalesce(nullif(round(random_numeric(3, 4), 4), 0), 1), random_numeric(6, 0) / 7001,
       random_numeric(6, 0), random_numeric(8, 0), random_numeric(4, 0)
FROM generate_series(1, 3000);
INSERT INTO decimals DEFAULT VALUES;

SELECT same_results('decimals', ARRAY['a + b', 'i - a', 'a * (1 - b) * 2', 'a % b', 'mod(i, b)', '-a', '+a', 'abs(a)',
                                      '@ b', 'sign(a)', 'hundreds + s', 'c + i', 'c * a', 'i::int8 * 0.5']);
SELECT same_results('decimals', ARRAY['round(a)', 'round(b, 3)', 'round(a, 5)', 'round(a, -2)', 'round(a, 12)',
                                      'trunc(a)', 'trunc(c, 7)', 'trunc(a, -1)', 'floor(a)', 'ceil(b)', 'ceiling(c)',
                                      'a::numeric(8,1)', 'i::numeric(12,2)', 'a::numeric(6,-3)', 'a::numeric(30,10)',
                                      'b::int2', 'a::int4', 'c::int8', 'a::float8', 'b::float4']);
SELECT same_results('decimals', ARRAY['a - b', 'a * b', 'a % b', 'round(a, 3)', 'round(a, -1)'], scales => true);
SELECT same_results('decimals', ARRAY['a / b', 'i / 5000.0', 'div(a, b)']);
-- Each branch keeps its own scale.
SELECT same_results('decimals', ARRAY['CASE WHEN i > 0 THEN a * b ELSE 0 END', 'greatest(a, b)',
                                      'coalesce(CASE WHEN i > 0 THEN a END, CASE WHEN s > 0 THEN NULL ELSE b END)'],
                    scales => true);
SELECT same_comparisons('decimals', '{a b, c i}');

-- Every scale is read from the heap, whatever the number of stored digits.
SELECT format('CREATE TABLE scale_%s (n numeric(18,%1$s), digits int8)', places),
       format('INSERT INTO scale_%s SELECT digits * 1e-%1$s, digits FROM (SELECT random_numeric(18, 0) AS digits '
              'FROM generate_series(1, 1500)) drawn UNION ALL VALUES (NULL::numeric, 0)', places)
FROM generate_series(0, 18) places \gexec
SELECT same_as_stock(format('SELECT * FROM scale_%s WHERE n - digits * 1e-%1$s = 0', places), max_rechecked => 0)
FROM generate_series(0, 18) places;

-- A comparison with an argument is exact whatever the argument's scale or size.
CREATE TABLE limits (d numeric(18,2), l int8);
INSERT INTO limits VALUES (-9999999999999999.99, -9223372036854775808), (-0.01, -1), (0, 0), (0.01, 1), (1.5, 2),
                          (10000, 10000), (9999999999999999.99, 9223372036854775807), (NULL, NULL);
SELECT same_as_stock(format('SELECT * FROM limits WHERE %s %s %L::numeric', operand, operator, bound), max_rechecked => 0)
FROM unnest('{d,l}'::text[]) operand, unnest('{<,=,>}'::text[]) operator,
     unnest('{0,0.01,0.010000000000000000000000000000000000000000001,-0.005,1e-100,-1e-100,1.50000,10000,
              9999999999999999.99,9223372036854775807,9223372036854775807.5,-9223372036854775808,
              -9223372036854775808.5,1e38,1e300,-1e300,NaN,Infinity,-Infinity}'::text[]) bound;
SELECT same_as_stock('SELECT * FROM limits WHERE 1.5 >= d AND l <> 1.0', max_rechecked => 0);
CREATE TABLE limit_pairs AS SELECT * FROM limits, limits other (d2, l2);
SELECT same_comparisons('limit_pairs', '{d l2}');
-- Each overflows a decimal on the two outer rows.
SELECT same_results('limits', ARRAY['d * 100', 'd + 0.0001', 'l + l::numeric', '-l::numeric', 'round(l, -1)',
                                    'd::float8'], max_rechecked => 2);

SET plan_cache_mode = force_generic_plan;
PREPARE scaled (numeric, numeric) AS SELECT * FROM decimals WHERE a < $1 AND b * $2 > 1;
SELECT same_as_stock('EXECUTE scaled(100.005, 0.3333)', max_rechecked => 0);
SELECT same_as_stock('EXECUTE scaled(''NaN'', -1e20)', max_rechecked => 0);
SELECT same_as_stock('EXECUTE scaled(100, NULL)', max_rechecked => 0);
SELECT same_as_stock('EXECUTE scaled(100, ''Infinity'')');
RESET plan_cache_mode;

CREATE TABLE wide AS
SELECT random_numeric(18, 8) AS a, coalesce(nullif(random_numeric(18, 8), 0), 3) AS b, g % 16 - 5 AS places,
       random_numeric(14, 12) AS small
FROM generate_series(1, 5000) g;
INSERT INTO wide DEFAULT VALUES;
SELECT same_results('wide', ARRAY['a + b', 'a - b', 'a * b', '-a', 'abs(a)', 'sign(a)', 'a % b', 'div(a, b)']);
SELECT same_results('wide', ARRAY['round(a, places)', 'trunc(a, places)', 'round(small, 2)', 'floor(a)', 'ceil(a)',
                                  'a::numeric(25,5)', 'small::numeric(17,3)', 'a::int8']);
SELECT same_results('wide', ARRAY['a - b', 'a % b', 'round(a, places)'], scales => true);
SELECT same_comparisons('wide', '{a b}');

-- Quotients, and casts of numbers that are too long for a double to hold exactly.
CREATE TABLE quotients AS
SELECT a, b FROM (SELECT random_numeric(34, 20) AS a, random_numeric(34, 20) AS b FROM generate_series(1, 10000)
                  UNION ALL SELECT a, b FROM wide
                  UNION ALL SELECT a, b FROM unnest('{0,0.00,1,9999,10000,0.9999,0.0001,0.00009,5000.0}'::numeric[]) a,
                                             unnest('{1,-3,7,9999,10000,0.9999,0.0001,0.00009,5000.0}'::numeric[]) b
                  UNION ALL VALUES (9007199254740993, 1), (9007199254740993.000001, 1), (9007199254740995, 1),
                                   (0.5000000000000000555, 1), (0.5000000000000000556, 1)) pairs
WHERE CASE WHEN b <> 0 THEN length(abs(a / b)::text) <= 36 END;
SELECT same_results('quotients', ARRAY['a / b', 'a::float8', '(a / b)::float8']);
SELECT same_results('quotients', ARRAY['a::float4'], max_rechecked => 50);
SELECT same_comparisons('quotients', '{a b}');

-- PostgreSQL rounds a quotient twice, which shows on either side of a dividend of 1e16.
CREATE TABLE buckets AS
SELECT a, b FROM wide WHERE abs(a / b) BETWEEN 1e-12 AND 1e14
UNION ALL SELECT sign * (b * halves / 2 + step)::int8, b
          FROM unnest('{2,1000,9999999999999998,10000000000000002,90000000000000002,900000000000000002}'::numeric[]) b,
               generate_series(1, 4) halves, generate_series(-1, 1) step, unnest('{-1,1}'::int[]) sign;
SELECT same_results('buckets', ARRAY['floor(a / b)', 'ceil(a / b)', 'round(a / b)', 'trunc(a / b, 2)', 'round(a / b, -1)']);
CREATE TABLE epochs AS SELECT (1700000000 + g * 99.999999)::numeric(16,6) AS epoch FROM generate_series(0, 999) g;
SELECT same_results('epochs', ARRAY['floor(epoch / 300) * 300', 'epoch * 1000000', 'epoch::float8']);

-- Floats go through 15 or 6 digits. Fractions of a power of two make exact ties.
CREATE TABLE floats AS
SELECT x, x::float4 AS r FROM (
    SELECT (1 + random()) * 10 ^ (g % 42 - 8) * (g % 3 - 1) FROM generate_series(1, 3000) g
    UNION ALL SELECT floor(random() * 10 ^ (g % 16)) + (g % 64) / 64::float8 FROM generate_series(1, 3000) g
    UNION ALL SELECT random_numeric(16, 7)::float8 FROM generate_series(1, 3000)
    UNION ALL SELECT 10::float8 ^ e * (1 + ulps * 2::float8 ^ -53) FROM generate_series(-7, 33) e, generate_series(-8, 8) ulps
    UNION ALL VALUES ('-0'::float8), (NULL)) numbers (x);
SELECT same_results('floats', ARRAY['x::numeric']);
SELECT same_results('floats WHERE abs(r) < 1e27', ARRAY['r::numeric']);
SELECT same_results('floats WHERE abs(x) BETWEEN 1 AND 1e27', ARRAY['x::numeric', 'r::numeric'], scales => true);

-- An inexact float can be rounded or compared, and nothing else.
CREATE TABLE angles AS SELECT g / 7::float8 AS x FROM generate_series(1, 1000) g;
SELECT same_results('angles', ARRAY['round(abs(sin(x)::numeric), 3)', 'sin(x)::numeric(9,8)',
                                    'trunc(sin(x)::numeric, 6)', 'sin(x)::numeric > 0.5']);
SELECT stays_on_host('SELECT x FROM angles WHERE sin(x)::numeric * 3 > 1', 'sin');

-- What the device cannot hold is rechecked, whichever way it is stored.
CREATE TABLE extremes (w numeric, d numeric(30,2), x float8);
INSERT INTO extremes VALUES
    (1e36, 92233720368547758.07, 1e35),           (2e36, 92233720368547758.08, 1e37),
    (-1e36, -92233720368547758.05, 1e-8),         (-2e36, -92233720368547758.09, 9e-9),
    (1e-37, 0, 1),                                (1e-38, 'NaN', 'NaN'),
    ('Infinity', 1, 'Infinity'),                  ('-Infinity', 1, '-Infinity'),
    ('NaN', 1, 5e-324),                           (repeat('12', 9000)::numeric, 1, 1e308),
    (round(1, 100), 1, 0);
SELECT same_as_stock('SELECT * FROM extremes WHERE w > 0', max_rechecked => 8);
SELECT same_as_stock('SELECT * FROM extremes WHERE d > 0', max_rechecked => 3);
SELECT same_as_stock('SELECT * FROM extremes WHERE x::numeric > 0', max_rechecked => 7);
ALTER TABLE extremes ADD added numeric(6,3) DEFAULT -12.5, ADD plain numeric(6,3), ALTER plain SET STORAGE PLAIN;
INSERT INTO extremes (added, plain) VALUES (1.001, 1.001), (1.001, 1.002);
SELECT same_as_stock('SELECT * FROM extremes WHERE added = -12.5 OR added = plain', max_rechecked => 0);

CREATE TABLE edges (a numeric, b numeric, d numeric(12,2), expression text, error text);
INSERT INTO edges VALUES
    (1, 0.01, NULL, 'a / b', NULL),               (1, 0.00, NULL, 'a / b', '22012'),
    (NULL, 0, NULL, 'a / b', NULL),               ('NaN', 0, NULL, 'a / b', NULL),
    (1e35, 0.001, NULL, 'a / b', NULL),           (1e-30, 3, NULL, 'a / b', NULL),
    (1, 0.01, NULL, 'floor(a / b)', NULL),        (1, 0, NULL, 'floor(a / b)', '22012'),
    (1, 0.01, NULL, 'a % b', NULL),               (1, 0, NULL, 'a % b', '22012'),
    (1e35, 1e-30, NULL, 'a % b', NULL),           (1e-30, 1e35, NULL, 'a % b', NULL),
    (NULL, NULL, 0.01, '1 % d', NULL),            (NULL, NULL, 0, '1 % d', '22012'),
    (1e20, 1e20, NULL, 'a * b', NULL),            (1e70000, 1e70000, NULL, 'a * b', '22003'),
    (1e35, 1e-5, NULL, 'a + b', NULL),            (1e-20, 1e-20, NULL, 'a * b', NULL),
    (NULL, NULL, 32767.49, 'd::int2', NULL),      (NULL, NULL, 32767.5, 'd::int2', '22003'),
    (NULL, NULL, -2147483648.49, 'd::int4', NULL), (NULL, NULL, -2147483648.5, 'd::int4', '22003'),
    (NULL, NULL, 1, 'd::int8', NULL),             (NULL, NULL, 'NaN', 'd::int8', '0A000'),
    (9223372036854775807.4, NULL, NULL, 'a::int8', NULL), (9223372036854775807.5, NULL, NULL, 'a::int8', '22003'),
    (NULL, NULL, -99.94, 'd::numeric(3,1)', NULL), (NULL, NULL, -99.95, 'd::numeric(3,1)', '22003'),
    (99999999999999999999.4, NULL, NULL, 'a::numeric(20)', NULL),
    (99999999999999999999.5, NULL, NULL, 'a::numeric(20)', '22003'),
    (1e38, NULL, NULL, 'a::float4', NULL),        (1e39, NULL, NULL, 'a::float4', '22003'),
    (16777217.0000000001, NULL, NULL, 'a::float4', NULL);
SELECT same_values('edges');
