-- Running a query with or without offload, and reading its plan.

-- The rows that a statement returns, as text, or its error. Whatever it changed is rolled back.
CREATE FUNCTION try_statement(statement text, offload boolean,
                              OUT rows text[], OUT error_code text, OUT error_message text)
LANGUAGE plpgsql AS $$
DECLARE
    line text;
BEGIN
    PERFORM set_config('pg_offload.enabled', offload::text, true);
    -- A prepared statement must be planned again under this setting.
    IF statement ~ '\mEXECUTE\M' THEN
        DISCARD PLANS;
    END IF;

    rows := '{}';
    IF statement ~ '^EXPLAIN' THEN
        FOR line IN EXECUTE statement LOOP
            rows := rows || line;
        END LOOP;
    ELSIF statement ~ '^EXECUTE' THEN
        DECLARE
            result record;
        BEGIN
            FOR result IN EXECUTE statement LOOP
                rows := rows || result::text;
            END LOOP;
        END;
    ELSE
        -- A loop would use a cursor, which rules out parallel workers. MATERIALIZED has the
        -- statement planned as if it stood alone.
        EXECUTE format($query$WITH result AS MATERIALIZED (%s)
                              SELECT coalesce(array_agg(ROW(result.*)::text), '{}') FROM result$query$,
                       statement)
        INTO rows;
    END IF;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION
    WHEN SQLSTATE 'UNDO0' THEN
        NULL;
    WHEN OTHERS THEN
        rows := NULL;
        error_code := SQLSTATE;
        error_message := SQLERRM;
END
$$;

-- EXPLAIN's lines with offload on.
CREATE FUNCTION explain_offloaded(query text, options text) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    outcome record := try_statement(format('EXPLAIN (%s) %s', options, query), true);
BEGIN
    IF outcome.error_code IS NOT NULL THEN
        RAISE '%', outcome.error_message USING ERRCODE = outcome.error_code, DETAIL = query;
    END IF;
    RETURN outcome.rows;
END
$$;

-- Every node of the plan with offload on, as EXPLAIN's JSON.
CREATE FUNCTION plan_nodes(query text, options text DEFAULT 'COSTS OFF') RETURNS SETOF jsonb
LANGUAGE sql AS $$
    SELECT jsonb_path_query((explain_offloaded(query, options || ', FORMAT JSON'))[1]::jsonb,
                            'strict $.** ? (exists (@."Node Type"))')
$$;

CREATE FUNCTION offload_nodes(query text, options text DEFAULT 'COSTS OFF') RETURNS SETOF jsonb
LANGUAGE sql AS $$
    SELECT node FROM plan_nodes(query, options) node WHERE node->>'Custom Plan Provider' LIKE 'Offload%'
$$;

CREATE FUNCTION is_offloaded(query text) RETURNS boolean
LANGUAGE sql AS $$ SELECT EXISTS (SELECT FROM offload_nodes(query)) $$;

-- Whether the plan has a node that runs a whole subtree, and so may fall back.
CREATE FUNCTION has_program(query text) RETURNS boolean
LANGUAGE sql AS $$ SELECT EXISTS (SELECT FROM offload_nodes(query) n WHERE n->>'Custom Plan Provider' <> 'OffloadScan') $$;

-- One of EXPLAIN ANALYZE's counters, summed over the offloaded nodes.
CREATE FUNCTION offload_counter(query text, counter text) RETURNS bigint
LANGUAGE sql AS $$
    SELECT sum((node->>counter)::numeric)::bigint FROM offload_nodes(query, 'ANALYZE, TIMING OFF') node
$$;

-- Whether the node that runs a subtree starts workers to read a table.
CREATE FUNCTION has_workers(query text) RETURNS boolean
LANGUAGE sql AS $$ SELECT coalesce(offload_counter(query, 'Workers Launched'), 0) > 0 $$;

-- The conditions that table scans leave to PostgreSQL's evaluator, or NULL.
CREATE FUNCTION host_conditions(query text) RETURNS text
LANGUAGE sql AS $$
    SELECT string_agg(CASE WHEN node->>'Node Type' = 'Seq Scan' THEN node->>'Filter'
                           ELSE node->>'Host Filter' END, ', ')
    FROM plan_nodes(query) node
$$;

-- EXPLAIN for expected output: without what varies by device, major version or run.
CREATE FUNCTION explain(query text, options text DEFAULT 'ANALYZE OFF') RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT regexp_replace(regexp_replace(regexp_replace(line,
               '(Device|Tier|Time): .*', '\1: ...'),
               'actual time=\S+', 'actual'),
               '(rows=\d+)\.00', '\1')
    FROM unnest(explain_offloaded(query, 'COSTS OFF, SUMMARY OFF, BUFFERS OFF, ' || options)) line
$$;
