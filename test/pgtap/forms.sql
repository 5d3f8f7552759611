-- CASE, COALESCE and their kin: their values, and which operands they evaluate.

CREATE TABLE operands AS
SELECT *, nullif(a, 2) > 0 AS flag, a::float8 / 2 AS x, (ARRAY['a', 'B', ''])[b + 1] AS s,
       (ARRAY['a', 'c', ''])[c + 1] AS t
FROM unnest('{0,1,2,NULL}'::int[]) a, unnest('{0,1,2,NULL}'::int2[]) b, unnest('{0,1,2,NULL}'::int8[]) c;

SELECT same_results('operands', ARRAY[
    'CASE WHEN a > b THEN a WHEN flag THEN b ELSE c END', 'CASE WHEN a = b THEN c END',
    'CASE a WHEN 1 THEN b WHEN c THEN 7 WHEN NULL THEN 8 ELSE 9 END', 'CASE 1 WHEN a THEN 5 WHEN b THEN 6 END',
    'CASE a WHEN CASE b WHEN 1 THEN 2 ELSE 0 END THEN CASE c WHEN a THEN 3 END WHEN 1 THEN 4 END',
    'CASE flag WHEN true THEN 1 WHEN false THEN 2 ELSE 3 END', 'CASE a WHEN x THEN NULL ELSE 1 END',
    'coalesce(a, b, c)', 'coalesce(a, 5)', 'coalesce(flag, b = 1)', 'nullif(a, b)', 'nullif(a, 1)', 'nullif(1, c)',
    'greatest(a, b, c)', 'least(a, b, c)', 'greatest(1, a, NULL)', 'least(x, b)', 'greatest(flag, b = 1)']);
SELECT same_results('operands', ARRAY[
    'a IS DISTINCT FROM b', 'a IS NOT DISTINCT FROM c', 'a IS DISTINCT FROM 1', '(a, b) IS DISTINCT FROM (b, c)',
    'flag IS TRUE', 'flag IS NOT TRUE', 'flag IS FALSE', 'flag IS NOT FALSE', 'flag IS UNKNOWN', 'flag IS NOT UNKNOWN',
    '(a, b) < (b, c)', '(a, b, c) <= (1, 1, 1)', '(a, x) > (c, 0.5)', '(a, b, c) >= (c, NULL, a)',
    '(a, b) = (b, c)', '(a, b) <> (1, c)', '(a, b) IS NULL', 'a BETWEEN SYMMETRIC b AND c']);
SELECT same_results('operands', ARRAY[
    $$CASE s WHEN 'a' THEN t WHEN t THEN 'same' END$$, $$coalesce(s, t, 'none')$$, 'nullif(s, t)',
    'greatest(s COLLATE "C", t)', 's IS DISTINCT FROM t', $$(s COLLATE "C", a) > ('B', 1)$$]);

-- Of equal values the first is kept, which shows in the sign of a zero. NaN is the greatest.
CREATE TABLE floats AS SELECT * FROM unnest('{-0,0,1,NaN,NULL}'::float8[]) x, unnest('{-0,0,1,NaN,NULL}'::float8[]) y;
SELECT same_results('floats', ARRAY['greatest(x, y)', 'least(x, y)', 'nullif(x, y)', 'x IS DISTINCT FROM y']);
SELECT same_as_stock('SELECT * FROM floats WHERE atan2(greatest(x, y), -1) < 0');
SELECT same_as_stock('SELECT * FROM operands WHERE CASE WHEN flag THEN exp(x) ELSE x END > 0.7', max_rechecked => 0);

-- An operand that is not reached raises nothing, and one that is reached raises even if it is not needed.
CREATE TABLE reached (a int, b int, expression text, error text);
INSERT INTO reached VALUES
    (0, 0, 'CASE WHEN a = 0 THEN 1 ELSE 1 / b END', NULL),       (1, 0, 'CASE WHEN a = 0 THEN 1 ELSE 1 / b END', '22012'),
    (0, 0, 'CASE a WHEN 0 THEN 1 WHEN 1 / b THEN 2 END', NULL),  (NULL, 0, 'CASE a WHEN 0 THEN 1 WHEN 1 / b THEN 2 END', '22012'),
    (0, 1, 'CASE 1 / b WHEN a THEN 1 ELSE 1 END', NULL),         (NULL, 0, 'CASE 1 / b WHEN a THEN 1 ELSE 1 END', '22012'),
    (0, 0, 'coalesce(a, 1 / b)', NULL),                          (NULL, 0, 'coalesce(a, 1 / b)', '22012'),
    (NULL, 1, 'nullif(a, 1 / b)', NULL),                         (NULL, 0, 'nullif(a, 1 / b)', '22012'),
    (NULL, 1, 'greatest(a, 1 / b)', NULL),                       (NULL, 0, 'greatest(a, 1 / b)', '22012'),
    (5, 1, 'greatest(a, 1 / b)', NULL),                          (5, 0, 'greatest(a, 1 / b)', '22012'),
    (NULL, 1, 'a IS DISTINCT FROM 1 / b', NULL),                 (NULL, 0, 'a IS DISTINCT FROM 1 / b', '22012'),
    (0, 1, '(1 / b = a) IS UNKNOWN', NULL),                      (NULL, 0, '(1 / b = a) IS UNKNOWN', '22012'),
    (0, 0, '(a, 1 / b) < (1, 1)', NULL),                         (1, 0, '(a, 1 / b) < (1, 1)', '22012'),
    (NULL, 0, '(a, 1 / b) < (1, 1)', NULL),
    (1, 1, 'a = ANY (ARRAY[1, 1 / b])', NULL),                   (1, 0, 'a = ANY (ARRAY[1, 1 / b])', '22012'),
    (0, 1, $$1 / b = ANY ('{}')$$, NULL),                        (0, 0, $$1 / b = ANY ('{}')$$, '22012'),
    (0, 1, '1 / b IN (1, 2, 3, 4, 5)', NULL),                    (0, 0, '1 / b IN (1, 2, 3, 4, 5)', '22012');
SELECT same_values('reached', max_rechecked => 0);

-- IS NULL needs no value, so any type will do.
CREATE TYPE pair AS (a int, b int);
CREATE TABLE others AS SELECT * FROM (VALUES
    ('\x00'::bytea, '{1}'::int[], '(1,1)'::point, 1::oid, ROW(NULL, NULL)::pair),
    (NULL, '{}', NULL, 2, NULL), ('', NULL, NULL, NULL, ROW(1, 2)::pair)) others (bytes, list, place, object, pair);
SELECT same_results('others', ARRAY['bytes IS NULL', 'list IS NOT NULL', 'place IS NULL', 'object IS NULL',
                                    'pair IS DISTINCT FROM NULL']);
SELECT stays_on_host('SELECT bytes FROM others WHERE pair IS NULL', 'pair');

-- Counts outside the width are rechecked.
CREATE TABLE bits AS SELECT *
FROM (VALUES ((-32768)::int2, -2147483648, -9223372036854775800), (-2::int2, -3, -5), (0::int2, 0, 0), (21845::int2, 1431655765, 6148914691236517205),
             (32767::int2, 2147483647, 9223372036854775807), (NULL, NULL, NULL)) numbers (s, i, l),
     unnest('{0,1,15,16,31,NULL}'::int[]) n;
CREATE VIEW bit_expressions AS
SELECT array_agg(format(pattern, operand, type)) AS expressions
FROM (VALUES ('s', 'int2'), ('i', 'int4'), ('l', 'int8')) operands (operand, type),
     unnest(ARRAY['%s & n::%s', '%s | n::%s', '%s # n::%s', '~%s', '%s << n', '%s >> n']) pattern;
SELECT same_results('bits', expressions) FROM bit_expressions;
INSERT INTO bits SELECT -3, -3, -3, unnest('{-1,32,63,64}'::int[]);
SELECT same_results('bits', expressions, max_rechecked => 4) FROM bit_expressions;
