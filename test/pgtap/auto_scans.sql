-- Under auto, an OffloadScan takes the place of a finished plan's sequential scan.
CALL create_sparse_table('facts', 4 * 1024);
VACUUM FREEZE facts, facts;
SELECT same_as_stock('SELECT id FROM facts WHERE n < 10');

-- Stock is expected to take minutes, so a first run goes to a device and stays there.
SET pg_offload.device = auto;
SET cpu_operator_cost = 1e4;
SET max_parallel_workers_per_gather = 0;
-- The setting is part of a query's shape. offload.reset_queries() would reach other files' databases.
CREATE PROCEDURE start_anew() LANGUAGE sql AS $$
    SELECT set_config('pg_offload.above_cost', (current_setting('pg_offload.above_cost')::int + 1)::text, false)
$$;

-- The rows of a first run with offload on, which is rolled back. It fails unless a device scanned them.
CREATE FUNCTION first_run(query text) RETURNS text[] LANGUAGE plpgsql AS $$
BEGIN
    CALL start_anew();
    ASSERT (SELECT bool_and(coalesce((node->>'Rows Evaluated Without Device')::numeric, 0) = 0)
            FROM offload_nodes(query, 'ANALYZE') node), query;
    CALL start_anew();
    RETURN (try_statement(query, true)).rows;
END
$$;
CREATE FUNCTION scans_alike(query text) RETURNS text LANGUAGE sql AS $$
    SELECT is(ARRAY(SELECT unnest(first_run(query)) ORDER BY 1),
              ARRAY(SELECT unnest((try_statement(query, false)).rows) ORDER BY 1), query)
$$;

SELECT scans_alike('SELECT id FROM facts WHERE n < 10');
SELECT scans_alike('SELECT id, ctid FROM facts WHERE n < 10 AND host_is_even(id) FOR UPDATE');
SELECT scans_alike('UPDATE facts SET n = n + 1 WHERE n < 10 RETURNING id, n');
SELECT scans_alike('DELETE FROM facts WHERE n < 10 RETURNING id');

-- Row security
CREATE TABLE guarded AS TABLE facts;
ANALYZE guarded;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY low ON guarded USING (n < 10);
CREATE FUNCTION leak(n int) RETURNS boolean LANGUAGE plpgsql COST 0.0001 AS $$
BEGIN
    IF (n < 10) IS NOT TRUE THEN RAISE 'saw a hidden row'; END IF;
    RETURN true;
END
$$;
SET ROLE pg_read_all_data;
SELECT scans_alike('SELECT id FROM guarded WHERE leak(n)');
RESET ROLE;

-- Workers
SET max_parallel_workers_per_gather = 2;
SET min_parallel_table_scan_size = 0;
CALL start_anew();
SELECT ok(bool_and((node->'Parallel Aware')::boolean), 'workers share the scan')
FROM offload_nodes('SELECT id FROM facts WHERE n < 10') node;
SELECT scans_alike('SELECT id FROM facts WHERE n < 10');
SET max_parallel_workers_per_gather = 0;

-- The rest holds for a forced device too, which needs no history.
RESET pg_offload.device;
RESET cpu_operator_cost;
SET pg_offload.cache = off;
SELECT cmp_ok(offload_counter('SELECT id FROM facts WHERE n < 10 LIMIT 1', 'Pages Streamed'), '<=', 1024::bigint,
              'a scan under LIMIT starts with one segment');

CREATE TABLE documents (n int, body text);
ALTER TABLE documents ALTER body SET STORAGE external;
INSERT INTO documents SELECT g, repeat(md5(g::text), 100) FROM generate_series(1, 1000) g;
CREATE FUNCTION buffers_read(query text) RETURNS bigint LANGUAGE sql AS $$
    SELECT max((node->>'Shared Hit Blocks')::bigint + (node->>'Shared Read Blocks')::bigint)
    FROM offload_nodes(query, 'ANALYZE, BUFFERS') node
$$;
SELECT same_as_stock($$SELECT n FROM documents WHERE n < 10 AND body LIKE '%a%'$$);
SELECT cmp_ok(buffers_read($$SELECT n FROM documents WHERE n < 10 AND body LIKE '%a%'$$), '<', 200::bigint,
              'a value is not detoasted for a row that an earlier condition rejects');
SELECT cmp_ok(buffers_read($$SELECT n FROM documents WHERE n < 2000 AND body LIKE '%a%'$$), '>', 1000::bigint,
              'and is for the others');
