-- IN, ANY and ALL. Short lists are compared element by element, and others are searched.

CREATE TABLE items AS
SELECT n, n::int2 AS small, n * 3000000000 AS large, n / 4.0::float8 AS x, (n / 10.0)::real AS r,
       date '2020-01-01' + n AS day, 'item ' || n AS s, ('v' || n)::varchar(9) AS v, ('c' || n)::char(8) AS c,
       (n / 8.0)::numeric(9, 3) AS price, round(n * 1e20 / 8, abs(n) % 3) + n % 2 * 0.5 AS wide, md5(n::text)::uuid AS u, n % 2 = 0 AS flag
FROM (SELECT generate_series(-50, 200) UNION ALL SELECT NULL) numbers (n);
INSERT INTO items (n, large, x, r, day, s, c) VALUES
    (2147483647, 9223372036854775807, 'NaN', 'NaN', 'infinity', '', ''),
    (-2147483648, -9223372036854775808, '-0', '-Infinity', '-infinity', 'naïve café ', 'é');

SELECT same_results('items', ARRAY[
    'n IN (1, 5)', 'n NOT IN (1, 5, 7, 9)', 'n IN (1, NULL)', 'n NOT IN (NULL, 1)', $$n = ANY ('{}')$$, $$n <> ALL ('{}')$$,
    $$n = ANY ('{NULL}')$$, 'n = ANY (NULL)', $$n < ALL ('{{1,2},{3,4}}')$$, 'small IN (1, 65537)',
    'n = ANY (ARRAY[small, 7, NULL])', '3 > ALL (ARRAY[n, small - 1])', $$flag = ANY ('{t,t,NULL,t,t}')$$,
    $$s IN ('item 1', '')$$, $$c IN ('c1', 'c2  ')$$]);

-- Every array below is a parameter of the same kernel. The result is compared with true and false.
SET plan_cache_mode = force_generic_plan;
CREATE PROCEDURE prepare_search(name text, type text, tests text[]) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('PREPARE %I (%s, int, boolean) AS SELECT n FROM items WHERE CASE $2 %s END = $3', name, type,
                   (SELECT string_agg(format('WHEN %s THEN %s', n, test), ' ') FROM unnest(tests) WITH ORDINALITY t (test, n)));
END
$$;
CREATE FUNCTION same_searches(name text, type text, tests text[], lists text[]) RETURNS SETOF text
LANGUAGE plpgsql AS $$
BEGIN
    CALL prepare_search(name, type, tests);
    RETURN QUERY
    SELECT same_as_stock(format('EXECUTE %I (%L, %s, %L)', name, list, n, wanted), max_rechecked => 0,
                         description => format('%s is %s for %s', test, wanted, left(list, 60)))
    FROM unnest(tests) WITH ORDINALITY t (test, n), unnest(lists || '{"{}","{NULL}",NULL}') list, unnest('{t,f}'::boolean[]) wanted;
END
$$;

SELECT same_searches('integers', 'int8[]',
    ARRAY['n = ANY ($1)', 'n <> ALL ($1)', 'n = ALL ($1)', 'n <> ANY ($1)', 'small >= ANY ($1)', 'n < ALL ($1)', 'large = ANY ($1)'],
    ARRAY['{7}', '{7,7,NULL}', '{{1,2},{-3,4294967301}}', '[0:2]={0,63,64}', '{0,65535}', '{0,65536}',
          '{9223372036854775807,-9223372036854775808,2147483647,3000000000}',
          (SELECT array_agg(g * 3)::text FROM generate_series(-5000, 4999) g),
          (SELECT array_agg(g * 1500000000::int8 + g % 3)::text FROM generate_series(-5000, 4999) g)]);
SELECT same_searches('floats', 'float8[]', ARRAY['x = ANY ($1)', 'r = ANY ($1)', '-x <> ALL ($1)', 'x > ALL ($1)'],
    ARRAY['{0,0.25,0.1,0.5}', '{-0,NaN,-Infinity}', (SELECT array_agg(g / 8.0)::text FROM generate_series(1, 10000) g)]);
SELECT same_searches('days', 'timestamp[]', ARRAY['day = ANY ($1)'],
    ARRAY['{2020-01-02,"2020-01-03 00:00:01",infinity}']);
SELECT same_searches('texts', 'text[]', ARRAY['s = ANY ($1)', 's <> ALL ($1)', 'v = ANY ($1)', 'c = ANY ($1::bpchar[])', 'c = ANY ($1)',
          'lower(s) = ANY ($1)'],
    ARRAY['{"item 1","item 100","item 200","item 2 ",v1,c1,"c2 "}', '{"","naïve café ",é,NULL}',
          (SELECT array_agg((ARRAY['item ', 'v', 'c'])[1 + g % 3] || g)::text FROM generate_series(1, 10000) g)]);
SELECT same_searches('numerics', 'numeric[]', ARRAY['price = ANY ($1)', 'n <> ALL ($1)', 'wide = ANY ($1)', 'wide <> ALL ($1)'],
    ARRAY['{0,0.125,-0.12500,0.1251,2.0,2.5e19,-2.5e19,12500000000000000000.500,-12500000000000000000.5,1e-30}',
          (SELECT array_agg(g * 1e20 / 8 + g % 3 * 0.5)::text FROM generate_series(-5000, 4999) g)]);
SELECT same_as_stock($$EXECUTE numerics ('{NaN,2.5e19}', 3, true)$$);
SELECT same_searches('uuids', 'uuid[]', ARRAY['u = ANY ($1)', 'u <> ALL ($1)'],
    ARRAY[ARRAY[md5('1')]::text, (SELECT array_agg(md5((g * 3)::text))::text FROM generate_series(1, 10000) g)]);

-- A written list, an OR of equalities and a subquery's array are searched too.
CREATE FUNCTION terms(pattern text, separator text, count int) RETURNS text
LANGUAGE sql AS $$ SELECT string_agg(format(pattern, g * 2), separator) FROM generate_series(1, count) g $$;
SELECT same_as_stock(format('SELECT n FROM items WHERE n IN (%s)', terms('%s', ', ', 10000)), max_rechecked => 0, description => 'IN');
SELECT same_as_stock('SELECT n FROM items WHERE ' || terms('n = %s', ' OR ', 10000), max_rechecked => 0, description => 'OR');
SELECT same_as_stock(format('SELECT n FROM items WHERE (%s AND x > 5 AND n <> 77) OR flag IS NULL', terms('n <> %s', ' AND ', 3000)),
                     max_rechecked => 0, description => 'AND');
SELECT same_as_stock('SELECT n FROM items WHERE n = ANY (ARRAY(SELECT generate_series(1, 1000000, 3)))', max_rechecked => 1);

-- An array that cannot be built is an error only for the rows that reach it.
PREPARE ragged (int[], int) AS SELECT n FROM items WHERE n > $2 AND n = ANY (ARRAY[$1, '{1,2}']);
SELECT same_as_stock($$EXECUTE ragged ('{3,4}', 0)$$, max_rechecked => 0);
SELECT same_as_stock($$EXECUTE ragged ('{3}', 0)$$, error => '2202E');
SELECT same_as_stock($$EXECUTE ragged ('{3}', 2147483647)$$, max_rechecked => 0);

CREATE TABLE tagged AS SELECT 1 AS n, '{1,2}'::int[] AS tags;
SELECT stays_on_host('SELECT n FROM tagged WHERE n = ANY (tags)', 'tags');
