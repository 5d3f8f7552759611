-- EXPLAIN's properties, as a program reads them from JSON.

CALL create_sparse_table('spread', 2500);
SET max_parallel_workers_per_gather = 0;
SET pg_offload.cache = off;
\set query '''SELECT id FROM spread WHERE n < 10 AND host_is_even(id)'''

SELECT offload_nodes(:query) AS planned, offload_nodes(:query, 'VERBOSE') AS verbose,
       offload_nodes(:query, 'ANALYZE') AS timed, offload_nodes(:query, 'ANALYZE, TIMING OFF') AS untimed \gset

SELECT ok(:'planned'::jsonb @> '{"Custom Plan Provider": "OffloadScan", "Relation Name": "spread"}', 'the node and its table');
SELECT is(:'planned'::jsonb->>'Device Filter', '(n < 10)', 'Device Filter');
SELECT alike(:'planned'::jsonb->>'Host Filter', 'host_is_even(%', 'Host Filter');
SELECT ok(NOT :'planned'::jsonb ?| '{Batches,Rows Rechecked,Kernel Source,Device Name}', 'no more without ANALYZE or VERBOSE');

SELECT is(:'verbose'::jsonb->>'Device Name', (SELECT name FROM offload.devices WHERE id = :'planned'::jsonb->>'Device'),
          'Device and Device Name agree with offload.devices');
SELECT matches(:'verbose'::jsonb->>'Kernel Source', 'kernel\s+void', 'Kernel Source is OpenCL C');
SELECT is((SELECT node->>'Kernel Source' FROM offload_nodes(replace(:query, '10', '77'), 'VERBOSE') node),
          :'verbose'::jsonb->>'Kernel Source', 'another constant needs no other kernel');

SELECT is(:'untimed'::jsonb->'Rows Removed by Device Filter', '4500', 'Rows Removed by Device Filter');
SELECT is(:'untimed'::jsonb->'Rows Removed by Host Filter', '250', 'Rows Removed by Host Filter');
SELECT is(:'untimed'::jsonb->'Rows Rechecked', '0', 'Rows Rechecked');
SELECT cmp_ok((:'untimed'::jsonb->'Batches')::int, '>', 1, 'several segments take several Batches');
SELECT ok(jsonb_typeof(:'timed'::jsonb->phase) = 'number' AND NOT :'untimed'::jsonb ? phase, phase || ' comes with TIMING')
FROM unnest('{Extract Time,Build Time,Transfer Time,Kernel Time}'::text[]) phase;

SELECT is(offload_counter($$SELECT (SELECT sum(id) FROM spread WHERE n < bound AND host_is_even(id))
                            FROM unnest('{10,20}'::int[]) bound$$, 'Rows Removed by Host Filter'),
          750::bigint, 'counters are totals over all loops');

CREATE TABLE sines AS SELECT g::float8 AS x, sin(g) AS y FROM generate_series(1, 100) g;
SELECT is(offload_counter('SELECT * FROM sines WHERE sin(x) = y', 'Rows Rechecked'), 100::bigint,
          'rows that the device cannot decide are counted');
