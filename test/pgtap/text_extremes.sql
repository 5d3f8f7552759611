CREATE COLLATION english (locale = 'en_US.UTF-8');
CREATE TABLE names AS
SELECT g AS id, g % 5 AS shop, ('{"",a,B,é,"a ",exactly8,"Zebra crossing",NULL}'::text[])[1 + g % 8] AS name,
       ('{"x\001","x ",Y,NULL}'::char(4)[])[1 + g % 4] AS code,
       (CASE g % 9000 WHEN 0 THEN 'é' ELSE to_hex(g * 7919 % 65537) END)::varchar(8) AS short, md5(g::text) AS digest
FROM generate_series(1, 20000) g;
VACUUM FREEZE ANALYZE names, names;

SELECT aggregated(format('SELECT %s FROM names WHERE id > %s %s', list, first, grouping))
FROM (VALUES ('min(name), max(name), min(name COLLATE english) FILTER (WHERE name <> ''''), max(name COLLATE english)', ''),
             ('min(code), max(code), max(upper(name))', 'GROUP BY shop'),
             ('min(short), max(short COLLATE "C")', 'GROUP BY shop')
     ) cases (list, grouping), unnest(ARRAY[0, 19999, 20000]) first;

-- Nearly every row has another value.
SELECT aggregated(format('SELECT %s FROM names WHERE id > 0', call))
FROM unnest(ARRAY['max(digest)', 'max(short COLLATE english)']) call;

-- The device has the winners, so later steps use them without rechecks.
SELECT aggregated('SELECT id / 4, min(digest COLLATE "C"), max(upper(name COLLATE english) COLLATE "C") FROM names GROUP BY 1');
SELECT aggregated($$SELECT id / 4 FROM names GROUP BY 1 HAVING min(digest COLLATE "C") < '1'$$);
SELECT aggregated($$SELECT id / 4 FROM names GROUP BY 1 HAVING max(digest COLLATE english) LIKE 'f%'$$);
SELECT aggregated('SELECT min(digest COLLATE "C"), max(digest COLLATE english), count(*) FROM names WHERE id % 2 = 2');

-- Only accents and case tell some of these apart, which the host compares.
CREATE TABLE spellings AS
SELECT g % 300 AS team, g, (('{cote,Cote,côte,coté,COTE,b,NULL}'::text[])[1 + g % 7] || g % 11) COLLATE english AS word
FROM generate_series(1, 20000) g;
VACUUM FREEZE ANALYZE spellings;
SELECT aggregated(format('SELECT %s count(*), sum(g), min(word), max(word), max(word) FILTER (WHERE g > 9000) FROM spellings %s', key, grouping), 300)
FROM (VALUES ('', ''), ('team,', 'GROUP BY 1')) cases (key, grouping);
SELECT aggregated('SELECT team, max(word), min(g / 3.0) FROM spellings GROUP BY 1', NULL);
