-- Workers share a scan, and their counters add up.

CALL create_sparse_table('spread', 5000);
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET max_parallel_workers_per_gather = 2;
-- A scan of resident columns would rightly use no workers.
SET pg_offload.cache = off;

CREATE FUNCTION test_shared_scan(who text) RETURNS SETOF text
LANGUAGE plpgsql AS $$
DECLARE
    query text := 'SELECT id FROM spread WHERE n < 10 AND host_is_even(id)';
    scan jsonb := (SELECT offload_nodes(query, 'ANALYZE'));
BEGIN
    RETURN NEXT same_as_stock(query, host_filter => true, description => who || ': each row comes once');
    RETURN NEXT is(scan->>'Parallel Aware', 'true', who || ': the scan is parallel');
    RETURN NEXT is(scan->>'Rows Removed by Device Filter', '9000', who || ': rows removed on the device');
    RETURN NEXT is(scan->>'Rows Removed by Host Filter', '500', who || ': rows removed on the host');
    RETURN NEXT same_as_stock('SELECT id FROM spread WHERE 10000 / (9000 - id) > 0', error => '22012',
                              description => who || ': an error reaches the client');
END
$$;

SELECT test_shared_scan('leader and workers');
SELECT same_as_stock('SELECT count(*), sum(id) FROM spread WHERE n < (SELECT 50)');
SELECT same_as_stock('SELECT count(*) FROM (SELECT id FROM spread WHERE n < 50 LIMIT 10) first_rows');
SELECT same_as_stock('SELECT id FROM spread WHERE n < 3 UNION ALL SELECT id FROM spread WHERE n < 5');

-- The Gather is the inner side of a nested loop, so the shared scan starts again.
SET enable_material = off;
SELECT same_as_stock('SELECT * FROM (SELECT count(*) FROM spread WHERE n < 10) counted RIGHT JOIN (VALUES (1), (2), (3)) v ON true');
RESET enable_material;

SET parallel_leader_participation = off;
SELECT test_shared_scan('workers alone');
SELECT cmp_ok(offload_counter('SELECT id FROM spread WHERE n < 10', 'Batches'), '>', 0::bigint, 'the leader reports its workers'' batches');
RESET parallel_leader_participation;

SET max_parallel_workers = 0;
SELECT test_shared_scan('no worker starts');
