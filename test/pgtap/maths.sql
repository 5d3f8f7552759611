-- Mathematical functions. A device's result may differ from the host's in its last bits, so a close
-- comparison must be left to the host, and a clear one must not.

CREATE FUNCTION test_thresholds(expression text, low float8, high float8) RETURNS SETOF text
LANGUAGE plpgsql AS $$
DECLARE
    query text := format('SELECT x, threshold FROM thresholds WHERE near = $1 AND %s < threshold', expression);
BEGIN
    EXECUTE format($sql$
        CREATE TABLE thresholds AS
        SELECT x, y, (abs(ulps) <= 1)::int AS near, result + ulps * 2 ^ (floor(ln(abs(result)) / ln(2)) - 52) AS threshold
        FROM generate_series(1, 300) g,
             LATERAL (SELECT $1 + ($2 - $1) * abs(sin(g)) AS x, 3 * cos(g) AS y) operands,
             LATERAL (SELECT %s AS result) stock,
             unnest('{-1e10,-1,0,1,1e10}'::float8[]) ulps$sql$, expression)
    USING low, high;
    RETURN NEXT same_as_stock(replace(query, '$1', '1'), description => expression || ' one ULP from a threshold');
    RETURN NEXT same_as_stock(replace(query, '$1', '0'), max_rechecked => 0,
                              description => expression || ' far from a threshold');
    DROP TABLE thresholds;
END
$$;

SELECT test_thresholds('sqrt(x)', 0, 1e6);
SELECT test_thresholds('cbrt(x)', -1e6, 1e6);
SELECT test_thresholds('x ^ 2', -1000, 1000);
SELECT test_thresholds('x ^ y', 0.1, 1000);
SELECT test_thresholds('exp(x)', -50, 50);
SELECT test_thresholds('exp(x)', -640, 690);
SELECT test_thresholds('ln(x)', 0, 1e6);
SELECT test_thresholds('ln(x)', 0.6, 1.5);
SELECT test_thresholds('log(x)', 0, 1e6);
SELECT test_thresholds('sin(x)', -10, 10);
SELECT test_thresholds('cos(x)', -10, 10);
SELECT test_thresholds('tan(x)', -1.5, 1.5);
SELECT test_thresholds('asin(x)', -0.99, 0.99);
SELECT test_thresholds('acos(x)', -0.99, 0.99);
SELECT test_thresholds('atan(x)', -100, 100);
SELECT test_thresholds('atan2(y, x)', -5, 5);
SELECT test_thresholds('cot(x)', 0.1, 1.5);
SELECT test_thresholds('sind(x) + cosd(x) + tand(x) + cotd(x)', 1, 89);
SELECT test_thresholds('asind(x) + 2 * acosd(x) + atand(x) + atan2d(x, y)', 0.01, 0.99);
SELECT test_thresholds('sinh(x) + cosh(x) + tanh(x)', 0, 5);
SELECT test_thresholds('asinh(x) + acosh(x + 1) + atanh(x)', 0.01, 0.99);
SELECT test_thresholds('radians(x) + degrees(y)', 200, 360);
-- Error grows through an expression: here by a large argument, there by cancellation.
SELECT test_thresholds('sin(exp(x)) + 2', 5, 8);
SELECT test_thresholds('exp(x) - 1', 0.001, 0.002);

CREATE TABLE domains (x float8, y float8, expression text, error text);
INSERT INTO domains VALUES
    ('-0', NULL, 'sqrt(x)', NULL),             (-5e-324, NULL, 'sqrt(x)', '2201F'),
    ('NaN', NULL, 'sqrt(x)', NULL),            ('-Infinity', NULL, 'sqrt(x)', '2201F'),
    (5e-324, NULL, 'ln(x)', NULL),             (0, NULL, 'ln(x)', '2201E'),
    ('Infinity', NULL, 'ln(x)', NULL),         (-1, NULL, 'ln(x)', '2201E'),
    (1000, NULL, 'log(x)', NULL),              (0, NULL, 'log(x)', '2201E'),
    (709.78, NULL, 'exp(x)', NULL),            (709.79, NULL, 'exp(x)', '22003'),
    (-745, NULL, 'exp(x)', NULL),              (-746, NULL, 'exp(x)', '22003'),
    (-2, 3, 'x ^ y', NULL),                    (-2, 0.5, 'x ^ y', '2201F'),
    (0, 0, 'x ^ y', NULL),                     (0, -1, 'x ^ y', '2201F'),
    (10, 308, 'x ^ y', NULL),                  (10, 309, 'x ^ y', '22003'),
    (10, -323, 'x ^ y', NULL),                 (10, -324, 'x ^ y', '22003'),
    ('NaN', 0, 'x ^ y', NULL),                 (1, 'NaN', 'x ^ y', NULL),
    (1e154, NULL, 'x ^ 2', NULL),              (1e155, NULL, 'x ^ 2', '22003'),
    (1e-161, NULL, 'x ^ 2', NULL),             (1e-162, NULL, 'x ^ 2', '22003'),
    (1e300, NULL, 'sin(x)', NULL),             ('Infinity', NULL, 'sin(x)', '22003'),
    ('NaN', NULL, 'cos(x)', NULL),             ('-Infinity', NULL, 'cos(x)', '22003'),
    (pi() / 2, NULL, 'tan(x)', NULL),          ('Infinity', NULL, 'tan(x)', '22003'),
    (1, NULL, 'asin(x)', NULL),                (1.0000000000000002, NULL, 'asin(x)', '22003'),
    (-1, NULL, 'acos(x)', NULL),               (-1.0000000000000002, NULL, 'acos(x)', '22003'),
    (3e306, NULL, 'degrees(x)', NULL),         (4e306, NULL, 'degrees(x)', '22003'),
    (1e-321, NULL, 'radians(x)', NULL),        (5e-324, NULL, 'radians(x)', '22003'),
    (-1, '-0', 'atan2(y, x)', NULL),           ('Infinity', NULL, 'atan(x)', NULL);
SELECT same_values('domains');

CREATE TABLE rarer_domains (LIKE domains);
INSERT INTO rarer_domains VALUES
    (0, NULL, 'cot(x)', NULL),                 ('Infinity', NULL, 'cot(x)', '22003'),
    (90, NULL, 'tand(x)', NULL),               ('Infinity', NULL, 'tand(x)', '22003'),
    (30, NULL, 'sind(x)', NULL),               (180, NULL, 'sind(x)', NULL),
    (0.5, NULL, 'asind(x)', NULL),             (1.0000000000000002, NULL, 'asind(x)', '22003'),
    (1, NULL, 'acosh(x)', NULL),               (0.9999999999999999, NULL, 'acosh(x)', '22003'),
    (1, NULL, 'atanh(x)', NULL),               (1.0000000000000002, NULL, 'atanh(x)', '22003'),
    (711, NULL, 'sinh(x)', NULL),              (-27, NULL, 'cbrt(x)', NULL);
SELECT same_values('rarer_domains');

CREATE TABLE rounding AS
SELECT x, expression, NULL::text AS error
FROM unnest('{-2.5,-0.5,0.49999999999999994,1.5,4503599627370497}'::float8[]) x,
     unnest('{floor(x),ceil(x),round(x),trunc(x),sign(x)}'::text[]) expression;
SELECT same_values('rounding', max_rechecked => 0);

-- Equality with the host's own result is the closest comparison of all, and an inexact value that is
-- rounded or meets a domain's edge can change by far more than its error.
CREATE TABLE powers AS SELECT g::float8 AS x, ln(g::float8) AS logarithm FROM generate_series(1, 1000) g;
SELECT same_as_stock('SELECT x FROM powers WHERE exp(logarithm) = x');
SELECT same_as_stock('SELECT x FROM powers WHERE floor(exp(logarithm)) < x');
SELECT same_as_stock('SELECT x FROM powers WHERE sqrt(exp(logarithm) - x) >= 0', error => '2201F');
