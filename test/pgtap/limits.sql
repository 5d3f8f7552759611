-- Each limit, from just inside and just outside.

CREATE TABLE numbers AS SELECT g AS n, 'item ' || g AS s FROM generate_series(1, 300) g;

CREATE FUNCTION terms(pattern text, separator text, count int) RETURNS text
LANGUAGE sql AS $$ SELECT string_agg(format(pattern, g), separator) FROM generate_series(1, count) g $$;
CREATE FUNCTION nested(levels int) RETURNS text
LANGUAGE sql AS $$ SELECT 'n' || repeat(' # 1', levels - 2) || ' > 5' $$;

-- Why the first condition that stays on the host does, or NULL.
CREATE FUNCTION refusal(test text, relation text DEFAULT 'numbers') RETURNS text
LANGUAGE sql SET pg_offload.enabled = on
AS $$ SELECT min(reason) FROM offload.why(format('SELECT FROM %I WHERE %s', relation, test)) $$;

SELECT same_as_stock('SELECT n FROM numbers WHERE ' || nested(100), max_rechecked => 0, description => '100 levels');
SELECT is(refusal(nested(101)), 'it is nested more than 100 levels deep', '101 levels');

-- Each term is an argument, a comparison and an OR.
SELECT same_as_stock('SELECT n FROM numbers WHERE ' || terms('n > 50 + %s', ' OR ', 200), max_rechecked => 0, description => '200 comparisons');
SELECT is(refusal(terms('n > 50 + %s', ' OR ', 201)), $$the table's kernel would have more than 600 operations$$, '201 comparisons');
SELECT is(refusal(terms('n::int8 / %s::int8 > 7', ' OR ', 66)), NULL, '66 costly terms');
SELECT is(refusal(terms('n::int8 / %s::int8 > 7', ' OR ', 67)), $$the table's kernel would have more than 600 operations$$, '67 costly terms');
SELECT same_as_stock('SELECT n FROM numbers WHERE ' || terms($$s ILIKE '%%M %s7%%'$$, ' OR ', 40), max_rechecked => 0, description => '40 patterns');

SELECT is(refusal(terms('n <> %s', ' AND ', 100)), NULL, '100 conditions');
SELECT is(refusal(terms('n <> %s', ' AND ', 101)), 'the table already has 100 conditions on the device', '101 conditions');

SELECT is(refusal(format('n = ANY (ARRAY[n, %s])', terms('%s', ', ', 99))), NULL, '100 elements');
SELECT is(refusal(format('n = ANY (ARRAY[n, %s])', terms('%s', ', ', 100))),
          'its list cannot be searched, and has more than 100 elements', '101 elements');

SELECT format('CREATE TABLE wide (%s)', terms('c%s int', ', ', 101)) \gexec
SELECT is(refusal(terms('c%s IS NULL', ' OR ', 100), 'wide'), NULL, '100 columns');
SELECT is(refusal(terms('c%s IS NULL', ' OR ', 101), 'wide'), $$the table's conditions would read more than 100 columns$$, '101 columns');

-- Far past the limits. A timeout stands for any work that grows faster than the condition.
SET jit = off;
SET max_stack_depth = '7MB';
SET statement_timeout = '120s';
SELECT is(refusal(terms('n > %s', ' OR ', 100000)), 'it has more than 2000 parts', 'an OR of 100,000 terms');
SELECT is(refusal(nested(5000)), 'it is nested more than 100 levels deep', '5,000 levels');
SELECT is(difference_from_stock('SELECT n FROM numbers WHERE ' || nested(5000), NULL, true), NULL, 'which PostgreSQL answers');

-- Forms that use an operand twice, nested as deeply as is allowed.
SELECT is(refusal(repeat('CASE ', 90) || '(SELECT 1)' || repeat(' WHEN 1 THEN 2 WHEN 2 THEN 1 END', 90) || ' = n'), NULL, 'CASE on a parameter');
SELECT is(refusal(repeat('CASE ', 50) || 'n' || repeat(' WHEN 1 THEN 2 WHEN 2 THEN 1 END', 50) || ' = 1'), NULL, 'CASE on a column');
SELECT is(refusal(repeat('(', 30) || 'n > 1' || repeat($$) = ANY ('{t,t,t,t,f}')$$, 30)), NULL, 'lists');
SELECT is(refusal(repeat('nullif(greatest(', 40) || 'n' || repeat(', 1), 2)', 40) || ' = 1'), NULL, 'NULLIF and GREATEST');

-- The reason is the final aggregation's, and not that of the workers' part of it.
CREATE TABLE many_aggregates WITH (parallel_workers = 2) AS SELECT generate_series(1, 1000) AS n;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET pg_offload.enabled = on;
SELECT matches(why.reason, 'would take more than 8192 bytes')
FROM (SELECT string_agg(format('max(n + %s)', i), ', ') FROM generate_series(1, 1100) i) aggregates (list),
     offload.why(format('SELECT %s FROM many_aggregates', list)) why;
