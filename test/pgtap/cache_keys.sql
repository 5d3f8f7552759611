-- A resident host column follows from its key alone, whoever filled it and under which settings.
CREATE TABLE prices AS
SELECT g % 100 AS shop, 140.25::float8 + g % 7 AS price, repeat('x', 200) AS padding FROM generate_series(1, 400000) g;
CREATE TABLE shops AS SELECT generate_series(0, 99) AS id;
VACUUM FREEZE ANALYZE prices, prices, shops;

-- The cursor has read ahead only some of the table's segments when the setting changes.
BEGIN;
SET LOCAL pg_offload.enabled = on;
\set join 'SELECT s.id FROM prices p JOIN shops s ON s.id = p.shop WHERE p.price::text::numeric > 0'
DECLARE reader CURSOR FOR :join;
MOVE 1 IN reader;
SET LOCAL extra_float_digits = -14;
MOVE ALL IN reader;
COMMIT;
SELECT ok(plan_nodes::text LIKE '%OffloadJoin%', 'the cursor''s plan has a host column') FROM plan_nodes(:'join') LIMIT 1;
SELECT aggregated('SELECT sum(price::text::numeric) FROM prices');

-- From PostgreSQL 18 on, an abbreviation is looked up in the session's zone first.
CREATE TABLE events AS
SELECT g AS id, timestamp '2024-01-01 12:00' + g * interval '1 s' AS at, 'CST'::text AS zone FROM generate_series(1, 2000) g;
VACUUM FREEZE ANALYZE events, events;
\set earliest 'SELECT min(at AT TIME ZONE zone) FROM events'
SET TimeZone = 'America/Chicago';
SELECT aggregated(:'earliest');
SET TimeZone = 'Asia/Shanghai';
SELECT aggregated(:'earliest');
SELECT is(offload_counter(:'earliest', 'Pages Resident'), 0::bigint, 'a conversion by a zone''s name is not kept');

-- A costly expression has values only for the rows that pass the conditions, which are in its key.
\set matched 'SELECT sum(length(substring(at::date - date ''2000-01-01'' + id || zone FROM ''[0-9]+''))) FROM events WHERE id > %s'
SELECT aggregated(format(:'matched', first)) FROM unnest(ARRAY[1500, 0, 1500]) first;
SELECT is(offload_counter(format(:'matched', 0), 'Pages Streamed'), 0::bigint, 'and they are kept');
