CALL create_sales();
DELETE FROM sales WHERE id > 9000;
CREATE COLLATION english (locale = 'en_US.UTF-8');
VACUUM FREEZE ANALYZE sales, sales;

CREATE FUNCTION windowed(query text) RETURNS text
LANGUAGE sql AS $$ SELECT same_as_stock(query, node => 'OffloadWindow') $$;

SELECT windowed(format('SELECT id, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w FROM sales WINDOW w AS (%s)', keys))
FROM unnest(ARRAY['ORDER BY i', 'PARTITION BY shop ORDER BY price DESC', 'PARTITION BY name, code ORDER BY odd NULLS FIRST, paid DESC',
                  'PARTITION BY batch, size ORDER BY loose', 'ORDER BY name COLLATE "C" DESC NULLS LAST, batch DESC',
                  'PARTITION BY loose, odd ORDER BY moment - day', 'ORDER BY size DESC, name COLLATE english, code COLLATE "C"',
                  'PARTITION BY day', $$ORDER BY CASE shop WHEN 1 THEN 'infinity' WHEN 2 THEN '-infinity' WHEN 3 THEN moment END$$]) keys;

SELECT windowed(format('SELECT id, %s FROM sales WINDOW w AS (PARTITION BY shop ORDER BY day, id)', calls))
FROM unnest(ARRAY['row_number() OVER w, ntile(7) OVER w, ntile(5000) OVER w', 'lag(name) OVER w, lead(batch, 3) OVER w, lag(loose, -1) OVER w',
                  'lag(price, 2, 0) OVER w, lead(i, shop - 3, id) OVER w, lag(name, 1, ''first'') OVER w, lag(size) OVER w',
                  'sum(price) OVER w, avg(b) OVER w, sum(loose) OVER w, stddev(s) OVER w, sum(f) OVER w, sum(moment - day) OVER w',
                  'count(name) FILTER (WHERE paid) OVER w, min(moment) OVER w, max(odd) OVER w, bool_and(paid) OVER w']) calls;

-- Every pair of borders, with those that cross and those beyond the partition.
CREATE TABLE borders AS SELECT * FROM unnest(ARRAY['UNBOUNDED PRECEDING', '3 PRECEDING', '0 PRECEDING', 'CURRENT ROW', '2 FOLLOWING', '9999 FOLLOWING', 'UNBOUNDED FOLLOWING'],
                                             ARRAY[0, 1, 1, 2, 3, 3, 4]) listed (border, kind);
SELECT windowed(format('SELECT id, count(*) OVER w, sum(i) OVER w, min(s) OVER w %s FROM sales WHERE id < 600 WINDOW w AS (PARTITION BY paid %s BETWEEN %s AND %s %s)',
                       picks, unit, first.border, last.border, exclusion))
FROM borders first JOIN borders last ON first.kind <= last.kind AND first.kind < 4 AND last.kind > 0,
     (VALUES ('ORDER BY id ROWS', ', first_value(name) OVER w, last_value(id) OVER w, nth_value(price, 3) OVER w'),
             ('ORDER BY nullif(id % 50, 7) DESC RANGE', ''), ('ORDER BY day GROUPS', '')) units (unit, picks),
     LATERAL (SELECT (ARRAY['', 'EXCLUDE CURRENT ROW', '', 'EXCLUDE GROUP', 'EXCLUDE TIES'])[1 + abs(hashtext(unit || first.border || last.border)) % 5]) one (exclusion);
SELECT windowed(format('SELECT id, count(*) OVER (ORDER BY %s RANGE BETWEEN %s PRECEDING AND %2$s FOLLOWING) FROM sales', key, amount))
FROM (VALUES ('moment', $$'1 hour'$$), ('day DESC', $$'2 days'$$), ('price', '0.375'), ('loose NULLS FIRST', '2'), ('odd', '1.5'), ('r', '0.25')) cases (key, amount);
SELECT same_as_stock($$SELECT id, count(*) OVER (ORDER BY moment + interval '25 days' RANGE '1 month' PRECEDING) FROM sales$$, fallback => 'moves back');

-- Several windows, groups under them, and conditions and groups above them.
SELECT windowed('SELECT id, sum(price) OVER (PARTITION BY shop), rank() OVER (ORDER BY s), row_number() OVER (PARTITION BY day ORDER BY id DESC) FROM sales');
SELECT windowed('SELECT day, shop, sum(sum(price)) OVER (PARTITION BY shop ORDER BY day), avg(count(*)) OVER () FROM sales GROUP BY 1, 2');
SELECT windowed(format('SELECT * FROM (SELECT id, rank() OVER (PARTITION BY shop ORDER BY day) AS r, dense_rank() OVER (PARTITION BY name ORDER BY id) AS n FROM sales) ranked WHERE %s', condition))
FROM unnest(ARRAY['r <= 40', 'n < 4', 'r = 1 AND n < 500', 'r + n < 50']) condition;
SELECT windowed('SELECT count(*), max(gap) FROM (SELECT moment - lag(moment) OVER (PARTITION BY shop ORDER BY moment) AS gap FROM sales) gaps WHERE gap > ''1 s''');
SELECT windowed('SELECT id, row_number() OVER (ORDER BY id) FROM sales WHERE id < 0');
-- Peers have one order in windows that share a sort.
SELECT windowed('SELECT count(*) FROM (SELECT row_number() OVER (ORDER BY shop) AS n, count(*) OVER (ORDER BY shop ROWS UNBOUNDED PRECEDING) AS m FROM sales) numbered WHERE n = m');
-- The rows keep the window's order, and the window keeps that of a subquery.
SELECT same_as_stock('SELECT id, row_number() OVER (ORDER BY b, id) FROM sales', ordered => true, node => 'OffloadWindow');
SELECT windowed('SELECT id, row_number() OVER () FROM (SELECT id FROM sales ORDER BY b, id) sorted');

SELECT windowed('SELECT DISTINCT ON (shop, name) id, price FROM sales ORDER BY shop, name, price DESC, id');
SELECT windowed('SELECT count(*), sum(id) FROM (SELECT DISTINCT ON (day) id FROM sales ORDER BY day, name COLLATE english, id) first');

-- Errors are stock's, and come only where it has them.
SELECT same_as_stock('SELECT lag(1 / (id - 9000)) OVER (ORDER BY id) FROM sales', fallback => 'fails');
SELECT same_as_stock('SELECT sum(1 / (id - 9000)) OVER (ORDER BY id) FROM sales', error => '22012');
SELECT same_as_stock('SELECT ntile(0) OVER (ORDER BY id) FROM sales WHERE id > 5', error => '22014');
SELECT same_as_stock('SELECT count(*) OVER (ORDER BY id ROWS -1 PRECEDING) FROM sales WHERE id > 5', error => '22013');
UPDATE sales SET price = 'NaN' WHERE id = 77;
SELECT windowed('SELECT price, lag(price) OVER (ORDER BY id) FROM sales');
SELECT same_as_stock('SELECT id, sum(price) OVER (ORDER BY id) FROM sales', fallback => 'cannot hold');

-- One column under two equalities is two keys.
CREATE EXTENSION citext;
CREATE TABLE spellings AS
SELECT id, word, word::citext AS folded, round(1, id::int % 3) AS amount, to_jsonb(round(1, id::int % 3)) AS document
FROM unnest(ARRAY['a', 'A', 'a ', 'b', 'B', 'A']) WITH ORDINALITY words (word, id);
VACUUM FREEZE ANALYZE spellings;
SELECT windowed(query) FROM unnest(ARRAY[
    'SELECT id, rank() OVER (PARTITION BY folded ORDER BY folded::text) FROM spellings',
    'SELECT id, dense_rank() OVER (ORDER BY folded, folded::text DESC) FROM spellings',
    'SELECT id, rank() OVER (ORDER BY word::bpchar), rank() OVER (ORDER BY word) FROM spellings',
    'SELECT id, rank() OVER (ORDER BY word), rank() OVER (ORDER BY word::bpchar) FROM spellings',
    'SELECT DISTINCT ON (folded) id FROM spellings ORDER BY folded, folded::text DESC, id',
    'SELECT DISTINCT ON (amount) amount FROM spellings ORDER BY amount, id DESC']) query;
-- These would merge values that stock keeps apart, or the reverse, so only their scans are offloaded.
SELECT same_as_stock(query, node => 'OffloadScan') FROM unnest(ARRAY[
    'SELECT count(DISTINCT folded::text), count(DISTINCT folded) FROM spellings WHERE id > 0 GROUP BY folded',
    'SELECT array_agg(id ORDER BY id) FROM spellings WHERE id > 0 GROUP BY document',
    'SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY id) FROM spellings WHERE id > 0 GROUP BY document']) query;

SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'en-x-icu') AS has_icu \gset
\if :has_icu
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE loose_spellings AS SELECT id, word COLLATE caseless AS loose FROM spellings;
VACUUM FREEZE ANALYZE loose_spellings;
SELECT windowed('SELECT DISTINCT ON (loose) loose FROM loose_spellings ORDER BY loose, loose COLLATE "C" DESC');
SELECT same_as_stock($$SELECT string_agg(loose, ',' ORDER BY id) FROM loose_spellings WHERE id > 0$$, node => 'OffloadScan');
\endif
