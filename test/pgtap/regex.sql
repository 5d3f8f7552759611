-- Regular expressions. A pattern is an argument, so all the patterns of a test share one kernel.

CREATE TABLE subjects (id serial, t text, c char(6));
INSERT INTO subjects (t) VALUES
    (NULL), (''), ('a'), ('A'), ('b'), ('ab'), ('abab'), ('abba'), ('aab'), ('abc'), ('ABC'), ('a b'),
    ('a.c'), ('a+'), ('a|b'), ('(a)'), ('foo bar'), ('foobar'), ('bar_foo'), ('42'), ('x42y'), (' '),
    (E'\n'), (E'a\nb'), (E'ab\n'), (E'\tab'), ('50%'), ('/api/v2/crate/1237/x'), ('/api/v1/crate/7/'),
    ('é'), ('É'), ('café'), ('straße'), ('İ'), ('ı'), ('i'), ('I'), ('ǅ'), ('σς'), ('Σ'), ('٤٢'),
    (U&'\007F'), (U&'\0080'), (U&'\07FF'), (U&'\0800'), (U&'\2003'), (U&'\212A'), (U&'\FFFF'),
    ('日本語'), ('本'), ('４２'), ('Ⅷ'), ('ⅷ'), ('ᾈ'), ('€5'), ('😀'), ('a😀b'), ('𐐀'), ('𐐨'),
    (U&'\+01FFFF'), (repeat('ab', 50000) || 'c');
INSERT INTO subjects (t) SELECT string_agg(md5(g::text), '') || 'é' FROM generate_series(1, 2000) g;
UPDATE subjects SET c = left(t, 6);

CREATE TABLE patterns (pattern text);
INSERT INTO patterns VALUES
    (''), ('a'), ('^a'), ('b$'), ('^$'), ('^ab$'), ('$^'), ('a^'), ('\Aa'), ('b\Z'), ('^a|b$'),
    ('.'), ('..'), ('^.$'), ('^.{2,3}$'), ('.*'), ('a.b'), ('^(ab)+$'), ('a{2}b?'), ('a*?c'), ('[^a]'),
    ('^[^ab]*$'), ('\d'), ('\D'), ('^\w+$'), ('\W'), ('\s'), ('^\S+$'), ('[\d\W]'), ('[^\w\W]'),
    ('[[:upper:]]'), ('[[:lower:]]'), ('[[:punct:]]'), ('[^[:alpha:]本]'), ('[[:ascii:]]$'),
    ('\mfoo\M'), ('\ybar'), ('o\Yb'), ('\y'), ('a(?=b)'), ('(?<!a)b'), ('(?i)abc'), ('(?n)^b'),
    ('***=a.c'), ('é'), ('é$'), ('ß'), ('i'), ('ı'), ('k'), ('σ'), ('ⅷ'), ('𐐨'), ('本'), ('[^本]語'),
    ('[\u07ff-\u0800]'), ('[\u0801-\uffff]'), ('[ぁ-ん一-龯]{3}'), ('😀'), ('[\U00010000-\U0010ffff]'),
    ('\x7ffffffe|b'), ('/v[23]/(crate|pallet)/[0-9]+7/');

SELECT same_as_stock(format('SELECT id FROM subjects WHERE t COLLATE %I %s %L', name, operator, pattern),
                     max_rechecked => 0)
FROM patterns, unnest('{~,~*}'::text[]) operator, unnest('{default,C,und-x-icu}'::text[]) name
WHERE name IN (SELECT collname FROM pg_collation);

SELECT same_as_stock(format('SELECT id FROM subjects WHERE ' || condition, pattern), max_rechecked => 0)
FROM unnest(ARRAY['^ab$', '^ab +$', 'É']) pattern, unnest(ARRAY[
    't !~ %L', 't !~* %L', 'c ~ %L', 'c ~* %L', 'c !~ %L', 'c !~* %L', 't::varchar ~ %L', 'c::text ~ %L',
    'regexp_like(t, %L)', 'lower(t) ~ lower(%L)', 'upper(t) ~ upper(%L)', 'lower(t COLLATE "C") ~ %L']) condition;

SELECT same_as_stock('SELECT id FROM subjects WHERE t ' || condition, max_rechecked => 0)
FROM unnest(ARRAY[
    $$SIMILAR TO 'a_'$$, $$SIMILAR TO '%(b|é)'$$, $$SIMILAR TO 'a.c'$$, $$SIMILAR TO '[0-9]+#%' ESCAPE '#'$$,
    $$NOT SIMILAR TO '(ab)*'$$]) condition;

SELECT same_as_stock(format('SELECT id FROM subjects WHERE regexp_like(t, %L, %L)', pattern, flags),
                     max_rechecked => 0)
FROM unnest(ARRAY['a.b', '^B', 'a b', 'a+', '(a)']) pattern,
     unnest(ARRAY['', 'i', 'ic', 'b', 'q', 'qb', 'in', 'im', 'ip', 'iw', 'ins', 'inp', 'inw', 'x', 'xt']) flags;
SELECT stays_on_host($$SELECT id FROM subjects WHERE regexp_like(t, 'a+', 'e')$$, 'regexp_like');
SELECT stays_on_host($$SELECT id FROM subjects WHERE regexp_like(t, 'a', 'g')$$, 'regexp_like', '22023');
SELECT stays_on_host($$SELECT id FROM subjects WHERE regexp_like(t, 'a', 'qx')$$, 'regexp_like', '2201B');

-- Only the rows that would match without the back-reference or the lookaround are rechecked.
SELECT same_as_stock(format('SELECT id FROM subjects WHERE t %s %L', operator, pattern), max_rechecked => rows)
FROM (VALUES ('^([ab])\1', 8), ('foo(?!bar)', 3), ('(?<=foo)bar', 3), ('^(?:(?=fo)|(?=.o)){40}foo', 2))
         inexact (pattern, rows),
     unnest('{~,!~}'::text[]) operator;

-- Classes are known for two planes; single characters and ranges for all.
CREATE TABLE planes AS SELECT * FROM unnest(ARRAY[U&'\+01FFFF', U&'\+020000', U&'\+020001', U&'\+10FFFF']) t;
SELECT same_as_stock($$SELECT t FROM planes WHERE t ~ '\w'$$, max_rechecked => 3);
SELECT same_as_stock($$SELECT t FROM planes WHERE t ~ '[\U00020000\U0010ffff]'$$, max_rechecked => 0);

-- Each limit, from both sides.
SELECT same_as_stock($$SELECT id FROM subjects WHERE t ~ 'a[ab]{10}c'$$, max_rechecked => 0);
SELECT stays_on_host($$SELECT id FROM subjects WHERE t ~ 'a[ab]{12}c'$$, '~');
SELECT same_as_stock($$SELECT id FROM subjects WHERE t ~ 'a[ab]{9}cdefghijklmnopqrstuvwxyz0123456789'$$);
SELECT stays_on_host($$SELECT id FROM subjects WHERE t ~ 'a[ab]{10}cdefghijklmnopqrstuvwxyz0123456789'$$, '~');
SELECT same_as_stock($$SELECT t FROM planes WHERE t ~ '(a{250}){4}'$$);
SELECT stays_on_host($$SELECT t FROM planes WHERE t ~ '(a{250}){15}'$$, '~');
SELECT same_as_stock(format('SELECT id FROM subjects WHERE t ~ %L', rpad('(?x)ab', 8192)));
SELECT stays_on_host(format('SELECT id FROM subjects WHERE t ~ %L', rpad('(?x)ab', 8193)), '~');

SELECT stays_on_host($$SELECT t FROM planes WHERE 'ab' ~ t$$, '~');
SELECT stays_on_host($$SELECT id FROM subjects WHERE regexp_like(t, '(')$$, 'regexp_like', '2201B');
SELECT stays_on_host($$SELECT id FROM subjects WHERE id < 0 AND regexp_like(t, '(')$$, 'regexp_like');

-- A parameter's pattern is not known at planning.
SET plan_cache_mode = force_generic_plan;
PREPARE search (text, int) AS SELECT id FROM subjects WHERE id > $2 AND t ~ $1;
SELECT same_as_stock($$EXECUTE search('^a', 0)$$, max_rechecked => 0);
SELECT same_as_stock($$EXECUTE search(NULL, 0)$$, max_rechecked => 0);
SELECT same_as_stock($$EXECUTE search('a[ab]{12}c', 0)$$);
SELECT same_as_stock($$EXECUTE search('(', 0)$$, error => '2201B');
SELECT same_as_stock($$EXECUTE search('(', 1000)$$, max_rechecked => 0);
PREPARE search_similar (text) AS SELECT id FROM subjects WHERE t SIMILAR TO $1;
SELECT same_as_stock($$EXECUTE search_similar('a%')$$, max_rechecked => 0);
RESET plan_cache_mode;

-- Patterns made of random pieces, against every short string of a small alphabet.
SELECT setseed(0.5);
CREATE TABLE strings AS
SELECT concat(a, b, c, d) AS t
FROM unnest(ARRAY['', 'a', 'B', ' ', E'\n', '本']) a, unnest(ARRAY['', 'a', 'b', 'é', '1']) b,
     unnest(ARRAY['', 'a', 'b', E'\n', '本']) c, unnest(ARRAY['', 'a', 'É', '-']) d;
CREATE FUNCTION any_of(VARIADIC choices text[]) RETURNS text
LANGUAGE sql AS $$ SELECT choices[1 + floor(random() * cardinality(choices))] $$;
CREATE FUNCTION random_pattern(depth int) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    RETURN CASE
        WHEN depth = 0 AND random() < 0.25 THEN any_of('^', '$', '\m', '\M', '\y', '\Y', '(?=a)', '(?<!ab)')
        WHEN depth = 0 THEN any_of('a', 'b', 'é', '本', '.', '\w', '\W', '\d', '\s', '[^a]', '[a-é]')
                            || any_of('', '', '', '*', '+', '?')
        WHEN random() < 0.7 THEN random_pattern(depth - 1) || random_pattern(depth - 1)
        ELSE format('(%s|%s)%s', random_pattern(depth - 1), random_pattern(depth - 1), any_of('', '*', '{2}'))
    END;
END
$$;
SELECT same_as_stock(format('SELECT t FROM strings WHERE regexp_like(t, %L, %L)',
                            random_pattern(1 + g % 2), any_of('', 'i', 'n')))
FROM generate_series(1, 300) g;
