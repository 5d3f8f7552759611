-- A program scans only the partitions that stock would, whenever their keys' values become known.
CREATE TABLE visits (day int, shop int, n int) PARTITION BY RANGE (day);
CREATE TABLE visits_early PARTITION OF visits FOR VALUES FROM (0) TO (10) PARTITION BY HASH (shop);
CREATE TABLE visits_early_0 PARTITION OF visits_early FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE visits_early_1 PARTITION OF visits_early FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE visits_late PARTITION OF visits FOR VALUES FROM (10) TO (20);
CREATE TABLE visits_other PARTITION OF visits DEFAULT;
INSERT INTO visits SELECT nullif(g % 25, 24), g % 7, g FROM generate_series(1, 3000) g;
VACUUM FREEZE ANALYZE visits;

CREATE FUNCTION scanned(query text) RETURNS text[] LANGUAGE sql AS $$
    SELECT ARRAY(SELECT node->>'Relation Name' FROM offload_nodes(query, 'ANALYZE') node
                 WHERE node ? 'Relation Name' AND (node->>'Actual Loops')::int > 0 ORDER BY 1)
$$;
CREATE FUNCTION scans_only(query text, partitions text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT same_as_stock(query, node => 'OffloadAgg', max_rechecked => 0)
    UNION ALL SELECT is(scanned(query), partitions, 'pruned: ' || query)
$$;

SET plan_cache_mode = force_generic_plan;
PREPARE both_given (int, int) AS SELECT sum(n) FROM visits WHERE day = $1 AND shop = $2;
PREPARE one_given (int, int) AS SELECT sum(n) FROM visits WHERE day = $1 AND shop = (SELECT $2);
PREPARE none_given (int, int) AS SELECT sum(n) FROM visits WHERE day = (SELECT $1) AND shop = (SELECT $2);
SELECT scans_only(format('EXECUTE %s(%s)', statement, arguments), partitions::text[])
FROM unnest('{both_given,one_given,none_given}'::text[]) statement,
     (VALUES ('3, 1', '{visits_early_0}'), ('3, 3', '{visits_early_1}'), ('12, 3', '{visits_late}'),
             ('22, 3', '{visits_other}'), ('NULL, 3', '{}')) cases (arguments, partitions);
RESET plan_cache_mode;

-- The value is one that the program computes itself.
CREATE TABLE holidays AS SELECT generate_series(10, 14) AS day;
SELECT scans_only('SELECT sum(n) FROM visits WHERE day = (SELECT max(day) FROM holidays)', '{holidays,visits_late}');
-- It changes from one run to the next.
SELECT scans_only($$SELECT first, t FROM unnest('{12,22,NULL,13}'::int[]) first,
                    LATERAL (SELECT sum(n) FROM visits WHERE day = first) t$$, '{visits_late,visits_other}');
-- A join has another for each row.
SELECT whole('SELECT day, (SELECT sum(n) FROM visits WHERE day = h.day) FROM holidays h');
