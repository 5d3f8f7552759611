-- One kernel shape is enough.
CREATE TABLE events AS SELECT g AS id, timestamptz '2024-01-01 UTC' + g * interval '17 min' AS at,
    g * 0.37 AS amount, g * 1.5::float8 AS x, md5(g::text) AS name FROM generate_series(1, 30000) g;
ANALYZE events;

CREATE FUNCTION estimate(keys text) RETURNS numeric LANGUAGE sql AS $$
    SELECT min((n->>'Plan Rows')::numeric)
    FROM offload_nodes(format('SELECT count(*) FROM events GROUP BY %s', keys), 'COSTS') n
    WHERE n->>'Custom Plan Provider' = 'OffloadAgg' $$;
CREATE FUNCTION is_close(keys text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    groups bigint;
BEGIN
    EXECUTE format('SELECT count(*) FROM (SELECT FROM events GROUP BY %s) s', keys) INTO groups;
    RETURN ok(estimate(keys) BETWEEN groups * 0.95 AND groups * 2 + 10,
              format('%s: %s groups, estimated %s', keys, groups, estimate(keys)));
END $$;

SELECT is_close(keys) FROM unnest(ARRAY[
    $$date_trunc('day', at)$$, $$date_trunc('hour', at)$$, $$date_trunc('minute', at)$$, 'at::date',
    $$date_trunc('week', at AT TIME ZONE 'Europe/Berlin')::date$$, $$at::date + 3$$,
    $$date_bin('6 hours', at, '2020-01-01')$$, 'extract(hour FROM at), extract(dow FROM at)',
    'floor(extract(epoch FROM at) / 7200) * 7200', 'floor(x / 5000.0) * 5000.0', 'round(amount)', 'trunc(amount, -1)',
    'id / 100', 'id / 1', 'id % 50', 'id * 2', 'id / 100, name', $$date '2000-01-01' + id$$,
    $$CASE WHEN id < 9 THEN 'few' WHEN x > 99 THEN 'far' END$$, 'id + x']) keys;

CREATE TABLE visits AS SELECT g % 101 AS site, g % 997 AS visitor FROM generate_series(1, 30000) g;
ANALYZE visits;
SELECT cmp_ok(min((n->>'Plan Rows')::int), '>', 20000, 'counted values are not taken to follow from the keys')
FROM offload_nodes('SELECT count(DISTINCT visitor) FROM visits GROUP BY site', 'COSTS') n
WHERE n->>'Custom Plan Provider' = 'OffloadAgg';

GRANT SELECT ON events TO pg_signal_backend;
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
CREATE POLICY anyone ON events USING (id > 0);
SET ROLE pg_signal_backend;
SELECT cmp_ok(estimate('id / 100'), '>', 20000::numeric, 'the range of hidden rows does not show');
RESET ROLE;

-- Most keys are empty, so the average says little of the room that the others need.
CREATE TABLE searches AS SELECT
    CASE WHEN g % 10 = 0 THEN repeat('ab', g % 47) || g ELSE '' END AS phrase,
    CASE WHEN g % 20 = 0 THEN repeat('c', 100) ELSE 'a' END::varchar(200) AS agent,
    CASE WHEN g % 10 = 0 THEN repeat('d', 60) WHEN g % 300 = 1 THEN repeat('e', 120) ELSE '' END AS page
FROM generate_series(1, 30000) g;
ANALYZE searches;
SELECT aggregated('SELECT phrase, count(*) FROM searches GROUP BY 1');
SELECT aggregated('SELECT agent, count(*) FROM searches GROUP BY 1');
SELECT aggregated('SELECT page, count(*) FROM searches GROUP BY 1', max_rechecked => 100);
