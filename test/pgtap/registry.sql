-- Every function of the registry lowers, and builds on the device. Its values are for its family's tests.

CREATE TYPE any_enum AS ENUM ('only');

-- Some rules need a constant, such as a unit or a pattern, so each argument is tried as these too.
CREATE TABLE constants (type regtype, value text);
INSERT INTO constants VALUES
    ('text', 'day'), ('text', 'hour'), ('text', 'UTC'), ('text', 'i'), ('text', '#'), ('int4', '1'), ('int4', '8'), ('bool', 'true'), ('interval', '1 hour'),
    ('timestamp', '2000-01-01'), ('timestamptz', '2000-01-01'), ('jsonb', '{"a": 1}'), ('text[]', '{a}');

-- Two columns of each type, so that comparisons need no constant, and a row of NULLs.
CREATE TABLE operands ();
INSERT INTO operands DEFAULT VALUES;
DO $$
DECLARE
    type regtype;
BEGIN
    FOR type IN SELECT DISTINCT unnest(proargtypes) FROM offload.functions JOIN pg_proc ON oid = function LOOP
        EXECUTE format('ALTER TABLE operands ADD %1$I %3$s %4$s, ADD %2$I %3$s %4$s', type || '1', type || '0',
                       CASE type WHEN 'anyenum'::regtype THEN 'any_enum' ELSE type::text END,
                       (SELECT 'COLLATE "C"' FROM pg_type WHERE oid = type AND typcollation <> 0));
    END LOOP;
END
$$;

-- The function's call with the most columns that is offloaded, as a condition, or NULL.
CREATE FUNCTION offloaded_call(function regprocedure) RETURNS text
LANGUAGE sql SET pg_offload.enabled = on AS $$
    WITH RECURSIVE calls (arguments, columns) AS (
        SELECT '{}'::text[], 0
        UNION ALL
        SELECT arguments || (CASE WHEN provariadic <> 0 AND cardinality(arguments) = pronargs - 1 THEN 'VARIADIC ' ELSE '' END || argument),
               columns + is_column
        FROM calls, pg_proc, LATERAL (SELECT proargtypes[cardinality(arguments)]::regtype) next (type),
             LATERAL (SELECT quote_ident(next.type::text || cardinality(arguments) % 2), 1
                      UNION ALL
                      SELECT format('%L::%s', value, type), 0 FROM constants WHERE type = next.type) choices (argument, is_column)
        WHERE oid = function AND cardinality(arguments) < pronargs)
    SELECT test
    FROM calls, pg_proc, format('pg_catalog.%I(%s) IS NULL', proname, array_to_string(arguments, ', ')) test
    WHERE oid = function AND cardinality(arguments) = pronargs AND columns > 0
          AND (SELECT bool_and(offloaded) FROM offload.why('SELECT FROM operands WHERE ' || test))
    ORDER BY columns DESC, test
    LIMIT 1
$$;

CREATE TABLE calls AS
SELECT function, offloaded_call(function) AS test, row_number() OVER (ORDER BY family, function::text) AS n
FROM offload.functions;
SELECT is_empty('SELECT function FROM calls WHERE test IS NULL', 'every function lowers');

SELECT same_as_stock('SELECT 1 FROM operands WHERE ' || string_agg(test, ' AND ' ORDER BY n),
                     description => format('%s to %s build', (array_agg(function ORDER BY n))[1], (array_agg(function ORDER BY n DESC))[1]))
FROM calls GROUP BY n / 40 ORDER BY n / 40;
