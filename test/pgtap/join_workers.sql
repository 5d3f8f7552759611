-- Workers read the tables on both sides of a join.
CALL create_sparse_table('facts', 3100);
CALL create_sparse_table('others', 2100);
CALL create_split_copy('others', 2500);
CREATE TABLE wide AS SELECT id::numeric FROM others UNION ALL SELECT 1e50;
VACUUM FREEZE ANALYZE facts, others, split, wide;
CALL stream_with_workers();

CREATE FUNCTION in_parallel(query text, joins int DEFAULT 1, max_rechecked bigint DEFAULT 0) RETURNS SETOF text
LANGUAGE sql AS $$
    SELECT joined(query, joins, max_rechecked)
    UNION ALL
    SELECT ok(has_workers(query), 'in parallel: ' || query)
$$;
CREATE FUNCTION pages_read(query text, name text) RETURNS numeric LANGUAGE sql AS $$
    SELECT sum((node->>'Pages Streamed')::int) FROM offload_nodes(query, 'ANALYZE, TIMING OFF') node
    WHERE node->>'Relation Name' = name
$$;

\set grouped '''SELECT o.n % 5, count(*), sum(f.n) FROM facts f LEFT JOIN others o USING (id) GROUP BY 1'''
\set nested '''SELECT count(*), sum(p.n) FROM facts f LEFT JOIN (others o LEFT JOIN others p ON p.id = o.id + 1 AND p.n IS NOT NULL) ON f.id = coalesce(p.id, o.id)'''
SELECT in_parallel(:grouped);
SELECT is(pages_read(:grouped, 'others'), 2100::numeric, 'the inner side is read once');
SELECT in_parallel(:nested, 2);
SELECT is(pages_read(:nested, 'others'), 4200::numeric, 'and so is an inner side of that');
SELECT in_parallel('SELECT f.id, o.n FROM facts f LEFT JOIN others o USING (id)');
SELECT in_parallel('SELECT count(*) FROM facts f WHERE NOT EXISTS (SELECT FROM others o WHERE o.id = f.id + 1000)');
SELECT in_parallel('SELECT count(*), sum(s.n) FROM facts f LEFT JOIN split s USING (id)');

-- Rechecks on either side, whichever process read the row.
SELECT in_parallel('SELECT count(*), sum(o.n) FROM facts f LEFT JOIN others o USING (id) WHERE f.id % 500 > 0 OR f.id * 1e37 * f.id > 0', 1, 12);
SELECT in_parallel('SELECT count(*), sum(o.n) FROM facts f LEFT JOIN others o ON o.id = f.id AND (o.id % 500 > 0 OR o.id * 1e37 * o.id > 0)', 1, 20);
-- A key that the device cannot hold
SELECT in_parallel('SELECT count(*), count(w.id) FROM facts f LEFT JOIN wide w ON w.id = f.id', 1, 1);

-- A rescan reads the result again, unless a parameter has changed.
SET enable_material = off;
\set repeated '''SELECT * FROM (VALUES (1), (2), (3)) v (k) LEFT JOIN (SELECT count(*), sum(o.n) FROM facts f LEFT JOIN others o USING (id)) t ON count > k'''
SELECT in_parallel(:repeated);
SELECT is(pages_read(:repeated, 'others'), 2100::numeric, 'one run serves every outer row');
\set varied '''SELECT * FROM generate_series(1, 3 + (random() * 0)::int) k, LATERAL (SELECT count(*), sum(o.n + k) FROM facts f LEFT JOIN others o USING (id)) t'''
SELECT in_parallel(:varied);
SELECT is(pages_read(:varied, 'others'), 6300::numeric, 'each run fills a table of its own');

SET parallel_leader_participation = off;
SELECT in_parallel(:nested, 2);
RESET parallel_leader_participation;
SET max_parallel_workers = 0;
SELECT joined(:nested, 2);
