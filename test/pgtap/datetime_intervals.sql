-- Intervals, and moving dates and times by them.

SET TimeZone = 'UTC';
SELECT current_setting('server_version_num')::int >= 170000 AS has_infinite_intervals \gset
CREATE TABLE spans AS
SELECT unnest('{0, 1 microsecond, -1 microsecond, 24 hours, 1 day, 1 day -1 microsecond, 30 days, 1 month, 720 hours,
                -1 month 30 days, -1 day, -25 hours, 1 year, 360 days, 13 months 1 day 01:02:03.456789,
                -1234 years -11 months -45 days -100:59:59.999999, 48 months, -100 years, NULL}'::interval[]) AS a;
CREATE TABLE extremes AS
SELECT * FROM spans
UNION ALL VALUES (interval '2147483647 months 2147483647 days'), ('-2147483648 months'), ('-2147483648 days'),
                 ('9223372036854775807 microseconds'), ('-9223372036854775808 microseconds'), ('106751991 days');
CREATE TABLE pairs AS SELECT * FROM extremes, extremes other (b);
SELECT same_comparisons('pairs', '{a b}');
SELECT same_results('pairs', ARRAY['greatest(a, b)', 'coalesce(a, b)', 'nullif(a, b)', $$a IN ('24 hours', '1 month')$$]);
SELECT same_as_stock($$SELECT a FROM extremes WHERE a >= '1 month'$$, max_rechecked => 0);

\set fields 'millennium century decade year quarter month day hour minute second milliseconds microseconds epoch'
SELECT same_results('extremes', for_each($$date_part('%s', a)$$, :'fields'));
-- Rechecked: an epoch of about 2^63 microseconds or more.
SELECT same_results('extremes', for_each('extract(%s FROM a)', :'fields'), 4);
SELECT stays_on_host('SELECT * FROM spans WHERE extract(dow FROM a) = 1', 'dow', '0A000');

CREATE TABLE moves AS
SELECT t, t::date AS d, t::time AS clock, a, timestamp '2020-02-29 12:00' AS other
FROM spans, unnest('{0001-01-31, 0001-12-31 23:59:59.999999 BC, 1900-01-31, 1999-12-31 23:59:59.999999, 2000-01-30 12:00,
                     2020-02-29 11:59, 2020-03-01 12:00, 2020-03-31, 2096-02-29, infinity, -infinity, NULL}'::timestamp[]) t;
SELECT same_results('moves', ARRAY['t + a', 't - a', 'a + d', 'd - a', 'clock + a', 'clock - a', 'd + clock',
                                   '"timestamp"(d, clock)', 't::time']);
-- Equal intervals can differ in their parts, which adding them to a timestamp or extracting shows.
DELETE FROM moves WHERE NOT isfinite(t);
SELECT same_results('moves',
                    ARRAY['t - other', $$date_part('day', t - other)$$, 'clock - other::time', 'clock::interval',
                          $$other + (a + '1 month 1 day 1 hour')$$, $$other + (a - '1 month 1 day 1 hour')$$,
                          'other + -a', 'other + a * 2', $$other + 0.3 * (clock - '00:00')$$]);

CREATE TABLE visits AS
SELECT timestamptz '2020-01-01' AS started, timestamptz '2020-01-01' + a AS ended FROM spans;
SELECT same_as_stock(format('SELECT * FROM visits WHERE ended - started > %L', a), max_rechecked => 0)
FROM (SELECT a FROM spans WHERE a IS NOT NULL UNION ALL VALUES (interval '2147483647 months'), ('-2147483647 days')) bounds;

CREATE TABLE edges (t timestamp, u timestamp, a interval, b interval, x float8, expression text, error text);
INSERT INTO edges (t, a, expression, error) VALUES
    ('294276-11-30', '1 month', 't + a', NULL),          ('294276-12-01', '1 month', 't + a', '22008'),
    ('294276-12-30', '1 day', 't + a', NULL),            ('294276-12-31', '1 day', 't + a', '22008'),
    ('294276-12-31', '23:59:59.999999', 't + a', NULL),  ('294276-12-31', '24 hours', 't + a', '22008'),
    ('4714-12-24 BC', '-1 month', 't + a', NULL),        ('4714-12-23 BC', '-1 month', 't + a', '22008'),
    ('4714-11-25 BC', '-1 day', 't + a', NULL),          ('4714-11-24 BC', '-1 microsecond', 't + a', '22008'),
    ('294276-11-01', '1 month -40 days', 't + a', NULL), ('294276-12-01', '1 month -40 days', 't + a', '22008'),
    ('infinity', '2147483647 months', 't + a', NULL),    ('2000-01-01', '141111000 months', 't + a', '22008'),
    ('-infinity', '-9000 years', 't + a', NULL),         ('2000-01-01', '-9000 years', 't + a', '22008');
INSERT INTO edges (t, u, expression, error) VALUES
    ('290000-01-01', '2000-01-01', 't - u', NULL),
    ('infinity', '2000-01-01', 't - u', CASE WHEN NOT :'has_infinite_intervals' THEN '22008' END);
INSERT INTO edges (a, b, expression, error) VALUES
    ('2147483646 days', '1 day', 'a + b', NULL),         ('2147483647 days', '1 day', 'a + b', '22008'),
    ('-2147483647 months', '1 month', 'a - b', NULL),    ('-2147483648 months', '1 month', 'a - b', '22008'),
    ('-2147483647 days', NULL, '-a', NULL),              ('-2147483648 days', NULL, '-a', '22008');
INSERT INTO edges (a, x, expression, error) VALUES
    ('1 day', 2147483647, 'a * x', NULL),                ('1 day', 2147483648, 'a * x', '22008'),
    ('1 month 1 day', 0.37, 'a * x', NULL),              ('1 second', 'NaN', 'a * x', '22008');
INSERT INTO edges (x, expression, error) VALUES
    (1600000000.1234565, 'to_timestamp(x)', NULL),       ('NaN', 'to_timestamp(x)', '22008'),
    (-210866803200, 'to_timestamp(x)', NULL),            (-210866803201, 'to_timestamp(x)', '22008'),
    ('infinity', 'to_timestamp(x)', NULL),               (1e13, 'to_timestamp(x)', '22008');
SELECT same_values('edges');

\if :has_infinite_intervals
CREATE TABLE endless AS
SELECT a, timestamp '2020-02-29' AS t FROM unnest('{infinity, -infinity, 1 day, NULL}'::interval[]) a;
SELECT same_results('endless', ARRAY['t + a', '-a', 'a * 2', $$a - '1 month'$$, $$date_part('year', a)$$,
                                     $$a < 'infinity'$$, $$t - interval 'infinity'$$], 4);
SELECT same_as_stock('SELECT sum(a), avg(a), min(a), max(a) FROM endless GROUP BY a > ''0''', node => 'OffloadAgg');
\endif
