-- Enums, uuid and domains.

CREATE TYPE heat AS ENUM ('mild', 'warm', 'fierce');
ALTER TYPE heat ADD VALUE 'cold' BEFORE 'mild';
CREATE TABLE heats AS SELECT * FROM unnest(enum_range(NULL::heat) || NULL::heat) a, unnest(enum_range(NULL::heat) || NULL::heat) b;
SELECT same_comparisons('heats', '{a b}');
SELECT same_results('heats', ARRAY[$$a = 'warm'$$, $$a NOT IN ('cold', 'mild')$$, $$greatest(a, b, 'mild')$$,
                                   $$a = ANY ('{cold,warm,cold,warm,NULL}')$$, $$a > ALL ('{cold,mild,cold,mild,cold}')$$]);

-- A plan that is kept sees a label that is added later, between two others.
CREATE FUNCTION milder_than_fierce() RETURNS bigint
LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT count(*) FROM heats WHERE a < 'fierce'); END $$;
SET pg_offload.enabled = on;
SELECT milder_than_fierce() AS before \gset
ALTER TYPE heat ADD VALUE 'hot' AFTER 'warm';
ALTER TYPE heat ADD VALUE 'molten';
INSERT INTO heats VALUES ('hot', NULL), ('molten', NULL);
SELECT milder_than_fierce() AS after \gset
SET pg_offload.enabled = off;
SELECT is(ARRAY[:before, :after], '{15,16}', 'a new label takes its place in the order');
SELECT same_as_stock($$SELECT * FROM heats WHERE a < 'fierce'$$, max_rechecked => 0);

CREATE TYPE nothing AS ENUM ();
CREATE TABLE nothings AS SELECT NULL::nothing AS a, NULL::nothing AS b;
SELECT same_comparisons('nothings', '{a b}');

-- Either half may decide, and neither is signed.
CREATE TABLE some_uuids AS
SELECT (high || low)::uuid AS u
FROM unnest('{0000000000000000,7fffffffffffffff,8000000000000001,ffffffffffffffff}'::text[]) high,
     unnest('{0000000000000001,0100000000000000,8000000000000001,NULL}'::text[]) low;
CREATE TABLE uuids AS SELECT * FROM some_uuids, some_uuids other (v);
SELECT same_comparisons('uuids', '{u v}');
SELECT same_results('uuids', ARRAY[$$u = '80000000-0000-0001-8000-000000000001'$$, $$'7fffffff-ffff-ffff-0100-000000000000' < u$$,
                                   'coalesce(u, v)', 'least(u, v)']);

CREATE DOMAIN percent AS int CHECK (VALUE BETWEEN 0 AND 100);
CREATE DOMAIN share AS percent;
CREATE DOMAIN amount AS int;
CREATE DOMAIN code AS varchar(3);
CREATE DOMAIN spice AS heat;
CREATE TABLE domains AS
SELECT n::percent AS p, (100 - n)::share AS s, n AS plain, n::text::code AS c, 'warm'::spice AS h
FROM unnest('{0,50,100,NULL}'::int[]) n;
SELECT same_results('domains', ARRAY['p + 200', 'p < s', 'greatest(p, p)', 'plain::amount > 10', $$c = '50'$$,
                                     $$p = ANY ('{0,1,2,3,4}'::percent[])$$, $$h::heat > 'mild'$$]);
SELECT stays_on_host('SELECT * FROM domains WHERE (plain + 1)::percent > 5', 'percent', error => '23514');
