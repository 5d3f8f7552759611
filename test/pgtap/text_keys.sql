-- A text of any length is a key, whatever the statistics say of its column.
CREATE COLLATION english (locale = 'en_US.UTF-8');
CREATE TABLE searches AS SELECT g AS id,
    CASE WHEN g % 10 = 0 THEN repeat('ab', g % 47) || g % 1000 ELSE '' END AS phrase,
    left('abcdefghijklmnopqrstuvwxyz0123456789', g % 37) AS prefix,
    nullif(repeat(md5((g / 3)::text), 1 + g / 3 % 5), md5('5')) AS page,
    (repeat((ARRAY['Ⱥ', 'ⱥ', 'Я', 'я', 'Q', 'q'])[1 + g % 6], g % 23) || g % 2) COLLATE english AS title,
    (repeat('p', g % 150) || repeat(' ', g % 2))::bpchar AS padded,
    'few'::text AS kind, (g % 5)::numeric AS amount
FROM generate_series(1, 40000) g;
VACUUM FREEZE ANALYZE searches;
-- The statistics do not know these.
UPDATE searches SET kind = repeat('long ', id % 7 * 2000) WHERE id % 1000 < 2;

SELECT aggregated(format('SELECT %s, count(*), sum(id) FROM searches GROUP BY %1$s', keys))
FROM unnest(ARRAY['phrase', 'prefix', 'page', 'kind', 'page, id % 2, phrase', 'substr(page, 2)', 'upper(page)',
                  'lower(title)', 'upper(title), prefix',
                  $$CASE WHEN id % 2 = 0 THEN page ELSE 'a constant that is longer than any words hold it to be' END$$]) keys;
SELECT aggregated('SELECT count(*), sum(n * n) FROM (SELECT count(*) AS n FROM searches GROUP BY padded) counted', NULL);

-- Later steps read the keys.
SELECT aggregated('SELECT length(page), count(*) FROM (SELECT DISTINCT page FROM searches) pages GROUP BY 1');
SELECT aggregated('SELECT prefix, count(DISTINCT page), count(DISTINCT lower(title)), count(*) FROM searches GROUP BY 1');
SELECT same_as_stock('SELECT page, count(*) FROM searches GROUP BY 1 ORDER BY sum(id) DESC LIMIT 5', ordered => true, node => 'OffloadTopN');
SELECT aggregated('SELECT count(*) FROM searches s JOIN (SELECT page, max(id) AS id FROM searches GROUP BY 1) last USING (page) WHERE s.id < last.id');

-- The host has some rows of these groups, or all their parts.
UPDATE searches SET amount = 'NaN' WHERE id % 400 = 0;
SELECT aggregated(format('SELECT %s, sum(amount) FROM searches GROUP BY 1', key), 200)
FROM unnest(ARRAY['phrase', 'page', 'kind', 'lower(title)']) key;
SELECT aggregated('SELECT phrase, min(amount), max(page COLLATE "C") FROM searches WHERE id < 9000 GROUP BY 1', NULL);

-- No device holds these.
UPDATE searches SET kind = repeat('x', 300000 * (1 + id % 2 * 4)) WHERE id < 5;
SET work_mem = '64MB';
SELECT aggregated('SELECT kind, count(*) FROM searches GROUP BY 1', 6);
