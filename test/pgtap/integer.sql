-- smallint, integer and bigint. Each value that must fail stands next to one that must work.

-- The same edges for every pair of widths. A result has the wider type, so that operand is the one
-- at its limit.
CREATE TABLE widths (name text, lowest numeric, highest numeric);
INSERT INTO widths VALUES ('int2', -32768, 32767), ('int4', -2147483648, 2147483647),
                          ('int8', -9223372036854775808, 9223372036854775807);

CREATE FUNCTION test_operators(wide widths, narrow widths) RETURNS SETOF text
LANGUAGE plpgsql AS $$
DECLARE
    examples text := wide.name || '_with_' || narrow.name;
    lowest numeric := wide.lowest;
    highest numeric := wide.highest;
BEGIN
    CREATE TABLE edges AS SELECT * FROM (VALUES
        (highest - 1, 1, 'a + b', NULL),      (highest, 1, 'a + b', '22003'),
        (lowest + 1, -1, 'a + b', NULL),      (lowest, -1, 'a + b', '22003'),
        (highest - 1, 1, 'b + a', NULL),      (highest, 1, 'b + a', '22003'),
        (lowest + 1, 1, 'a - b', NULL),       (lowest, 1, 'a - b', '22003'),
        (highest - 1, -1, 'a - b', NULL),     (highest, -1, 'a - b', '22003'),
        (lowest, -1, 'b - a', NULL),          (lowest, 0, 'b - a', '22003'),
        (div(highest, 2), 2, 'a * b', NULL),  (div(highest, 2) + 1, 2, 'a * b', '22003'),
        (div(lowest, 2), 2, 'a * b', NULL),   (div(lowest, 2) - 1, 2, 'a * b', '22003'),
        (lowest + 1, -1, 'b * a', NULL),      (lowest, -1, 'b * a', '22003'),
        (lowest + 1, -1, 'a / b', NULL),      (lowest, -1, 'a / b', '22003'),
        (-7, 2, 'a / b', NULL),               (-7, 0, 'a / b', '22012'),
        (-2, 7, 'b / a', NULL),               (0, 7, 'b / a', '22012'),
        (lowest, -1, 'a % b', NULL),          (7, 0, 'a % b', '22012'),
        (-7, 2, 'a % b', NULL),               (7, -2, 'a % b', NULL),
        (NULL, 0, 'a / b', NULL),             (highest, NULL, 'a + b', NULL),
        (lowest + 1, NULL, '-a', NULL),       (lowest, NULL, '-a', '22003'),
        (lowest + 1, NULL, 'abs(a)', NULL),   (lowest, NULL, 'abs(a)', '22003')
    ) edges (a, b, expression, error);
    EXECUTE format('ALTER TABLE edges ALTER a TYPE %s, ALTER b TYPE %s', wide.name, narrow.name);
    EXECUTE format('ALTER TABLE edges RENAME TO %I', examples);
    -- A device may leave bigint products that come near the limit to the host.
    RETURN QUERY SELECT same_values(examples::regclass, max_rechecked => CASE WHEN wide.name <> 'int8' THEN 0 END);
END
$$;
SELECT test_operators(wide, narrow) FROM widths wide JOIN widths narrow ON narrow.highest <= wide.highest;

CREATE TABLE large AS SELECT a, b, (a * b + a - b) / 7 % a AS result
FROM (SELECT g * 3000001::int8 AS a, (g - 500) * 2000003::int8 AS b FROM generate_series(1, 1000) g) operands;
SELECT same_as_stock('SELECT a FROM large WHERE (a * b + a - b) / 7 % a = result', max_rechecked => 0);

CREATE TABLE casts (s int2, i int4, l int8, expression text, error text);
INSERT INTO casts VALUES
    (NULL, 32767,  NULL,        'i::int2', NULL), (NULL, 32768,  NULL,        'i::int2', '22003'),
    (NULL, -32768, NULL,        'i::int2', NULL), (NULL, -32769, NULL,        'i::int2', '22003'),
    (NULL, NULL,   32767,       'l::int2', NULL), (NULL, NULL,   32768,       'l::int2', '22003'),
    (NULL, NULL,   -32768,      'l::int2', NULL), (NULL, NULL,   4294967296,  'l::int2', '22003'),
    (NULL, NULL,   2147483647,  'l::int4', NULL), (NULL, NULL,   2147483648,  'l::int4', '22003'),
    (NULL, NULL,   -2147483648, 'l::int4', NULL), (NULL, NULL,   -2147483649, 'l::int4', '22003'),
    (-32768, NULL, NULL,        's::int4', NULL), (-32768, NULL, NULL,        's::int8', NULL),
    (NULL, -2147483648, NULL,   'i::int8', NULL);
SELECT same_values('casts', max_rechecked => 0);

-- Values that would be equal if the wider one were truncated are among these.
CREATE TABLE singles (s int2, i int4, l int8);
INSERT INTO singles VALUES
    (-32768, -2147483648, -9223372036854775808), (-32767, -32768, -2147483648), (-1, -1, -1), (0, 0, 0),
    (1, 65537, 4294967297), (32767, 2147483647, 9223372036854775807), (NULL, NULL, NULL);
CREATE TABLE pairs AS SELECT * FROM singles, singles other (s2, i2, l2);
SELECT same_comparisons('pairs', '{s s2, s i2, s l2, i s2, i i2, i l2, l s2, l i2, l l2}');
SELECT same_as_stock('SELECT * FROM pairs WHERE l BETWEEN s2 AND 4294967297', max_rechecked => 0);
