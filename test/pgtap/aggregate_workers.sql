-- The processes of a parallel plan pool their groups, if there are many.
-- One kernel shape is enough.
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
CREATE FUNCTION pooled(query text, max_rechecked bigint DEFAULT 0) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT aggregated(query, max_rechecked)
    UNION ALL
    SELECT ok(bool_and((node->>'Parallel Aware')::bool), 'pooled: ' || query)
    FROM offload_nodes(query) node WHERE node->>'Custom Plan Provider' = 'OffloadAgg'
$$;

\set many '''SELECT id % 1500, count(*), sum(lingering(id)), max(n), avg(n * 1.5) FROM facts GROUP BY 1'''
SELECT pooled(:many);
SELECT is((SELECT (node->>'Actual Rows')::numeric FROM plan_nodes(:many, 'ANALYZE') node WHERE node->>'Node Type' = 'Gather'),
          1500::numeric, 'each group passes through Gather once');
SELECT pooled('SELECT (id % 1500)::text, count(DISTINCT n) FROM facts WHERE lingering(id) > 0 GROUP BY 1');
SELECT pooled('SELECT id % 1500, sum(n) FROM split WHERE lingering(id) > 0 GROUP BY 1');
SELECT pooled('SELECT id % 1500, sum(lingering(id)) FROM facts WHERE id % 500 > 0 OR id * 1e37 * id > 0 GROUP BY 1', 20);
-- EXPLAIN lowers a partition that the leader never read, after the shared memory has gone.
SELECT pooled('SELECT id % 1500, sum(n) FROM split WHERE id < (SELECT 4000) GROUP BY 1');
SELECT pooled('SELECT id % 1500, sum(n) FROM split WHERE id >= (SELECT 4000) GROUP BY 1');

-- The workers start again for each outer row, and without the leader.
SET enable_material = off;
SELECT pooled(format('SELECT * FROM (VALUES (5), (6)) v (k) LEFT JOIN (%s) t ON count > k', :many));
SET parallel_leader_participation = off;
SELECT pooled(:many);
RESET parallel_leader_participation;

-- Far more groups than the statistics show do not fit.
CALL create_sparse_table('grown', 4100);
ALTER TABLE grown ALTER id SET (n_distinct = 1100);
ANALYZE grown;
SELECT pooled('SELECT id, sum(lingering(id)) FROM grown GROUP BY 1');
