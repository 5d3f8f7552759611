-- real and double precision operators and casts. Each value that must fail stands next to one that
-- must work.

CREATE TABLE doubles (a float8, b float8, expression text, error text);
INSERT INTO doubles VALUES
    (1.7e308, 1e306, 'a + b', NULL),           (1.7e308, 1e307, 'a + b', '22003'),
    (-1.7e308, 1e306, 'a - b', NULL),          (-1.7e308, 1e307, 'a - b', '22003'),
    (1e154, 1e154, 'a * b', NULL),             (1e154, 1e155, 'a * b', '22003'),
    (1e-162, 1e-161, 'a * b', NULL),           (1e-162, 1e-162, 'a * b', '22003'),
    (1e308, 0.6, 'a / b', NULL),               (1e308, 0.5, 'a / b', '22003'),
    (1e-323, 2, 'a / b', NULL),                (5e-324, 2, 'a / b', '22003'),
    (0, 1, 'a / b', NULL),                     (1, '-0', 'a / b', '22012'),
    ('NaN', 0, 'a / b', NULL),                 ('Infinity', 0, 'a / b', '22012'),
    (NULL, 0, 'a / b', NULL),                  (0, 0, 'a / b', '22012'),
    ('Infinity', 1, 'a + b', NULL),            ('Infinity', 'Infinity', 'a - b', NULL),
    ('Infinity', 0, 'a * b', NULL),            (1, 'Infinity', 'a / b', NULL),
    (0, 1e-300, 'a * b', NULL),                ('NaN', NULL, '-a', NULL),
    (5e-324, NULL, '-a', NULL),                ('-Infinity', NULL, 'abs(a)', NULL);
SELECT same_values('doubles');

CREATE TABLE reals (a float4, b float4, expression text, error text);
INSERT INTO reals VALUES
    (3.3e38, 1e37, 'a + b', NULL),             (3.3e38, 2e37, 'a + b', '22003'),
    (-3.3e38, 1e37, 'a - b', NULL),            (-3.3e38, 2e37, 'a - b', '22003'),
    (1e19, 1e19, 'a * b', NULL),               (1e19, 1e20, 'a * b', '22003'),
    (1e-22, 1e-22, 'a * b', NULL),             (1e-23, 1e-23, 'a * b', '22003'),
    (3e38, 0.9, 'a / b', NULL),                (3e38, 0.8, 'a / b', '22003'),
    (3e-45, 2, 'a / b', NULL),                 (1e-45, 2, 'a / b', '22003'),
    ('NaN', 0, 'a / b', NULL),                 (1, 0, 'a / b', '22012'),
    (16777216, 1, 'a + b', NULL),              ('Infinity', 'Infinity', 'a - b', NULL),
    (1e-45, NULL, '-a', NULL),                 (-1.5, NULL, 'abs(a)', NULL);
SELECT same_values('reals');

CREATE TABLE mixed (a float4, b float8, expression text, error text);
INSERT INTO mixed VALUES
    (3e38, 3e38, 'a + b', NULL),               (0.1, 0.1, 'b + a', NULL),
    (0.1, 0.1, 'a - b', NULL),                 (0.1, 0.1, 'b - a', NULL),
    (1e38, 1e270, 'a * b', NULL),              (1e38, 1e271, 'b * a', '22003'),
    (1, 3, 'a / b', NULL),                     (1, 0, 'a / b', '22012'),
    (3, 1, 'b / a', NULL),                     (0, 1, 'b / a', '22012');
SELECT same_values('mixed');

-- Halves round to the even neighbour.
CREATE TABLE narrowing (d float8, r float4, expression text, error text);
INSERT INTO narrowing VALUES
    (32767.49, NULL, 'd::int2', NULL),         (32767.5, NULL, 'd::int2', '22003'),
    (-32768.5, NULL, 'd::int2', NULL),         (-32768.51, NULL, 'd::int2', '22003'),
    (2147483647.49, NULL, 'd::int4', NULL),    (2147483647.5, NULL, 'd::int4', '22003'),
    (2.5, NULL, 'd::int4', NULL),              ('NaN', NULL, 'd::int4', '22003'),
    (-3.5, NULL, 'd::int4', NULL),             ('-Infinity', NULL, 'd::int4', '22003'),
    (9223372036854774784, NULL, 'd::int8', NULL),  (9223372036854775808, NULL, 'd::int8', '22003'),
    (-9223372036854775808, NULL, 'd::int8', NULL), (-9223372036854777856, NULL, 'd::int8', '22003'),
    (NULL, 32767.4, 'r::int2', NULL),          (NULL, 32767.5, 'r::int2', '22003'),
    (NULL, 2147483520, 'r::int4', NULL),       (NULL, 2147483648, 'r::int4', '22003'),
    (NULL, -9223372036854775808, 'r::int8', NULL), (NULL, 9223372036854775808, 'r::int8', '22003'),
    (3.4e38, NULL, 'd::float4', NULL),         (3.5e38, NULL, 'd::float4', '22003'),
    (1e-45, NULL, 'd::float4', NULL),          (1e-46, NULL, 'd::float4', '22003'),
    ('Infinity', NULL, 'd::float4', NULL),     ('NaN', NULL, 'd::float4', NULL);
SELECT same_values('narrowing');

CREATE TABLE widening (s int2, i int4, l int8, r float4, expression text, error text);
INSERT INTO widening VALUES
    (-32768, NULL, NULL, NULL, 's::float4', NULL),
    (-32768, NULL, NULL, NULL, 's::float8', NULL),
    (NULL, 16777219, NULL, NULL, 'i::float4', NULL),
    (NULL, 2147483647, NULL, NULL, 'i::float8', NULL),
    -- Rounding this one to double precision first would give the other neighbour.
    (NULL, NULL, 4611686293305294849, NULL, 'l::float4', NULL),
    (NULL, NULL, 9007199254740995, NULL, 'l::float8', NULL),
    (NULL, NULL, NULL, 0.1, 'r::float8', NULL);
SELECT same_values('widening', max_rechecked => 0);

CREATE TABLE singles (r float4, d float8);
INSERT INTO singles VALUES
    ('-Infinity', '-Infinity'), (-1, -1), ('-0', '-0'), (0, 0), (1e-45, 5e-324), (0.1, 0.1),
    (3.4e38, 1.7e308), ('Infinity', 'Infinity'), ('NaN', 'NaN'), (NULL, NULL);
CREATE TABLE pairs AS SELECT * FROM singles, singles other (r2, d2);
SELECT same_comparisons('pairs', '{d d2}');
-- A device may lack subnormal reals, and leave the 19 rows that hold one to the host.
SELECT same_comparisons('pairs', '{r r2, r d2, d r2}', max_rechecked => 19);

-- A fused multiply-add or an approximate division would miss the last bit on many of these rows.
CREATE TABLE ordinary AS
SELECT a, b, a * b + a / b AS d, ra, rb, ra * rb + ra / rb AS r
FROM (SELECT sin(g) * 100 AS a, cos(g) * 7 AS b FROM generate_series(1, 2000) g) operands,
     LATERAL (SELECT a::float4 AS ra, b::float4 AS rb) narrowed;
SELECT same_as_stock('SELECT a FROM ordinary WHERE a * b + a / b = d', max_rechecked => 0);
SELECT same_as_stock('SELECT a FROM ordinary WHERE ra * rb + ra / rb = r', max_rechecked => 0);
