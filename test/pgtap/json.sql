-- jsonb. The host extracts each field, so conditions that differ only in their path share a kernel.

CREATE TABLE scalars AS SELECT value::jsonb FROM unnest(ARRAY[
    'null', 'true', 'false', '""', '"a"', '"k"', '"é\n\"\\\u0001\u007f/\b\f\r\t"', '"1"', '"true"', '"null"',
    '"["', '0', '0.00', '-0', '1', '1.0', '1.000', '10', '100', '1e2', '1.5', '-1.50', '0.001', '-0.00001',
    '10000', '12345678.90123', '9223372036854775807', '-9223372036854775808', '1e40', '1.0e40', '1e-70',
    '123456789012345678901234567890.10']) value;

CREATE TABLE documents (id serial, doc jsonb);
INSERT INTO documents (doc)
SELECT unnest(ARRAY[value, jsonb_build_array(value, 2), jsonb_build_object('k', value),
                    jsonb_build_object('', 'x', 'b', 1, 'k', jsonb_build_object('k', value, '0', 'zero')),
                    jsonb_build_object('k', jsonb_build_array('a', value), 'é', value)])
FROM scalars;
INSERT INTO documents (doc) VALUES (NULL), ('{}'), ('[]'), ('{"k": {}}'), ('{"k": []}'), ('[["k"]]'), ('[{"k": 1}]');
-- Every 32nd entry of a container holds an offset in place of a length. The larger ones are
-- compressed, and the largest out of line.
INSERT INTO documents (doc)
SELECT unnest(ARRAY[jsonb_object_agg('k' || g, g), jsonb_agg('k' || g),
                    jsonb_object_agg(md5(g::text), g) || '{"k": 1.0}'])
FROM unnest('{15,16,17,31,32,33,34,64,65,66,200,2000}'::int[]) size, generate_series(1, size) g GROUP BY size;

-- One expression at a time, since it is the shape of the whole condition that selects a kernel.
CREATE FUNCTION same_result(expression text, max_rechecked int DEFAULT 0) RETURNS text
LANGUAGE sql AS $$ SELECT same_results('documents', ARRAY[expression], max_rechecked) $$;

SELECT same_result(expression) FROM unnest(ARRAY[
    $$doc->>'k'$$, $$doc->>''$$, $$doc->>'é'$$, $$doc->>'0'$$, $$doc->'k'->>'k'$$, $$doc->'k'->>1$$,
    'doc->>0', 'doc->>1', 'doc->>2', 'doc->>-1', 'doc->>-2', 'doc->>-3', 'doc->>31', 'doc->>32', 'doc->>33',
    'doc->>(-2147483648)::int', $$doc->'k'->0->-1->>0$$, $$doc->0->>'k'$$, $$doc#>>'{}'$$, $$doc#>>'{0}'$$,
    $$doc#>>'{k,0}'$$, $$doc#>>'{k,-1}'$$, $$doc#>>'{k," +1"}'$$, $$doc#>>'{k,"1 "}'$$, $$doc#>>'{k,""}'$$,
    $$doc#>>'{4294967296}'$$, $$doc#>>'{{k},{k}}'$$, $$doc#>'{k}'->>0$$, $$doc->'k'#>>'{0}'$$,
    $$jsonb_extract_path_text(doc, 'k', 'k')$$, 'jsonb_typeof(doc)', $$jsonb_typeof(doc->'k')$$]) expression;
SELECT same_result(format('doc->>%L', 'k' || n))
FROM unnest('{0,1,9,10,16,17,31,32,33,34,63,64,65,66,99,100,101,200,1000,2000,2001}'::int[]) n;

SELECT same_result(format('%s = %L', field, value)) FROM scalars, unnest(ARRAY['doc', $$doc->'k'$$]) field;
SELECT same_result($$doc#>'{k,1}' <> '1'$$);
SELECT same_result($$doc->0 IS NULL$$);
SELECT same_results('documents', ARRAY[$$doc->'k' IN ('1', '"a"', 'null', 'true', '1.5')$$,
                                       $$coalesce(doc->'k', doc->0, '1') = '1'$$, $$lower(doc->>'k') LIKE '%a%'$$]);
-- Two arrays or two objects are compared by PostgreSQL.
SELECT same_result($$doc->'k' = '["a", 1.00]'$$, max_rechecked => 33);
SELECT same_result($$doc->'k'->1 = doc->'é'$$);

SELECT same_result(format('%s ? %L', field, key))
FROM unnest(ARRAY['doc', $$doc->'k'$$]) field, unnest(ARRAY['k', '', 'a', 'é', '1', 'true', 'k33', 'k2000']) key;
SELECT same_result(format('doc %s %L', operator, keys))
FROM unnest('{?|,?&}'::text[]) operator,
     unnest(ARRAY['{}', '{NULL}', '{k}', '{k,é}', '{"",b,NULL}', '{k1,k66}', '{x,a}']) keys;

SELECT same_result(format('doc @> %L', jsonb_build_object('k', value))) FROM scalars;
SELECT same_result(expression) FROM unnest(ARRAY[
    $$doc @> '{}'$$, $$doc->'k' @> '{}'$$, $$doc->'k' @> '{"k": 1, "0": "zero"}'$$,
    $$doc @> '{"b": 1.0, "": "x"}'$$, $$'{"k": null}' <@ doc$$]) expression;

-- Each value alone, so that an error in one does not hide the others.
CREATE TABLE castable (id serial, doc jsonb);
INSERT INTO castable (doc) SELECT format('{"v": %s}', value)::jsonb FROM unnest(ARRAY[
    'null', 'true', 'false', '[]', '{}', '0', '1', '-7', '1.0', '0.49', '0.5', '-0.5', '2.5', '-0.001',
    '32767.4', '32767.5', '-32768', '-32769', '2147483647', '2147483648', '-2147483648.4', '-2147483648.5',
    '9223372036854775807', '9223372036854775807.5', '-9223372036854775807', '9223372036854775808',
    '288230376151711743', '288230376151711744', '0.000000000000000001', '0.0000000000000000001',
    '0.1', '16777217.0000000001', '3.4e38', '3.5e38', '1e-40', '1e-50', '1e308', '1e309', '1e-320', '1e-400',
    '"12"', '"-0"', '"007"', '"+1"', '" 1 "', '"1.50"', '".5"', '"5."', '"."', '"-"', '""', '"1e3"', '"1e-400"',
    '"0x10"', '"1.2.3"', '"NaN"', '"-Infinity"', '"t"', '"YES"', '"of"', '"o"', '" on"', '"truer"']) value;
INSERT INTO castable (doc) VALUES (NULL), ('{}');

CREATE FUNCTION test_cast(expression text, type text, max_rechecked int) RETURNS SETOF text
LANGUAGE plpgsql AS $$
DECLARE
    example record;
    agrees text := format('(%s = result OR %1$s IS NULL AND result IS NULL)', expression);
BEGIN
    EXECUTE format('CREATE TABLE solved (id int, doc jsonb, result %s, error text)', type);
    FOR example IN SELECT * FROM castable LOOP
        BEGIN
            EXECUTE format('INSERT INTO solved SELECT *, %s FROM castable WHERE id = $1', expression)
            USING example.id;
        EXCEPTION WHEN data_exception THEN
            INSERT INTO solved VALUES (example.id, example.doc, NULL, SQLSTATE);
        END;
    END LOOP;
    FOR example IN SELECT * FROM solved WHERE error IS NOT NULL LOOP
        RETURN NEXT same_as_stock(format('SELECT id FROM solved WHERE id = %s AND %s', example.id, agrees),
                                  error => example.error, description => expression || ' of ' || example.doc);
    END LOOP;
    UPDATE solved SET id = 0 WHERE error IS NULL;
    RETURN NEXT same_as_stock('SELECT doc FROM solved WHERE id = 0 AND ' || agrees, max_rechecked => max_rechecked);
    DROP TABLE solved;
END
$$;
-- From PostgreSQL 16 on, "0x10" is one more value that casts and is rechecked, and from 18 on so is null.
SELECT test_cast(format('(doc%s''v'')::%s', operator, type), type, rechecked)
FROM (VALUES ('int2', 0, 3), ('int4', 0, 3), ('int8', 1, 4), ('float4', 1, 6), ('float8', 1, 6),
             ('numeric', 14, 21), ('bool', 0, 2)) targets (type, of_value, of_text),
     LATERAL (VALUES ('->', of_value + (current_setting('server_version_num')::int >= 180000)::int), ('->>', of_text)) casts (operator, rechecked);

SELECT same_as_stock($$SELECT id FROM castable WHERE jsonb_typeof(doc->'v') = 'number'
                       AND (doc->>'v')::numeric * 2 > 0.9$$);
-- The device must not hide the cast's error by testing the cheaper condition first.
SELECT same_as_stock($$SELECT id FROM castable WHERE ((doc->>'v')::int > 0 OR doc ? 'w')
                       AND id + id + id + id + id + id + id < 0$$, error => '22P02');

SET plan_cache_mode = force_generic_plan;
PREPARE by_value (jsonb) AS SELECT id FROM documents WHERE doc->'k' = $1;
SELECT same_as_stock(format('EXECUTE by_value(%L)', value), max_rechecked => 0)
FROM unnest(ARRAY['1.00', '"a"', NULL]) value;
PREPARE by_key (text) AS SELECT id FROM documents WHERE doc ? $1;
SELECT same_as_stock(format('EXECUTE by_key(%L)', key), max_rechecked => 0)
FROM unnest(ARRAY['k', 'k65', NULL, repeat('k', 1023)]) key;
SELECT same_as_stock(format('EXECUTE by_key(%L)', repeat('k', 1024)));
PREPARE by_path (text) AS SELECT id FROM documents WHERE doc->>$1 = 'a';
SELECT stays_on_host($$EXECUTE by_path('k')$$, '->>');
RESET plan_cache_mode;

CREATE DOMAIN settings AS jsonb CHECK (VALUE IS NOT NULL);
CREATE TABLE defaulted AS SELECT 1 AS id;
ALTER TABLE defaulted ADD doc jsonb DEFAULT '{"k": "a"}', ADD other settings DEFAULT '{"k": "a"}';
SELECT same_as_stock($$SELECT id FROM defaulted WHERE doc->>'k' = other->>'k'$$, max_rechecked => 0);

-- Each limit, from both sides.
CREATE TABLE large (fits boolean, doc jsonb);
INSERT INTO large VALUES
    (true,  jsonb_build_object('k', 'a', 'padding', repeat('.', 4194000))),
    (false, jsonb_build_object('k', 'a', 'padding', repeat('.', 4194304))),
    (true,  jsonb_build_object('k', repeat('.', 262144))),
    (false, jsonb_build_object('k', repeat('.', 262145))),
    (true,  '{"k": [1e100000, 1e100000]}'),
    (false, '{"k": [1e100000, 1e100000, 1e100000]}'),
    (true,  jsonb_build_object('k', (repeat('[', 64) || repeat(']', 64))::jsonb)),
    (false, jsonb_build_object('k', (repeat('[', 65) || repeat(']', 65))::jsonb));
SELECT same_as_stock($$SELECT fits FROM large WHERE fits AND doc->>'k' <> 'b'$$, max_rechecked => 0);
SELECT same_as_stock($$SELECT fits FROM large WHERE doc->>'k' <> 'b'$$);
SELECT is(offload_counter($$SELECT fits FROM large WHERE doc->>'k' <> 'b'$$, 'Rows Rechecked'), 4::bigint);
-- More text than one batch has room for.
CREATE TABLE swollen AS SELECT '{"k": 1e100000}'::jsonb AS doc FROM generate_series(1, 400);
SELECT same_as_stock($$SELECT count(*) FROM swollen WHERE doc->>'k' <> 'b'$$);

SELECT same_result(format('doc->>%L', repeat('k', 256)));
SELECT stays_on_host(format($$SELECT id FROM documents WHERE doc->>%L = 'a'$$, repeat('k', 257)), '->>');
SELECT same_result(format('doc#>>%L', array_fill(0, '{32}')));
SELECT stays_on_host(format($$SELECT id FROM documents WHERE doc#>>%L = 'a'$$, array_fill(0, '{33}')), '#>>');
SELECT same_result(format('doc @> %L', jsonb_object_agg('k' || g, g))) FROM generate_series(1, 16) g;
SELECT stays_on_host(format('SELECT id FROM documents WHERE doc @> %L', jsonb_object_agg('k' || g, g)), '@>')
FROM generate_series(1, 17) g;

SELECT stays_on_host('SELECT id FROM documents WHERE ' || condition, 'doc') FROM unnest(ARRAY[
    $$doc @> '{"k": ["a"]}'$$, $$doc @> '[2]'$$, $$doc <@ '{"k": 1}'$$, $$doc#>>'{k,NULL}' = 'a'$$,
    $$doc->id IS NULL$$, $$doc ? (doc->>0)$$, $$doc->'k' > '1'$$, $$(doc->>'day')::date > '2020-01-01'$$,
    $$coalesce(doc, '{}')->>'k' = 'a'$$, format('doc ?| %L', array_fill(1, '{513}'))]) condition;
