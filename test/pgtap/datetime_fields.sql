-- extract, date_part, date_trunc and date_bin.

SET TimeZone = 'UTC';
SELECT setseed(0.25);
\set date_fields 'millennium century decade year isoyear quarter month week day doy dow isodow'
\set time_fields 'hour minute second milliseconds microseconds'

-- Both sides of midnight around each new year and leap day, for every kind of year, and times from
-- all over the range.
CREATE TABLE moments AS
SELECT make_date(year, month, 1) + days + nudge AS t
FROM (SELECT generate_series(1995, 2025)
      UNION SELECT unnest('{-4712,-4001,-1002,-1001,-1000,-401,-102,-101,-100,-12,-11,-10,-5,-2,-1,1,2,10,100,101,
                            1000,1001,1582,1900,1970,2100,2400,9999,10000,294246}'::int[])) years (year),
     unnest('{1,3}'::int[]) month, generate_series(-4, 4) days, unnest('{0,-1 microsecond}'::interval[]) nudge
UNION ALL
SELECT date '4714-11-24 BC' + (random() ^ 4 * 109190000)::int + random() * interval '24 hours'
FROM generate_series(1, 5000)
UNION ALL
VALUES (timestamp '4714-11-24 BC'), ('294276-12-31 23:59:59.999999'), ('infinity'), ('-infinity'), (NULL);
CREATE TABLE dates AS
SELECT t::date AS d FROM moments UNION SELECT date '5874897-12-31' - g * 1000003 FROM generate_series(0, 2000) g;

SELECT same_results('moments', for_each($$date_part('%s', t)$$, :'date_fields' || ' ' || :'time_fields' || ' epoch julian'));
-- Rechecked: a numeric infinity, and an epoch past 64 bits.
SELECT same_results('moments', for_each('extract(%s FROM t)', :'date_fields' || ' ' || :'time_fields' || ' epoch'), 3);
SELECT same_results('moments', '{extract(julian FROM t)}', 2);
SELECT same_results('dates', for_each('extract(%s FROM d)', :'date_fields' || ' epoch julian'), 2);
SELECT same_as_stock('SELECT d FROM dates WHERE extract(month FROM d) IS NULL', max_rechecked => 0);

CREATE TABLE times AS SELECT t::time AS clock FROM moments UNION VALUES (time '24:00');
SELECT same_results('times', for_each('extract(%s FROM clock)', :'time_fields' || ' epoch')
                             || for_each($$date_part('%s', clock)$$, :'time_fields' || ' epoch'));

-- Equality ignores the scale, but the number of digits in a long quotient shows it.
CREATE TABLE recent AS SELECT t FROM moments WHERE t BETWEEN '2020-01-01' AND '2021-01-01';
SELECT same_results('recent', for_each('(extract(%s FROM t) * 0 + 1) * 1.00000000000000000000 / 3',
                                       'year second milliseconds epoch'));

CREATE TABLE truncatable AS SELECT * FROM moments WHERE t >= '4000-01-01 BC' OR NOT isfinite(t) OR t IS NULL;
SELECT same_results('truncatable', for_each($$date_trunc('%s', t)$$,
                    'millennium century decade year quarter month week DAYS ' || :'time_fields'));

CREATE TABLE edges (t timestamp, stride interval, origin timestamp, expression text, error text);
INSERT INTO edges VALUES
    ('4713-01-01 BC', NULL, NULL, $$date_trunc('year', t)$$, NULL),
    ('4714-12-31 BC', NULL, NULL, $$date_trunc('year', t)$$, '22008'),
    ('4000-01-01 BC', NULL, NULL, $$date_trunc('millennium', t)$$, NULL),
    ('4001-12-31 BC', NULL, NULL, $$date_trunc('millennium', t)$$, '22008'),
    ('4714-11-30 BC', NULL, NULL, $$date_trunc('week', t)$$, NULL),
    ('2020-01-01', '1 microsecond', '2000-01-01', 'date_bin(stride, t, origin)', NULL),
    ('2020-01-01', '0', '2000-01-01', 'date_bin(stride, t, origin)', '22008'),
    ('2020-01-01', '1 day -1 hour', '2000-01-01', 'date_bin(stride, t, origin)', NULL),
    ('2020-01-01', '-1 day 1 hour', '2000-01-01', 'date_bin(stride, t, origin)', '22008'),
    ('infinity', '1 month', '2000-01-01', 'date_bin(stride, t, origin)', NULL),
    ('2020-01-01', '1 month', '2000-01-01', 'date_bin(stride, t, origin)', '0A000'),
    ('2020-01-01', '1 day', 'infinity', 'date_bin(stride, t, origin)', '22008'),
    ('290000-01-01 00:00:00.000777', '7 microseconds', '2000-01-01', 'date_bin(stride, t, origin)', NULL),
    ('294276-01-01', '1 day', '4000-01-01 BC', 'date_bin(stride, t, origin)', '22008'),
    ('4714-11-24 12:00 BC', '1 day', '2000-01-01 12:00', 'date_bin(stride, t, origin)', NULL),
    ('4714-11-24 11:59 BC', '1 day', '2000-01-01 12:00', 'date_bin(stride, t, origin)', '22008');
SELECT same_values('edges');

CREATE TABLE bins AS
SELECT t, t::timestamptz AS z, stride, origin
FROM truncatable, unnest('{10 ms,15 min,1 day,7 days 1 microsecond}'::interval[]) stride,
     unnest('{2001-01-01,2015-06-07 08:09:10.111213}'::timestamp[]) origin
WHERE t < '2200-01-01' OR stride > '1 min' OR NOT isfinite(t);
SELECT same_results('bins', ARRAY['date_bin(stride, t, origin)', $$date_bin('5 min', z, '2001-01-01')$$]);

-- PostgreSQL raises its own error for a unit that is unknown, or that the type lacks.
SELECT stays_on_host($$SELECT * FROM moments WHERE date_part('fortnight', t) = 1$$, 'fortnight', '22023');
SELECT stays_on_host($$SELECT * FROM moments WHERE date_part('timezone', t) = 1$$, 'timezone', '0A000');
SELECT stays_on_host($$SELECT * FROM moments WHERE date_trunc('dow', t) = t$$, 'dow', '22023');
SELECT stays_on_host($$SELECT * FROM moments WHERE date_trunc('timezone', t) = t$$, 'timezone', '0A000');
SELECT stays_on_host('SELECT * FROM dates WHERE extract(hour FROM d) = 1', 'hour', '0A000');
SELECT stays_on_host('SELECT * FROM times WHERE extract(julian FROM clock) = 1', 'julian', '0A000');
CREATE TABLE units AS SELECT 'year' AS unit, timestamp '2020-01-01' AS t;
SELECT stays_on_host('SELECT * FROM units WHERE date_trunc(unit, t) = t', 'date_trunc');
