-- What is computed for a row that PostgreSQL never reaches has no effect, and cannot fail the query.
CREATE TABLE notes AS SELECT g AS id, 'order ' || g % 10 || ' ok ok' AS body FROM generate_series(1, 2000) g;
\set role pg_signal_backend
GRANT SELECT ON notes TO :role;

-- An error that is swallowed within a SECURITY DEFINER function would leave its owner as the user.
CREATE FUNCTION share(int) RETURNS int LANGUAGE sql SECURITY DEFINER AS 'SELECT 100 / $1';
CREATE TYPE mood AS ENUM ('ok');
CREATE FUNCTION mood_json(mood) RETURNS json LANGUAGE sql STABLE AS 'SELECT to_json(share(0))';
CREATE CAST (mood AS json) WITH FUNCTION mood_json(mood);
CREATE FUNCTION user_after(query text) RETURNS name LANGUAGE plpgsql AS $$
BEGIN
    SET LOCAL pg_offload.enabled = on;
    EXECUTE query;
    RETURN current_user;
END
$$;
SET ROLE :role;
SELECT is(user_after(format('SELECT FROM notes WHERE id < 9 AND CASE WHEN id < 0 THEN body = %s::text END', call)),
          :'role', call)
FROM unnest(ARRAY['to_json(''ok''::mood)', 'jsonb_build_array(''ok''::mood)', 'array_to_json(''{ok}''::mood[])']) call;
RESET ROLE;

-- Each of these would ask for more than a gigabyte, or take minutes.
SET statement_timeout = '60s';
SET plan_cache_mode = force_generic_plan;
PREPARE repeated (text, int) AS
SELECT count(*) FROM notes WHERE id < 9 AND CASE WHEN id < 0 THEN body = upper(repeat($1, $2)) ELSE true END;
SELECT same_as_stock('EXECUTE repeated(''a'', 270000000)', host_filter => true);
PREPARE folded (text) AS SELECT id FROM notes WHERE CASE WHEN id < 0 THEN body = upper($1) ELSE id < 9 END;
SELECT same_as_stock('EXECUTE folded(repeat(repeat(''a'', 1000), 270000))', max_rechecked => 0);
RESET plan_cache_mode;

INSERT INTO notes VALUES (0, repeat(repeat('a', 1000), 270000)), (-1, repeat('abcdefghij', 800) || ' x');
VACUUM FREEZE ANALYZE notes, notes;
SELECT aggregated(format('SELECT sum(length(%s)) FROM notes WHERE id > 0', expression))
FROM unnest(ARRAY['initcap(body)', 'substring(body FROM ''[0-9]+'')', 'substring(body FROM ''(\w+)(\w*) \1\2'')',
                  'replace(replace(body, ''a'', repeat(''b'', 900)), ''b'', repeat(''c'', 900))',
                  'repeat(body, CASE WHEN id > 0 THEN 1 ELSE 100000 END)']) expression;
SELECT aggregated('SELECT sum(CASE WHEN id > 0 THEN length(initcap(body)) END) FROM notes');
SELECT aggregated('SELECT sum(length(substring(body FROM ''[0-9]+''))) FILTER (WHERE id > 0) FROM notes WHERE id > -1');

-- An array of 8 kB can print as 85 MB.
CREATE TABLE samples AS
SELECT g AS id, CASE WHEN g > 2000 THEN ARRAY[g % 7]::numeric[] ELSE array_fill(1e131071, ARRAY[650]) END AS numbers
FROM generate_series(1, 3000) g;
SELECT aggregated('SELECT (numbers::text[])[1], count(*) FROM samples WHERE id > 2000 GROUP BY 1');

-- A long value that the query does need is a recheck.
INSERT INTO notes VALUES (9000, repeat('long', 9000));
SELECT same_as_stock('SELECT sum(hashtext(md5(body))) FROM notes WHERE id > 0', node => 'OffloadAgg', max_rechecked => 1);
