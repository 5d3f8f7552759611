-- A date or timestamp is compared with a timestamptz as a local time in the session's current time zone.
SET TimeZone = 'UTC';
CREATE TABLE visits (id int, d date, wall timestamp, moment timestamptz);
INSERT INTO visits
SELECT g, date '2021-03-01' + g / 48, timestamp '2021-03-01' + g * interval '30 min',
       timestamptz '2021-03-01 04:00+00' + g * interval '30 min'
FROM generate_series(1, 2000) g;
VACUUM ANALYZE visits;

SELECT count(*), sum(id) FROM visits WHERE d = timestamptz '2021-03-10 04:00+00';
SELECT count(*), sum(id) FROM visits WHERE d < timestamptz '2021-03-10 04:00+00';
SELECT count(*), sum(id) FROM visits WHERE d >= timestamptz '2021-03-10 04:00+00';
SELECT count(*), sum(id) FROM visits WHERE wall = moment;
SELECT count(*), sum(id) FROM visits WHERE moment::date = d;
SET TimeZone = 'America/New_York';
SELECT count(*), sum(id) FROM visits WHERE d < timestamptz '2021-03-10 04:00+00';
SELECT count(*), sum(id) FROM visits WHERE d = timestamptz '2021-03-20 04:00+00';
SELECT count(*), sum(id) FROM visits WHERE wall = moment;
SELECT count(*), sum(id) FROM visits WHERE moment::date = date '2021-03-14';
SELECT count(*), sum(id) FROM visits WHERE moment < date '2021-03-15';
SELECT id, wall FROM visits WHERE wall = timestamptz '2021-03-14 07:30+00' ORDER BY id;
SET TimeZone = 'Asia/Kathmandu';
SELECT count(*), sum(id) FROM visits WHERE extract(minute FROM moment) = 15;
SELECT count(*), sum(id) FROM visits WHERE moment::date = d;
SELECT count(*), sum(id) FROM visits WHERE moment < '2021-03-15' AND wall >= '2021-03-10';
RESET TimeZone;
