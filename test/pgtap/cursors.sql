-- Cursors move both ways across segments as they do over a sequential scan.

CALL create_sparse_table('spread', 3500);

-- What each FETCH returned.
CREATE FUNCTION walk(query text, moves text[], offload boolean) RETURNS text[]
LANGUAGE plpgsql AS $$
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
