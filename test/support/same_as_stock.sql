-- Assertions with stock PostgreSQL as the oracle. Each is one pgTAP test.

-- How the offloaded outcome differs from stock's, or NULL. Stock must fail exactly when `error`
-- gives a SQLSTATE, so that a mistake in a test cannot pass as two equal errors.
CREATE FUNCTION difference_from_stock(query text, error text, ordered boolean) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    stock record := try_statement(query, false);
    offloaded record := try_statement(query, true);
    missing text[];
    extra text[];
BEGIN
    IF stock.error_code IS DISTINCT FROM error THEN
        RETURN format('the test expects %s, but stock gives %s', coalesce(error, 'rows'),
                      coalesce(stock.error_code || ': ' || stock.error_message, 'rows'));
    ELSIF (stock.error_code, stock.error_message) IS DISTINCT FROM
          (offloaded.error_code, offloaded.error_message) THEN
        RETURN format(E'stock:     %s\noffloaded: %s',
                      coalesce(stock.error_code || ': ' || stock.error_message, 'no error'),
                      coalesce(offloaded.error_code || ': ' || offloaded.error_message, 'no error'));
    ELSIF stock.rows IS NOT DISTINCT FROM offloaded.rows THEN
        RETURN NULL;
    END IF;

    missing := ARRAY(SELECT unnest(stock.rows) EXCEPT ALL SELECT unnest(offloaded.rows));
    extra := ARRAY(SELECT unnest(offloaded.rows) EXCEPT ALL SELECT unnest(stock.rows));
    IF cardinality(missing) + cardinality(extra) > 0 THEN
        RETURN format(E'%s rows missing: %s\n%s rows extra: %s',
                      cardinality(missing), missing[:5], cardinality(extra), extra[:5]);
    END IF;
    RETURN CASE WHEN ordered THEN 'the rows come in another order' END;
END
$$;

CREATE FUNCTION ok_unless(problems text[], description text) RETURNS text
LANGUAGE sql AS $$
    SELECT ok(found = '', regexp_replace(description, '\s+', ' ', 'g'))
           || CASE WHEN found = '' THEN '' ELSE E'\n' || diag(found) END
    FROM array_to_string(problems, E'\n') found
$$;

-- The query is offloaded and gives stock's rows or stock's error.
CREATE FUNCTION same_as_stock(
    query text,
    error text DEFAULT NULL,           -- the SQLSTATE that both must raise
    ordered boolean DEFAULT false,     -- compare the order of rows too
    host_filter boolean DEFAULT false, -- allow conditions that stay on the host
    max_rechecked bigint DEFAULT NULL, -- the most rows that the device may leave undecided
    node text DEFAULT 'Offload',       -- how the name of a node in the plan must start
    description text DEFAULT NULL,
    fallback text DEFAULT NULL         -- a pattern for why the stock subtree must run
) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    problems text[] := ARRAY[difference_from_stock(query, error, ordered)];
    rechecked bigint;
    reason text;
BEGIN
    IF NOT EXISTS (SELECT FROM offload_nodes(query) n WHERE starts_with(n->>'Custom Plan Provider', node)) THEN
        problems := problems || format('the plan has no %s node', node);
    ELSIF NOT host_filter THEN
        problems := problems || ('left on the host: ' || host_conditions(query));
    END IF;

    -- The fallback is stock's own plan, and so would pass any comparison.
    IF error IS NULL AND array_remove(problems, NULL) = '{}'
       AND (max_rechecked IS NOT NULL OR has_program(query)) THEN
        SELECT sum((n->>'Rows Rechecked')::bigint), min(n->>'Fallback') INTO rechecked, reason
        FROM offload_nodes(query, 'ANALYZE, TIMING OFF') n;
        IF fallback IS NOT NULL AND (reason ~ fallback) IS NOT TRUE THEN
            problems := problems || format('the test expects a fallback, and has %s', coalesce(reason, 'none'));
        ELSIF fallback IS NULL AND reason IS NOT NULL THEN
            problems := problems || ('fell back, because ' || reason);
        ELSIF max_rechecked IS NOT NULL AND (rechecked <= max_rechecked) IS NOT TRUE THEN
            problems := problems || format('%s rows rechecked, %s allowed', rechecked, max_rechecked);
        END IF;
    END IF;
    RETURN ok_unless(problems, coalesce(description, query));
END
$$;

-- The host evaluates the condition in which EXPLAIN shows `fragment`, and the outcome is stock's.
CREATE FUNCTION stays_on_host(query text, fragment text, error text DEFAULT NULL) RETURNS text
LANGUAGE sql AS $$
    SELECT ok_unless(ARRAY[
        difference_from_stock(query, error, false),
        CASE WHEN strpos(coalesce(host_conditions(query), ''), fragment) = 0
             THEN format('no condition on the host mentions %s', fragment) END,
        (SELECT 'on the device: ' || min(node->>'Device Filter') FROM offload_nodes(query) node
         WHERE strpos(node->>'Device Filter', fragment) > 0)
    ], query)
$$;

-- Nothing in the plan is offloaded, and the outcome is stock's.
CREATE FUNCTION left_alone(query text) RETURNS text
LANGUAGE sql AS $$
    SELECT ok_unless(ARRAY[
        difference_from_stock(query, NULL, true),
        CASE WHEN is_offloaded(query) THEN 'the plan is offloaded' END
    ], query)
$$;

-- The device gives stock's rows, and PostgreSQL's executor neither scans, joins nor aggregates.
CREATE FUNCTION whole(query text, max_rechecked bigint DEFAULT 0) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    problems text[] := ARRAY[difference_from_stock(query, NULL, false)];
    nodes jsonb[] := ARRAY(SELECT plan_nodes(query, 'ANALYZE, TIMING OFF'));
BEGIN
    RETURN (SELECT ok_unless(problems || ARRAY[
                'fell back, because ' || min(node->>'Fallback'),
                'PostgreSQL runs ' || string_agg(node->>'Node Type', ', ') FILTER (
                    WHERE NOT node ? 'Device' AND node->>'Node Type' NOT IN ('Result', 'Subquery Scan', 'Sort')),
                CASE WHEN sum((node->>'Rows Rechecked')::bigint) > max_rechecked
                     THEN format('%s rows rechecked', sum((node->>'Rows Rechecked')::bigint)) END], query)
            FROM unnest(nodes) node);
END
$$;
