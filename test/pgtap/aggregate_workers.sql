-- The rows that workers read all reach the same groups.
CALL create_sparse_table('facts', 4100);
CALL create_split_copy('facts', 4000);
VACUUM FREEZE ANALYZE facts, split;
CALL stream_with_workers();

-- Slow in each segment, so that no process gets them all.
CREATE FUNCTION lingering(id int) RETURNS int IMMUTABLE PARALLEL SAFE COST 10000 LANGUAGE plpgsql AS $$
BEGIN
    IF id % 2000 = 1 THEN PERFORM pg_sleep(0.05); END IF;
    RETURN id;
END
$$;
CREATE FUNCTION in_parallel(query text, max_rechecked bigint DEFAULT 0) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT aggregated(query, max_rechecked)
    UNION ALL
    SELECT ok(has_workers(query), 'with workers: ' || query)
$$;

\set many '''SELECT id % 1500, count(*), sum(lingering(id)), max(n), avg(n * 1.5) FROM facts GROUP BY 1'''
SELECT in_parallel(:many);
SELECT is((SELECT (node->>'Actual Rows')::numeric FROM plan_nodes(:many, 'ANALYZE') node WHERE node->>'Custom Plan Provider' = 'OffloadAgg'),
          1500::numeric, 'each group comes once');
SELECT in_parallel('SELECT (id % 1500)::text, count(DISTINCT n) FROM facts WHERE lingering(id) > 0 GROUP BY 1');
SELECT in_parallel('SELECT id % 1500, sum(n) FROM split WHERE lingering(id) > 0 GROUP BY 1');
SELECT in_parallel('SELECT id % 1500, sum(lingering(id)) FROM facts WHERE id % 500 > 0 OR id * 1e37 * id > 0 GROUP BY 1', 20);
-- Partitions that are pruned while the query runs
SELECT in_parallel('SELECT id % 1500, sum(n) FROM split WHERE id < (SELECT 4000) GROUP BY 1');
SELECT in_parallel('SELECT id % 1500, sum(n) FROM split WHERE id >= (SELECT 4000) GROUP BY 1');

-- Rescans, and a leader that would rather not take part.
SET enable_material = off;
SELECT in_parallel(format('SELECT * FROM (VALUES (5), (6)) v (k) LEFT JOIN (%s) t ON count > k', :many));
SET parallel_leader_participation = off;
SELECT in_parallel(:many);
RESET parallel_leader_participation;

-- Far more groups than the statistics show.
CALL create_sparse_table('grown', 4100);
ALTER TABLE grown ALTER id SET (n_distinct = 1100);
ANALYZE grown;
SELECT in_parallel('SELECT id, sum(lingering(id)) FROM grown GROUP BY 1');
