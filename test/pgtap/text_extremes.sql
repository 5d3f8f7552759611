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

-- The host compares as many values as there are rows.
SELECT aggregated(format('SELECT %s FROM names WHERE id > 0', call))
FROM unnest(ARRAY['max(digest)', 'max(short COLLATE english)']) call;
