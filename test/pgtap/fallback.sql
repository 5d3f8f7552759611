-- The node that runs a subtree: what EXPLAIN shows, when the stock subtree runs, and how it is started.
CREATE TABLE facts AS SELECT g AS id, g % 20 AS shop FROM generate_series(1, 5000) g;
CREATE TABLE shops AS SELECT g AS shop, g % 4 AS region FROM generate_series(0, 29) g;
CALL create_sparse_table('spread', 100);
CALL create_split_copy('spread', 100);
VACUUM FREEZE ANALYZE facts, shops, split;

-- The plan's nodes from the top, with a star for those that have Device.
CREATE FUNCTION outline(query text, options text DEFAULT 'COSTS OFF') RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(coalesce(node->>'Custom Plan Provider', node->>'Node Type') || CASE WHEN node ? 'Device' THEN '*' ELSE '' END, ' ')
    FROM plan_nodes(query, options) node
$$;
\set ranked 'SELECT region, array_agg(count(*)) OVER () FROM facts JOIN shops USING (shop) GROUP BY 1'
SELECT is(outline(:'ranked', options), 'WindowAgg OffloadAgg* OffloadJoin* OffloadScan* OffloadScan*', 'Device with ' || options)
FROM unnest('{COSTS,ANALYZE}'::text[]) options;
SELECT is(outline('SELECT count(*) FROM facts JOIN generate_series(1, 5) shop USING (shop)', 'ANALYZE'),
          'OffloadAgg* OffloadJoin* OffloadScan* OffloadUpload* Function Scan', 'what PostgreSQL runs has no Device');

-- The device divides for every group, and stock only for those that a shop asks for.
\set divided 'SELECT shop, (SELECT sum(100 / shop) FROM facts WHERE shop = s.shop) AS total FROM shops s WHERE shop > 0'
\set failing 'SELECT count(*) FROM shops s WHERE shop > 0 AND 500 < (SELECT sum(100 / shop) FROM facts WHERE shop = s.shop)'
SELECT same_as_stock(:'failing', fallback => 'an expression fails for some row');
SELECT ok(NOT EXISTS (SELECT FROM plan_nodes(:'failing') node WHERE node ? 'Fallback'), 'a plan that has not run has no Fallback');
SELECT matches(outline(:'failing', 'ANALYZE'), '^OffloadAgg Aggregate [^*]*$', 'after a fallback, no node has Device');
SELECT is((node->'Plans'->0->>'Actual Rows')::numeric, 1::numeric, 'and the stock subtree has its counts')
FROM offload_nodes(:'failing', 'ANALYZE') node WHERE node ? 'Fallback';
SELECT matches(array_to_string(explain_offloaded(:'failing', 'ANALYZE, VERBOSE'), E'\n'),
               '^Custom Scan \(OffloadAgg\).*\n  Fallback: an expression fails for some row\n(  Buffers: .*\n)?  ->  Aggregate', 'the same in text');

-- A Gather inside the stock subtree has its workers only when that runs.
\set gathered 'SELECT count(*), sum(100 / f.shop) FROM facts f JOIN shops s ON s.shop = f.shop + 1 WHERE f.shop > 0'
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET pg_offload.cache = off;
SELECT whole(:'gathered');
SELECT same_as_stock(replace(:'gathered', '> 0', '> -1'), error => '22012');
\set having 'SELECT shop FROM facts f WHERE shop > 0 GROUP BY 1 HAVING count(*) < (SELECT sum(100 / shop) FROM facts WHERE shop = f.shop)'
SELECT same_as_stock(:'having', fallback => 'an expression fails');
SELECT cmp_ok((SELECT max((node->>'Workers Launched')::int) FROM plan_nodes(:'having', 'ANALYZE') node WHERE node->>'Node Type' ~ 'Gather'),
              '>', 0, 'the stock subtree is parallel');
RESET ALL;

-- Init plans, PostgreSQL's and the program's
SELECT same_as_stock('SELECT count(*) FROM facts WHERE shop < (SELECT shop FROM shops ORDER BY region, shop OFFSET 2 LIMIT 1)', node => 'OffloadAgg');
SELECT same_as_stock('SELECT count(*), (SELECT max(shop) FROM shops) FROM facts WHERE EXISTS (SELECT FROM shops WHERE region = 3)', node => 'OffloadAgg');
SELECT same_as_stock('SELECT count(*) FROM facts WHERE (SELECT count(*) FROM shops) > 99', node => 'OffloadAgg');

-- Partitions are pruned by a parameter, by a subquery, and for each outer row.
SET plan_cache_mode = force_generic_plan;
PREPARE since (int) AS SELECT count(*), sum(region) FROM split JOIN shops ON shop = n WHERE id >= $1;
SELECT same_as_stock(format('EXECUTE since(%s)', first), node => 'OffloadJoin') FROM unnest('{0,150,NULL}'::int[]) given, quote_nullable(given) first;
SELECT is(ARRAY(SELECT node->>'Relation Name' FROM offload_nodes(query, 'ANALYZE') node
                WHERE node->>'Relation Name' ~ 'split' AND (node->>'Pages Resident')::int + (node->>'Pages Streamed')::int > 0),
          '{split_2}', 'pruned: ' || query)
FROM unnest(ARRAY['EXECUTE since(150)', 'SELECT count(*), sum(region) FROM split JOIN shops ON shop = n WHERE id >= (SELECT 150)']) query;
RESET plan_cache_mode;
SELECT same_as_stock($$SELECT first, t FROM unnest('{150,0,NULL,150}'::int[]) first,
                       LATERAL (SELECT count(*), sum(region) FROM split JOIN shops ON shop = n WHERE id >= first) t$$, node => 'OffloadJoin');

-- Rescans: with no parameter changed, and with a fallback in one of the runs.
SET enable_material = off;
SELECT same_as_stock('SELECT * FROM (VALUES (1), (300), (2)) v (k) LEFT JOIN (SELECT shop, count(*) FROM facts GROUP BY 1) t ON count > k + random() * 0', node => 'OffloadAgg');
RESET enable_material;
SELECT same_as_stock($$SELECT k, t FROM unnest('{50,0,60,0}'::int[]) k, LATERAL (SELECT count(*) FROM shops s WHERE shop > 0
                       AND 500 < (SELECT sum(100 / (shop + k)) FROM facts WHERE shop = s.shop)) t$$, fallback => 'an expression fails');

-- A scroll cursor reads the result, or the stock subtree's, in both directions.
CREATE FUNCTION scrolled(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    rows refcursor;
    found_row record;
    move text;
BEGIN
    OPEN rows SCROLL FOR EXECUTE query;
    FOREACH move IN ARRAY '{FORWARD 3,BACKWARD 2,LAST,PRIOR,FORWARD ALL,BACKWARD ALL,ABSOLUTE 4,RELATIVE 0,FIRST}'::text[] LOOP
        FOR found_row IN EXECUTE format('FETCH %s FROM %I', move, rows) LOOP
            RETURN NEXT found_row::text;
        END LOOP;
    END LOOP;
    CLOSE rows;
END
$$;
SELECT ok_unless(ARRAY[difference_from_stock(format('SELECT scrolled(%L)', query), NULL, true),
                       CASE WHEN NOT has_program('DECLARE c SCROLL CURSOR FOR ' || query) THEN 'it is not offloaded' END],
                 'scrolled: ' || query)
FROM unnest(ARRAY['SELECT shop, count(*) FROM facts GROUP BY 1 ORDER BY 1 DESC LIMIT 6 OFFSET 2',
                  'SELECT shop, count(*) FROM facts GROUP BY 1 ORDER BY 1',
                  'SELECT id, region FROM facts JOIN shops USING (shop) WHERE id < 9 ORDER BY 1',
                  :'divided' || ' ORDER BY 2, 1 LIMIT 6', :'failing']) query;

-- Functions need EXECUTE wherever they are.
REVOKE EXECUTE ON FUNCTION int4mul, int4eq, max(int) FROM PUBLIC;
CREATE FUNCTION error_of(query text) RETURNS text LANGUAGE sql SET role = pg_read_all_data
AS $$ SELECT error_message FROM try_statement(query, true) $$;
SELECT is(error_of(query), 'permission denied for ' || object, query) FROM (VALUES
    ('SELECT sum(id * 2) FROM facts', 'function int4mul'),
    ('SELECT max(id) FROM facts', 'aggregate max'),
    ('SELECT count(*) FROM facts JOIN shops USING (shop)', 'function int4eq'),
    ('SELECT shop FROM facts GROUP BY 1 HAVING min(id) * 2 > 5', 'function int4mul'),
    ('SELECT id FROM facts ORDER BY id * 2 LIMIT 1', 'function int4mul'),
    ('SELECT shop FROM facts GROUP BY 1', 'function int4eq'),
    ('SELECT count(*) FROM facts WHERE id > (SELECT max(shop) FROM shops)', 'aggregate max')) cases (query, object);

-- Keys that no device can hold would all be compared with each other.
RESET ALL;
CREATE TABLE wide_keys AS SELECT 1e40 + g AS key FROM generate_series(1, 2000) g;
SELECT alike(max(node->>'Fallback'), '%compared with too many others', 'a join of unsure keys is not quadratic')
FROM offload_nodes('SELECT count(*) FROM wide_keys a JOIN wide_keys b USING (key)', 'ANALYZE') node;

-- A rescan leaves nothing behind in the query's memory.
CREATE FUNCTION executor_bytes(bigint) RETURNS numeric LANGUAGE sql
AS $$ SELECT sum(used_bytes) FROM pg_backend_memory_contexts WHERE name = 'ExecutorState' $$;
SELECT cmp_ok(max(bytes) - min(bytes), '<', 40000::numeric, 'rescans take no more memory')
FROM (SELECT executor_bytes((SELECT id FROM facts WHERE shop = g % 6 ORDER BY id LIMIT 1)) AS bytes
      FROM generate_series(1, 400) g OFFSET 10) runs;
