-- Whatever depends on a time zone. A zone is an argument, so all zones share each kernel.

SET TimeZone = 'UTC';
CREATE TABLE zones (name text);
INSERT INTO zones VALUES
    ('UTC'), ('America/New_York'), ('Europe/Berlin'), ('Asia/Kathmandu'), ('Europe/Moscow'),
    ('Australia/Lord_Howe'),  -- its clocks move by half an hour
    ('Pacific/Apia'),         -- it skipped 30 December 2011
    ('America/Sao_Paulo'),    -- its gap is at midnight
    ('Africa/Casablanca'),    -- its changes come a month apart
    ('<-0330>3:30'), ('AAA5BBB,M3.2.0,M11.1.0'), ('AAA-100BBB-130,J60/0,J300/0');

-- Each quarter of an hour and the microsecond before it, on the days when the zone's offset changes
-- in some eventful years, and times from all of the years that a table covers.
CREATE PROCEDURE create_moments(zone text)
LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS moments;
    PERFORM set_config('TimeZone', zone, false);
    CREATE TABLE moments AS
    WITH changes AS (
        SELECT day FROM unnest('{1883,1945,1986,2011,2014,2018,2038,2098}'::int[]) year,
             generate_series(make_timestamp(year, 1, 1, 0, 0, 0), make_timestamp(year, 12, 31, 0, 0, 0), '1 day') day
        WHERE (day + '1 day')::timestamptz - day::timestamptz <> '24 hours'
    ), clocks AS (
        SELECT day + quarter * interval '15 min' + nudge AS t
        FROM changes, generate_series(-96, 192) quarter, unnest('{0,-1 microsecond}'::interval[]) nudge
        UNION ALL SELECT generate_series(timestamp '1802-01-01', '2098-01-01', '41 days 01:23:45.678901')
        UNION ALL VALUES (timestamp 'infinity'), ('-infinity'), (NULL)
    )
    SELECT t::date AS d, t, z FROM clocks, LATERAL (VALUES (t AT TIME ZONE 'UTC'), (t::timestamptz)) instants (z);
END
$$;

CREATE FUNCTION test_session_zone(zone text) RETURNS SETOF text
LANGUAGE plpgsql AS $$
BEGIN
    CALL create_moments(zone);
    RETURN NEXT same_results('moments', '{z::timestamp, z::date, z::time, t::timestamptz, d::timestamptz}'::text[]
        || for_each($e$date_part('%s', z)$e$, 'year day hour timezone timezone_hour timezone_minute epoch julian')
        || for_each('extract(%s FROM z)', 'dow minute timezone'));
    RETURN NEXT same_results('moments', for_each($e$date_trunc('%s', z)$e$, 'month week day hour minute'));
    RETURN NEXT same_results('moments', ARRAY[$e$z + interval '1 day'$e$, $e$z - interval '1 month -30 days 1 hour'$e$,
                                              $e$z + interval '90 min'$e$, $e$z + interval '1 year'$e$]);
    RETURN NEXT same_results('moments', for_each('d %s z', '< <= = <> >= >') || for_each('z %s d', '< <= = <> >= >')
                                        || for_each('t %s z', '< <= = <> >= >') || for_each('z %s t', '< <= = <> >= >'));
END
$$;
SET client_min_messages = warning;
SELECT test_session_zone(name) FROM zones;

-- Names, abbreviations and POSIX-style offsets. CET is also a name, MSK has changed its meaning, and
-- YEKT is no longer listed in the zone that defines it.
CALL create_moments('Europe/Moscow');
SET TimeZone = 'Asia/Kathmandu';
SELECT same_results('moments', ARRAY[format('z AT TIME ZONE %L', zone), format('t AT TIME ZONE %L', zone),
                                     format($$date_trunc('day', z, %L)$$, zone), format($$date_trunc('hour', z, %L)$$, zone)])
FROM unnest('{europe/moscow, America/Sao_Paulo, UTC, edt, CET, MSK, YEKT, UTC+3, -05:45}'::text[]) zone;
SELECT same_results('moments', for_each($$%s AT TIME ZONE INTERVAL '-03:30:01.9'$$, 'z t'));

\set in_zone 'SELECT count(*) FROM moments WHERE z AT TIME ZONE %L > ''2014-10-26 06:00'''
SELECT same_as_stock(format(:'in_zone', 'Mars/Olympus_Mons'), error => '22023');
SELECT same_as_stock(format(:'in_zone', repeat('x', 300)), error => '22023');
SELECT same_as_stock(format(:'in_zone', 'IST'), max_rechecked => 0);
SET timezone_abbreviations = 'India';
SELECT same_as_stock(format(:'in_zone', 'IST'), max_rechecked => 0);
SELECT same_as_stock($$SELECT count(*) FROM moments WHERE z AT TIME ZONE INTERVAL '1 day' > t$$, error => '22023');
SELECT stays_on_host($$SELECT * FROM zones WHERE now() AT TIME ZONE name > '2000-01-01'$$, 'name');

-- A plan outlives a change of zone.
PREPARE at_noon AS SELECT count(*) FROM moments WHERE date_part('hour', z) = 12;
SET pg_offload.enabled = on;
SELECT ok(is_offloaded('EXECUTE at_noon'), 'a prepared plan is offloaded');
EXECUTE at_noon \gset kathmandu_
SET TimeZone = 'Europe/Berlin';
EXECUTE at_noon \gset berlin_
SET pg_offload.enabled = off;
SELECT is(:berlin_count::bigint, count(*), 'a prepared plan reads the zone anew') FROM moments WHERE date_part('hour', z) = 12;

-- Comparisons with a constant of another type. Local times in a gap are out of order with those
-- after it, so the rows near such a bound are rechecked, and only those.
CREATE TABLE minutes AS
SELECT t::date AS d, t, t AT TIME ZONE 'UTC' AS z
FROM (SELECT generate_series(day - 1, day + 2, '10 min')::timestamp
      FROM unnest('{2018-02-17, 2018-11-04, 9999-11-07}'::date[]) day
      UNION ALL VALUES (timestamp '-infinity'), ('4714-11-24 BC'), ('294276-12-31 23:59'), ('infinity'), (NULL)) clocks (t);
SET TimeZone = 'America/Sao_Paulo';
SELECT same_as_stock(format('SELECT * FROM minutes WHERE %s %s timestamptz %L', value, operator, bound),
                     max_rechecked => CASE value WHEN 't' THEN rechecks ELSE 144 * sign(rechecks)::int END)
FROM unnest('{d,t}'::text[]) value, unnest('{<,<=,=,<>,>=,>}'::text[]) operator,
     (VALUES ('2018-11-04 02:59:59+00', 0), ('2018-11-04 03:00+00', 7), ('2018-11-04 03:30+00', 7),
             ('2018-11-04 04:00+00', 0), ('2018-02-18 01:30+00', 0), ('2018-02-18 02:30+00', 0),
             ('9999-11-07 03:00+00', 0), ('4714-11-24 00:00+00 BC', 1), ('294276-12-31 23:59+00', 1),
             ('infinity', 0), ('-infinity', 0)) bounds (bound, rechecks);
SELECT same_as_stock(format('SELECT * FROM minutes WHERE z %s %L', comparison, bound), max_rechecked => 0)
FROM unnest('{< date, = date, >= timestamp, = timestamp}'::text[]) comparison,
     unnest('{2018-11-04 00:30, 2018-02-17 23:30, 4714-11-24 BC, 294276-12-31 23:59, infinity}'::text[]) bound;

-- Outside 1800 to 2099, the device decides only where the zone's offset never changes.
CREATE TABLE distant AS
SELECT unnest('{1000-07-01, 1799-07-01, 1800-07-01, 2099-07-01, 2100-07-01, 9999-07-01}'::timestamptz[]) AS z;
SELECT same_results('distant', ARRAY[format('z AT TIME ZONE %L', zone)], rechecks)
FROM (VALUES ('Asia/Tokyo', 0), ('America/New_York', 2), ('AAA5BBB,M3.2.0,M11.1.0', 4)) cases (zone, rechecks);

-- Boa Vista's summer time of 2000 lasted a week, which is less than a table resolves.
CREATE TABLE october AS SELECT generate_series(timestamptz '2000-09-01', '2000-12-01', '1 day') AS z;
SELECT same_results('october', ARRAY[$$z AT TIME ZONE 'America/Boa_Vista'$$], 13);

SET TimeZone = 'Asia/Tokyo';
CREATE TABLE edges (d date, t timestamp, z timestamptz, expression text, error text);
INSERT INTO edges VALUES
    ('4714-11-25 BC', NULL, NULL, 'd::timestamptz', NULL),         ('4714-11-24 BC', NULL, NULL, 'd::timestamptz', '22008'),
    ('294276-12-31', NULL, NULL, 'd::timestamptz', NULL),          ('294277-01-01', NULL, NULL, 'd::timestamptz', '22008'),
    (NULL, '4714-11-24 09:19 BC', NULL, 't::timestamptz', NULL),   (NULL, '4714-11-24 09:18 BC', NULL, 't::timestamptz', '22008'),
    (NULL, NULL, '294276-12-31 14:59+00', 'z::timestamp', NULL),   (NULL, NULL, '294276-12-31 15:00+00', 'z::timestamp', '22008'),
    (NULL, NULL, '294276-12-31 15:00+00', 'z::date', NULL);
SELECT same_values('edges');
