-- Cursors move both ways across segments as they do over a sequential scan.

CALL create_sparse_table('spread', 3500);

-- What each FETCH returned. A move may also be a SET, which ends with the walk.
CREATE FUNCTION walk(query text, moves text[], offload boolean) RETURNS text[]
LANGUAGE plpgsql SET TimeZone = 'UTC' SET application_name = '50' AS $$
DECLARE
    move text;
    fetched record;
    seen text[];
BEGIN
    PERFORM set_config('pg_offload.enabled', offload::text, true);
    EXECUTE 'DECLARE walker SCROLL CURSOR FOR ' || query;
    PERFORM set_config('pg_offload.enabled', 'off', true);
    FOREACH move IN ARRAY moves LOOP
        seen := seen || move;
        IF move LIKE 'SET %' THEN
            EXECUTE move;
            CONTINUE;
        END IF;
        FOR fetched IN EXECUTE format('FETCH %s FROM walker', move) LOOP
            seen := seen || fetched::text;
        END LOOP;
    END LOOP;
    EXECUTE 'CLOSE walker';
    RETURN seen;
END
$$;

CREATE FUNCTION same_walk(query text, VARIADIC moves text[]) RETURNS text
LANGUAGE sql AS $$
    SELECT ok_unless(ARRAY[
        CASE WHEN NOT is_offloaded('DECLARE walker SCROLL CURSOR FOR ' || query) THEN 'the cursor is not offloaded' END,
        CASE WHEN walk(query, moves, true) <> walk(query, moves, false) THEN 'the rows differ' END
    ], format('%s: %s', query, moves))
$$;

SELECT same_walk('SELECT id FROM spread WHERE n < 50', 'ALL', 'BACKWARD ALL', 'ALL');
SELECT same_walk('SELECT id FROM spread WHERE n < 50', 'PRIOR', 'NEXT', 'PRIOR', 'PRIOR', 'NEXT', 'RELATIVE 0');
SELECT same_walk('SELECT id FROM spread WHERE n < 50', 'LAST', 'NEXT', 'NEXT', 'PRIOR', 'BACKWARD 1500', 'FIRST');
-- The first segment ends after 1042 matching rows.
SELECT same_walk('SELECT id FROM spread WHERE n < 50', 'ABSOLUTE 1041', '3', 'BACKWARD 4', '2', 'PRIOR', 'NEXT', 'NEXT');
SELECT same_walk('SELECT id FROM spread WHERE n < 50', 'ABSOLUTE 3000', 'RELATIVE -2500', 'ABSOLUTE -700', 'RELATIVE 9999', 'PRIOR');
SELECT same_walk('SELECT id FROM spread WHERE n < 0', 'NEXT', 'PRIOR', 'LAST', 'FIRST');
SELECT same_walk('SELECT id FROM spread WHERE id < 3 OR id > 6998', '3', 'BACKWARD 2', 'ALL', 'BACKWARD ALL');
SELECT same_walk('SELECT id FROM spread WHERE n < 50 AND host_is_even(id)', '600', 'BACKWARD 200', 'ALL', 'BACKWARD ALL');

-- A setting that changes between two fetches holds from the next row on.
CREATE TABLE moments AS
SELECT id, n, timestamptz '2025-01-01 00:00+00' + id % 48 * interval '1 hour' AS at,
       timestamp '2025-01-01' + id % 48 * interval '1 hour' AS local, n::text AS label, repeat('x', 1000) AS padding
FROM spread;
VACUUM ANALYZE moments;
SET application_name = '50';

SELECT same_walk('SELECT id FROM moments WHERE ' || condition,
                 '3', $$SET LOCAL TimeZone = 'Asia/Tokyo'$$, '40', 'BACKWARD 5',
                 $$SET LOCAL TimeZone = 'America/Lima'$$, 'BACKWARD 5', $$SET LOCAL TimeZone = 'UTC'$$, 'ALL')
FROM (VALUES ($$extract(hour FROM at) < 3$$), ($$at::date = '2025-01-02'$$),
             ($$local < timestamptz '2025-01-01 05:00+00'$$), ($$at < timestamp '2025-01-01 12:00'$$)) AS conditions (condition);
SELECT same_walk('SELECT id FROM moments WHERE ' || condition,
                 '3', $$SET LOCAL application_name = '90'$$, '40', $$SET LOCAL application_name = '7'$$,
                 'BACKWARD 3', $$SET LOCAL application_name = '90'$$, 'ALL')
FROM (VALUES ($$n < current_setting('application_name')::int$$),
             ($$label ~ current_setting('application_name')$$),
             ($$n < (SELECT 5) + current_setting('application_name')::int$$)) AS conditions (condition);
-- The host takes over from a scan whose arguments keep changing.
SELECT same_walk($$SELECT id FROM moments WHERE n < current_setting('application_name')::int$$,
                 VARIADIC array_agg(move ORDER BY turn, move))
FROM generate_series(1, 12) turn, unnest(ARRAY['70', format('SET LOCAL application_name = %L', turn * 37 % 100)]) move;
