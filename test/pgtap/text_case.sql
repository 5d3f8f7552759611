-- lower() and upper(). test/scenarios/text_locales.py has other locales.

-- The first two planes of Unicode, eight characters to a row.
CREATE TABLE characters AS
SELECT string_agg(chr(code), '') AS s FROM generate_series(1, 131071) code
WHERE code NOT BETWEEN 55296 AND 57343 GROUP BY code / 8;
SELECT same_results('characters', ARRAY['lower(s)', 'upper(s)', 'lower(s COLLATE "C")', 'upper(s COLLATE "C")']);

TRUNCATE characters;
INSERT INTO characters VALUES ('A' || chr(131072)), ('A' || chr(1114111)), ('A' || chr(131071));
SELECT same_results('characters', ARRAY['lower(s)', 'upper(s)', 'lower(s COLLATE "C")', 'upper(s COLLATE "C")'],
                    max_rechecked => 2);

-- Every reader of text must see the change. Ⱥ grows by a byte in lower case, and the Kelvin sign
-- shrinks by two.
CREATE TABLE words AS
SELECT s COLLATE "default" FROM unnest(ARRAY[
    '', 'a', 'A', 'k', U&'\212A', 'Ⱥ', 'ⱥ', 'é', 'É', ' ÉtÉ ', '@AZ[`az{', 'Hello, WORLD', 'world', 'O, w',
    U&'Ⱥ\212AȺ\212Aa', 'ⱥkⱥkA', 'Straße', NULL]) s;
CREATE TABLE pairs AS SELECT x.s AS a, y.s AS b FROM words x, words y;
SELECT same_results('pairs', ARRAY[
    'lower(a) = lower(b)', 'lower(a) ~<~ b', 'a ~>=~ upper(b)', 'starts_with(lower(a), lower(b))',
    'strpos(lower(a), lower(b))', 'lower(a) LIKE b']);
SELECT same_results('pairs', ARRAY[
    'length(lower(a))', 'octet_length(lower(a))', 'ascii(upper(a))', 'substr(lower(a), 2, 3)', 'trim(upper(a))',
    'btrim(lower(a), b)', 'split_part(lower(a), b, 2)']);

-- A second change replaces the first, unless that would give another result.
CREATE TABLE twice AS SELECT unnest(ARRAY['aB', 'éÉ', 'ıI', 'ſ', U&'\212A']) AS s;
SELECT same_results('twice', ARRAY['lower(upper(s))', 'upper(lower(s))', 'lower(lower(s))'], max_rechecked => 3);
SELECT same_results('twice', ARRAY['lower(upper(s) COLLATE "C")', 'upper(lower(s COLLATE "C") COLLATE "default")'],
                    max_rechecked => 3);
