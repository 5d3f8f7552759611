-- A fused kernel sets apart the texts that lack a string which every match has.

CREATE TABLE words (word text);
INSERT INTO words VALUES
    (''), ('kit'), ('KIT'), (U&'\212A\0130T'), ('kat'), ('pallet'), ('PaLLeT'), ('pollet'), ('p_llet'), ('été'),
    ('ÉTÉ'), ('@[`{'), ('/v2/'), ('7/'), ('abab'), (U&'\+020000'), (repeat('long', 70));

-- `many` has no dictionary, `some` one with a memo. Words lie on both sides of a window's end.
CREATE TABLE subjects AS
SELECT row_number() OVER () AS id, repeat('-', gap) || a.word || b.word AS many, a.word || b.word AS "some"
FROM words a, words b, generate_series(45, 75) gap;
UPDATE subjects SET many = many || id WHERE id % 2 = 0;
INSERT INTO subjects VALUES (0, NULL, NULL), (-1, '', ''), (-2, 'kit', 'k'), (-3, repeat('-', 3000) || 'pallet', '');

-- The patterns are arguments, so each list shares one kernel. The host lowers U+212A, whose size changes.
SELECT same_as_stock(
    format('SELECT count(*) FILTER (WHERE many LIKE %1$L), sum(id) FILTER (WHERE "some" NOT LIKE %1$L),
                   sum(id) FILTER (WHERE many ILIKE %1$L), sum(id) FILTER (WHERE lower("some") LIKE %1$L)
            FROM subjects', pattern),
    max_rechecked => (SELECT count(*) FROM subjects WHERE many ~ U&'\212A'), description => left(pattern, 20))
FROM unnest(ARRAY[
    '%%%', '%k%', '%kit%', '%KIT%', '%pallet%', '%pallet%kit%', '%p_llet%', '%p\_llet%', '%été%', '%@[`{%', '%`{@[%',
    '%t%t%t%t%', '-%kit%7/', '%_%', '%' || repeat('long', 70) || '%', '%' || repeat('long', 140) || '%']) pattern;

SELECT same_as_stock(
    format('SELECT sum(id) FILTER (WHERE many ~ %1$L), sum(id) FILTER (WHERE "some" !~* %1$L) FROM subjects', pattern),
    description => pattern)
FROM unnest(ARRAY[
    '', '^$', 'kit', '(?i)kit', 'k[ai]t', 'p(a|o)llet', 'kit|pallet', '(kit)?pallet', '(kit)*', 'ab(ab)+', 'aba',
    '/v[23]/7/$', 'été', '[té]{3}', '[t\U00020000]kit', '\wkit', '\mkit\M', '(ab)\1', 'kit(?!kat)', '(?<=kit)kat',
    '[@`][[{]', '(long){3}kit', '[^k]it']) pattern;

SET plan_cache_mode = force_generic_plan;
PREPARE search (text) AS SELECT id FROM subjects WHERE many LIKE $1;
SELECT same_as_stock($$EXECUTE search('%kit%')$$, max_rechecked => 0);
SELECT same_as_stock($$EXECUTE search(NULL)$$, max_rechecked => 0);
SELECT same_as_stock($$EXECUTE search('%kit%\')$$, error => '22025');

-- A GPU screens a dictionary that is too large for a memo, if its tasks are long enough.
CREATE TABLE labels AS SELECT g AS id, g % 3001 * 7919 || ' pallet' AS label FROM generate_series(1, 90000) g;
SELECT same_as_stock(format('SELECT sum(id) FROM labels WHERE label LIKE %L', pattern), max_rechecked => 0)
FROM unnest(ARRAY['%7919%', '%0 pallet%', '%23757000%', '%let0%']) pattern;
-- The search comes before a join's filter, and so helps to make the shortlist.
ANALYZE labels, subjects;
SELECT same_as_stock($$SELECT sum(id) FROM labels JOIN subjects USING (id) WHERE label LIKE '%79%'$$, node => 'OffloadJoin');
