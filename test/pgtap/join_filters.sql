-- A join's filter drops rows ahead of the probe, and only those that have no match.
CREATE TABLE probes AS
SELECT nullif(g % 200, 7)::int2 - 100 AS narrow, nullif(g * 7 % 60000, 14) AS middle, nullif(g * 9973::int8 % 3000000, 19946) - 70000 AS wide,
       g::int8 << 40 AS widest, 5 AS constant, nullif(g % 9, 4) AS other, g AS id
FROM generate_series(1, 40000) g;
CREATE TABLE builds AS SELECT * FROM probes WHERE id % 1500 IN (1, 2, 7) UNION ALL SELECT * FROM probes WHERE id IN (1, 3002);
VACUUM FREEZE ANALYZE probes, builds;

-- Each width of codes, as the key and as a part of a hashed key, on whole blocks and on selections.
SELECT joined(format('SELECT count(*), sum(p.id + b.id) FROM probes p JOIN builds b USING (%s) WHERE %s', keys, condition))
FROM unnest('{narrow,middle,wide,widest,constant,"narrow, other","wide, other","other, middle"}'::text[]) keys,
     unnest('{true,p.id % 3 > 0,p.id > 900}'::text[]) condition;
SELECT joined(format('SELECT id FROM probes p WHERE %s EXISTS (SELECT FROM builds b WHERE %s)', negation, condition))
FROM unnest('{"",NOT}'::text[]) negation,
     unnest('{b.wide = p.wide,b.narrow = p.narrow AND b.other = p.other}'::text[]) condition;

-- The rows that the filter drops count as the scan's and as the join's.
SELECT results_eq($$SELECT (node->>'Rows In')::int8, (node->>'Rows Out')::int8
                    FROM offload_nodes('SELECT sum(p.id) FROM probes p JOIN builds b USING (wide) WHERE p.id > 900', 'ANALYZE') node
                    WHERE node ? 'Join Type'$$,
                  'SELECT 39100::int8, count(*) FROM probes p JOIN builds b USING (wide) WHERE p.id > 900');

-- The lowest values look like a kernel's markers, so the host has their matches.
INSERT INTO builds (wide, other, id) SELECT -9223372036854775808 + g, 1, g FROM generate_series(0, 5) g;
INSERT INTO probes (wide, other, id) SELECT -9223372036854775808 + g, 1, g FROM generate_series(0, 9) g;
CREATE TABLE lowest AS SELECT -9223372036854775800 + g % 90 - 6 AS wide, 1 AS other, g AS id FROM generate_series(1, 2000) g;
-- The very lowest is no marker itself.
CREATE TABLE from_minimum AS SELECT -9223372036854775808 + g % 90 AS wide, other, id FROM lowest, abs(id) g;
VACUUM FREEZE ANALYZE probes, builds, lowest, from_minimum;
SELECT joined(format('SELECT p.id, b.id FROM %s p JOIN builds b USING (%s)', probed, keys), max_rechecked => 2100)
FROM unnest('{probes,lowest,from_minimum}'::text[]) probed, unnest('{wide,"wide, other"}'::text[]) keys;
-- Without the other rows, the build side's keys have a filter.
DELETE FROM builds WHERE wide NOT BETWEEN -9223372036854775805 AND -9223372036854775803;
SELECT joined(format('SELECT id FROM from_minimum p WHERE %s EXISTS (SELECT FROM builds b WHERE b.wide = p.wide)', negation),
              max_rechecked => 2100)
FROM unnest('{"",NOT}'::text[]) negation;
