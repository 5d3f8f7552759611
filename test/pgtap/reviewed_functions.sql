-- Walks every built-in function, so that whichever the extension trusts is put to the test.
SET client_min_messages = warning;

-- Every way known for a built-in function to reach a user's code leads to trip().
CREATE SEQUENCE trips;
CREATE FUNCTION trip() RETURNS int LANGUAGE plpgsql STABLE AS $$ BEGIN RETURN nextval('trips'); END $$;
CREATE TYPE mood AS ENUM ('ok');
CREATE FUNCTION mood_json(mood) RETURNS json STABLE RETURN to_json(trip());
CREATE CAST (mood AS json) WITH FUNCTION mood_json(mood);
CREATE FUNCTION mood_order(mood, mood) RETURNS int LANGUAGE plpgsql STABLE AS $$ BEGIN RETURN trip() * 0; END $$;
CREATE FUNCTION mood_equal(a mood, b mood) RETURNS boolean STABLE RETURN mood_order(a, b) = 0;
CREATE OPERATOR === (LEFTARG = mood, RIGHTARG = mood, FUNCTION = mood_equal);
CREATE OPERATOR CLASS mood_ops DEFAULT FOR TYPE mood USING btree AS OPERATOR 3 ===, FUNCTION 1 mood_order(mood, mood);
CREATE DOMAIN checked AS int CHECK (trip() > 0);
CREATE TYPE boxed AS (a checked);

-- Functions tend to accept the usual values, and to reject the hostile ones.
CREATE TABLE samples (type regtype, usual text, hostile text);
INSERT INTO samples VALUES
    ('bool', 'true', 'false'), ('int2', '2', '-32768'), ('int4', '2', '-2147483648'), ('int8', '2', '0'),
    ('float4', '0.1234567', 'Infinity'), ('float8', '0.123456789012', '-1e308'), ('numeric', '1.5', '-1e400'),
    ('text', 'CST', 'SELECT trip()'), ('varchar', 'a b', '\'), ('bpchar', 'a ', '\'), ('name', 'a', '('),
    ('bytea', '\x01ff', ''), ('date', '2024-01-02', '5874897-12-31'), ('time', '12:00', '24:00'),
    ('timetz', '12:00+03', '24:00-15'), ('timestamp', '2024-01-02 12:00', '294276-12-31'),
    ('timestamptz', '2024-01-02 12:00+03', '294276-12-31'), ('interval', '1 day 2 hours', '178000000 years'),
    ('uuid', md5('a'), md5('b')), ('json', '{"a": 1}', '1'), ('jsonb', '{"a": 1}', '1'),
    ('text[]', '{a,b}', '{{NULL}}'), ('int4[]', '{1,2}', '{-1}'), ('float8[]', '{0.123456789012}', '{}'),
    ('mood', 'ok', 'ok'), ('mood[]', '{ok}', '{ok,ok}'), ('boxed', NULL, NULL);

-- Each function whose arguments have samples, once for each type that stands for a polymorphic one.
CREATE TABLE calls AS
SELECT DISTINCT format('pg_catalog.%I', proname) AS name, provolatile = 'i' AS is_immutable, types
FROM pg_proc, unnest('{float8,mood,boxed}'::regtype[]) element,
     LATERAL (SELECT array_agg(CASE WHEN typtype <> 'p' THEN oid
                                    WHEN typname LIKE 'any%array' THEN (element || '[]')::regtype
                                    WHEN typname LIKE 'any%' THEN element END::regtype ORDER BY position)
              FROM unnest(proargtypes) WITH ORDINALITY given (type, position) JOIN pg_type ON oid = type) chosen (types)
WHERE pronamespace = 'pg_catalog'::regnamespace AND prokind = 'f' AND NOT proretset AND provolatile <> 'v'
      AND types <@ ARRAY(SELECT type FROM samples);

CREATE TABLE operands ();
SELECT format('ALTER TABLE operands ADD %I %s', type, type) FROM samples \gexec
SELECT format('INSERT INTO operands VALUES (%s)', string_agg(quote_nullable(usual), ', ')) FROM samples \gexec
VACUUM FREEZE operands, operands;

-- No row reaches the call, so PostgreSQL never makes it. The scan computes it ahead if it dares.
CREATE FUNCTION compute_ahead(call calls, OUT is_offloaded boolean, OUT has_tripped boolean, OUT error text)
LANGUAGE plpgsql SET pg_offload.enabled = on SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    trips bigint := nextval('trips');
    statement text;
    first_line text;
BEGIN
    BEGIN
        EXECUTE format('PREPARE probe(%s) AS SELECT FROM operands WHERE CASE WHEN "integer" < 0 THEN %s(%s) IS NULL END',
                       array_to_string(call.types, ', '), call.name,
                       (SELECT string_agg('$' || n, ', ') FROM generate_subscripts(call.types, 1) n));
    EXCEPTION WHEN syntax_error_or_access_rule_violation OR feature_not_supported THEN
        RETURN;
    END;
    FOR statement IN
        SELECT format('EXECUTE probe(%s)', string_agg(quote_nullable(value), ', ' ORDER BY position))
        FROM unnest(call.types) WITH ORDINALITY given (type, position) JOIN samples USING (type),
             LATERAL (VALUES (1, usual), (2, hostile)) kinds (kind, value) GROUP BY kind
    LOOP
        IF is_offloaded IS NULL THEN
            EXECUTE 'EXPLAIN ' || statement INTO first_line;
            is_offloaded := first_line LIKE '%OffloadScan%';
        END IF;
        EXIT WHEN NOT is_offloaded;
        BEGIN
            EXECUTE statement;
        EXCEPTION WHEN OTHERS THEN
            error := SQLERRM;
        END;
    END LOOP;
    DEALLOCATE probe;
    has_tripped := nextval('trips') > trips + 1;
END
$$;
CREATE TABLE computed AS SELECT name, types, outcome.* FROM calls, compute_ahead(calls) outcome;
SELECT is_empty('SELECT name, types FROM computed WHERE has_tripped', 'nothing that is computed ahead runs a user''s code');
SELECT is_empty('SELECT name, types, error FROM computed WHERE error IS NOT NULL', 'or fails the query');
SELECT cmp_ok(count(*), '>', 800::bigint, 'most functions are computed ahead') FROM computed WHERE is_offloaded;

-- Changes every setting that a function may follow, until the transaction ends.
CREATE FUNCTION change_settings() RETURNS void LANGUAGE sql AS $$
    SELECT set_config(name, value, true)
    FROM (SELECT name, CASE WHEN vartype = 'bool' THEN (NOT setting::boolean)::text
                            ELSE (array_remove(enumvals, setting))[1] END
          FROM pg_settings
          WHERE context = 'user' AND vartype IN ('bool', 'enum') AND category ~ '^(Client Conn|Version and)'
                AND name !~ 'transaction|client_min_messages|standard_conforming_strings|escape_string_warning'
          UNION ALL VALUES ('TimeZone', 'Asia/Shanghai'), ('timezone_abbreviations', 'Australia'),
                           ('DateStyle', 'German, DMY'), ('extra_float_digits', '-10'),
                           ('lc_numeric', 'en_US.UTF-8'), ('lc_monetary', 'en_US.UTF-8'),
                           ('default_text_search_config', 'simple')) changes (name, value)
$$;

-- No device has hash_array, so the host computes all of it as a column.
CREATE TABLE queries AS
SELECT format('SELECT sum(hash_array(ARRAY[%s(%s)])) FROM operands', name,
              (SELECT string_agg(quote_ident(type::text), ', ') FROM unnest(types) type)) AS query
FROM calls WHERE is_immutable AND NOT types && '{mood,mood[]}'
UNION ALL
SELECT format('SELECT sum(hashtext(%I::text)) FROM operands', type) FROM samples;
DELETE FROM queries WHERE (try_statement(query, false)).error_code IS NOT NULL;

SET TimeZone = 'America/Chicago';
SELECT is_empty('SELECT query, error_message FROM queries, try_statement(query, true) WHERE error_code IS NOT NULL', 'the columns are computed');
SELECT cmp_ok(count(*), '>', 700::bigint, 'most become resident') FROM offload.list_cache();
BEGIN;
SELECT change_settings();
SELECT is_empty('SELECT * FROM queries WHERE difference_from_stock(query, NULL, false) IS NOT NULL',
                'no resident column follows a setting');
COMMIT;
