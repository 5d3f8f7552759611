-- Where a scan's pages came from, in words such as '9 resident, 1 streamed'.

-- The details say how changed pages were found, and how many pages are not all-visible.
CREATE FUNCTION pages_in(nodes jsonb[], details boolean DEFAULT false) RETURNS text
LANGUAGE sql AS $$
    SELECT coalesce(string_agg(pages || ' ' || word, ', ' ORDER BY place), 'none')
    FROM unnest('{Pages Resident,Pages Streamed,Pages Skipped,Pages Revalidated,WAL Bytes Read,Pages Not All-Visible}'::text[],
                '{resident,streamed,skipped,revalidated,wal,unvacuumed}'::text[]) WITH ORDINALITY kinds (label, word, place),
         LATERAL (SELECT sum((node->>label)::bigint) AS pages FROM unnest(nodes) node) total
    WHERE pages > 0 AND (details OR place <= 3)
$$;

-- Runs nothing but the offloaded query, so any predicate lock is that query's.
CREATE FUNCTION pages_used(query text) RETURNS text
LANGUAGE sql AS $$ SELECT pages_in(ARRAY(SELECT offload_nodes(query, 'ANALYZE, TIMING OFF'))) $$;

-- Fails unless the offloaded rows are stock's. A scan changes the cache, so the rows and the
-- counters must come from one run: under EXPLAIN, it returns a row only if its digest is stock's.
-- A parallel plan adds, for instance, ', 2 workers'.
CREATE FUNCTION checked_scan(query text, details boolean DEFAULT false) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    digest text := format($sql$SELECT count(*) AS rows, coalesce(sum(hashtext(found::text)), 0) AS hash
                               FROM (%s) found$sql$, query);
    stock record := try_statement(digest, false);
    nodes jsonb[];
BEGIN
    IF stock.error_code IS NOT NULL THEN
        RAISE '%', stock.error_message USING ERRCODE = stock.error_code, DETAIL = query;
    END IF;
    nodes := ARRAY(SELECT plan_nodes(format('SELECT FROM (%s) digest WHERE (rows, hash) = %s', digest, stock.rows[1]),
                                     'ANALYZE, TIMING OFF'));
    IF (nodes[1]->>'Actual Rows')::numeric <> 1 THEN
        RAISE 'the offloaded rows are not stock''s' USING ERRCODE = 'DIFFR', DETAIL = query || ': ' || pages_in(nodes);
    END IF;
    RETURN concat_ws(', ', pages_in(nodes, details), (SELECT max(coalesce(node->>'Workers Planned', node->>'Workers Launched')) || ' workers' FROM unnest(nodes) node),
                     (SELECT 'fell back: ' || max(node->>'Fallback') FROM unnest(nodes) node));
END
$$;

-- checked_scan of a table from create_sparse_table, by a condition that can skip no page.
CREATE FUNCTION scan_of(name text) RETURNS text
LANGUAGE sql AS $$ SELECT checked_scan(format('SELECT id, n FROM %I WHERE n %% 2 = 0', name)) $$;
