-- LIKE and ILIKE, with patterns from a column and as arguments.

-- Every string of up to `longest` of the symbols.
CREATE FUNCTION spellings(symbols text[], longest int) RETURNS SETOF text
LANGUAGE sql AS $$
    WITH RECURSIVE spelled (s, length) AS (
        SELECT '', 0
        UNION ALL
        SELECT s || symbol, length + 1 FROM spelled, unnest(symbols) symbol WHERE length < longest)
    SELECT s FROM spelled
$$;

CREATE TABLE subjects AS
SELECT s, s::char(4) AS padded FROM spellings(ARRAY['a', 'É', '%', '\'], 3) s UNION ALL SELECT NULL, NULL;
CREATE TABLE patterns AS
SELECT p FROM spellings(ARRAY['a', 'é', 'É', '%', '_', '\%', '\\'], 4) p UNION ALL SELECT NULL;
CREATE TABLE pairs AS SELECT * FROM subjects, patterns;
SELECT same_results('pairs', ARRAY['s LIKE p', 's ILIKE p']);

DELETE FROM pairs WHERE length(p) > 2;
SELECT same_results('pairs', ARRAY[
    's NOT LIKE p', '"like"(s, p)', 'notlike(s, p)', 's NOT ILIKE p',
    'padded LIKE p', 'padded NOT LIKE p', 'padded ILIKE p', 'padded NOT ILIKE p']);

-- Too many for a dictionary, with matches and near misses at every offset within a word.
INSERT INTO subjects (s)
SELECT repeat('-', gap) || s || repeat('-', 7 - gap % 8)
FROM spellings(ARRAY['urgent', 'URGENT', 'urgeot', 'pallet', 'ÉTÉ', 'été', '_'], 3) s, generate_series(0, 9) gap;

-- On both sides of the size up to which a text is screened in one step.
INSERT INTO subjects (s)
SELECT lpad(ending, size, '-') FROM generate_series(48, 72) size, unnest('{urgentpallet, urgentpalle}'::text[]) ending;

CREATE FUNCTION same_for_patterns(operator text, patterns text[]) RETURNS text
LANGUAGE sql AS $$
    SELECT ok_unless(array_agg(p || ': ' || difference_from_stock(query, NULL, false))
                     || array_agg(p || ' is rechecked') FILTER (WHERE offload_counter(query, 'Rows Rechecked') IS DISTINCT FROM 0),
                     format('%s with %s constant patterns', operator, count(*)))
    FROM unnest(patterns) p, format('SELECT s FROM subjects WHERE s %s %L', operator, p) query
$$;
SELECT same_for_patterns(operator, ARRAY(SELECT spellings(ARRAY['a', 'É', '%', '_', '\%'], 3)) || ARRAY[
    '%urgent%pallet%', '%urgent%urgent%', 'urgent%', '%pallet', '-%urgentpallet%-', '%été%', '%t%t%t%', '%u%r%g%e%n%t%p%',
    '%\_%', '%\\%',
    '%-urgenturgenturgent-%', 'a%a%a', '%a%a', 'a%%a%', '%u_gent_-%', '\a', '---------%---------'])
FROM unnest('{LIKE, ILIKE}'::text[]) operator;

SELECT same_as_stock($$SELECT s FROM subjects WHERE s LIKE 'a!%%' ESCAPE '!'$$, max_rechecked => 0);
SELECT same_as_stock($$SELECT s FROM subjects WHERE s LIKE '%\' ESCAPE ''$$, max_rechecked => 0);

SET plan_cache_mode = force_generic_plan;
PREPARE containing (text) AS SELECT s FROM subjects WHERE s LIKE '%' || $1 || '%';
SELECT same_as_stock(format('EXECUTE containing(%L)', word), max_rechecked => 0)
FROM unnest(ARRAY['pallet', 'p_llet', '', NULL]) word;

-- A dangling escape is an error only for a text that gets as far.
SELECT same_as_stock($$SELECT s FROM subjects WHERE s LIKE 'a\'$$, error => '22025');
SELECT same_as_stock($$SELECT s FROM subjects WHERE s LIKE 'z\'$$);
CREATE TABLE escapes (s text, p text, expression text DEFAULT 's LIKE p', error text);
INSERT INTO escapes (s, p, error) VALUES
    ('a\', 'a\\', NULL), ('a\', 'a\', '22025'), ('a', 'a\', NULL), ('b\', 'a\', NULL),
    ('a\\', 'a\\\\', NULL), ('a\\', 'a\\\', '22025'), ('a', '%\', '22025'), (NULL, '\', NULL);
SELECT same_values('escapes');

-- A match that would be quadratic is left to PostgreSQL, and a long one that is not stays.
TRUNCATE subjects;
INSERT INTO subjects (s) VALUES (repeat('a', 20000) || 'ba');
CREATE VIEW long_matches AS
SELECT format('SELECT 1 FROM subjects WHERE s LIKE %L', '%' || repeat(symbol, size) || 'ba%') AS query,
       format('%s times %s', size, symbol) AS description, rechecked
FROM (VALUES (10, 0::bigint), (1000, 1)) sizes (size, rechecked), unnest('{a, _}'::text[]) symbol;
SELECT same_as_stock(query, description => description) FROM long_matches;
SELECT is(offload_counter(query, 'Rows Rechecked'), rechecked, description) FROM long_matches;
