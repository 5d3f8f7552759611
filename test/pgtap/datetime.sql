-- Comparisons, arithmetic and casts of dates and times that need no time zone.

SET TimeZone = 'America/New_York';
CREATE TABLE singles (d date, t timestamp, z timestamptz);
INSERT INTO singles
SELECT moment::date, moment::timestamp, moment::timestamptz
FROM unnest(ARRAY['-infinity', '4713-01-01 BC', '1999-12-31 23:59:59.999999', '2000-01-01',
                  '2000-01-01 00:00:00.000001', '2021-11-07 01:30-04', '2021-11-07 01:30-05',
                  '294276-12-30', 'infinity', NULL]) moment;
CREATE TABLE pairs AS SELECT * FROM singles, singles other (d2, t2, z2);

SELECT same_comparisons('pairs', '{d d2, t t2, z z2, d t2, t d2}');
SELECT same_results('singles', for_each('isfinite(%s)', 'd t z'));
CREATE TABLE times AS SELECT t::time AS a, t2::time AS b FROM pairs;
SELECT same_results('times', for_each('a %s b', '< <= = <> >= >'));
SELECT same_as_stock($$SELECT * FROM singles WHERE d BETWEEN '2000-01-01' AND 'infinity'$$, max_rechecked => 0);
SELECT same_as_stock($$SELECT * FROM singles WHERE t < timestamp '1999-01-01' + interval '1 year'$$, max_rechecked => 0);
SELECT same_as_stock($$SELECT * FROM singles WHERE z > '2021-11-07 01:45-04'$$, max_rechecked => 0);
SELECT same_as_stock($$SELECT * FROM singles WHERE z > now() - interval '1 day'$$, max_rechecked => 0);

CREATE TABLE arithmetic (a date, b date, n int, expression text, error text);
INSERT INTO arithmetic VALUES
    ('5874897-12-30', NULL, 1, 'a + n', NULL),     ('5874897-12-31', NULL, 1, 'a + n', '22008'),
    ('infinity', NULL, -1, 'a + n', NULL),         ('2000-01-02', NULL, 2147483647, 'a + n', '22008'),
    ('4714-11-25 BC', NULL, 1, 'a - n', NULL),     ('4714-11-24 BC', NULL, 1, 'a - n', '22008'),
    ('-infinity', NULL, -1, 'a - n', NULL),        ('2000-01-01', NULL, -2147483648, 'a - n', '22008'),
    ('2000-03-01', '1900-03-01', 0, 'a - b', NULL), ('infinity', '2000-01-01', 0, 'a - b', '22008');
SELECT same_values('arithmetic');

CREATE TABLE casts (d date, t timestamp, expression text, error text);
INSERT INTO casts VALUES
    ('294276-12-31', NULL, 'd::timestamp', NULL),  ('294277-01-01', NULL, 'd::timestamp', '22008'),
    ('infinity', NULL, 'd::timestamp', NULL),      ('-infinity', NULL, 'd::timestamp', NULL),
    (NULL, 'infinity', 't::date', NULL),           (NULL, '-infinity', 't::date', NULL),
    -- Before the epoch of 2000, division has to round down and not toward zero.
    (NULL, '1999-12-31 23:59:59.999999', 't::date', NULL);
SELECT same_values('casts');

-- Against a constant of another type, a date too late for a timestamp is still in order.
INSERT INTO singles (d) VALUES ('294277-01-01'), ('5874897-12-31');
SELECT same_as_stock(format('SELECT * FROM singles WHERE %s %L', comparison, bound), max_rechecked => 0)
FROM unnest('{d < timestamp, d = timestamp, d >= timestamp, t <= date, t = date, t > date}'::text[]) comparison,
     unnest('{-infinity, 1999-12-31 23:59:59.999999, 2000-01-01, 294276-12-31, infinity}'::text[]) bound;
