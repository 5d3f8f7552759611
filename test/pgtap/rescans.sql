-- Scans that are started again or abandoned, with batches still in flight.

CALL create_sparse_table('spread', 3500);

SELECT same_as_stock($$SELECT bound, (SELECT sum(id) FROM spread WHERE n < bound)
                       FROM unnest('{5,NULL,90,0,5}'::int[]) bound$$, max_rechecked => 0);
SELECT same_as_stock($$SELECT first_id, id FROM unnest('{6000,1,9999,2043,1}'::int[]) first_id,
                       LATERAL (SELECT id FROM spread WHERE id >= first_id AND n < 50 LIMIT 3) found$$, ordered => true);
SELECT same_as_stock($$WITH RECURSIVE hops (id) AS (
                           SELECT 1 UNION ALL
                           SELECT next.id FROM hops, LATERAL (SELECT id FROM spread WHERE id >= hops.id + 1500 AND n < 50 LIMIT 1) next)
                       TABLE hops$$, ordered => true);

-- The inner side is read again with no parameter changed, and both sides are open at once.
SET enable_material = off;
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SELECT same_as_stock($$SELECT a.id, b.id FROM spread a JOIN spread b ON a.id < b.id
                       WHERE a.id >= 6700 AND a.n < 1 AND b.id >= 6500 AND b.n < 2$$);
RESET enable_mergejoin;
SET enable_nestloop = off;
SELECT same_as_stock('SELECT count(*), sum(a.id + b.id) FROM spread a JOIN spread b USING (n) WHERE a.n < 3 AND b.n < 2');
