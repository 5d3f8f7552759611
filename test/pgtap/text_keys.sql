-- The room that a text key gets follows the column's statistics.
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
