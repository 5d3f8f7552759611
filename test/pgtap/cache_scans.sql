-- What a scan keeps, adds and skips.

SET max_parallel_workers_per_gather = 0;
CALL create_sparse_table('t', 2500);
\set even '''SELECT id FROM t WHERE n % 2 = 0'''

SET pg_offload.find_changes = wal;

SET pg_offload.cache = off;
SELECT is(scan_of('t'), '2500 streamed', 'with the cache off') FROM generate_series(1, 2);
SELECT is_empty('TABLE offload.cache', 'nothing was kept');
RESET pg_offload.cache;
SELECT is(scan_of('t'), '2500 streamed', 'the first scan fills the cache');
SELECT is(scan_of('t'), '2500 resident', 'the second uses it');
SELECT is(offload_counter(:even, 'Pages Not All-Visible'), 2500::bigint, 'without any VACUUM');
VACUUM FREEZE t, t;
SELECT is(scan_of('t'), '2500 resident', 'which takes nothing away');
SELECT 1 AS other INTO other;
SELECT is(checked_scan(:even, true), '2500 resident', 'the map alone vouches for an all-visible table');
SELECT is(checked_scan('SELECT id FROM t WHERE n % 2 = 1'), '2500 resident', 'rows that the first filter dropped are there');
SET pg_offload.cache = off;
SELECT is(scan_of('t'), '2500 streamed', 'with the cache off, resident pages are not used');
RESET pg_offload.cache;

-- One more column, after two pages have changed.
\set both '''SELECT id FROM t WHERE n < id % 100 + id % 2'''
SELECT bytes AS bytes_of_n FROM offload.cache \gset
SELECT is(checked_scan(:both), '2500 streamed', 'another column is read');
SELECT is(checked_scan(:both), '2500 resident', 'and kept');
SELECT is(bytes, :bytes_of_n::bigint, 'the first is not kept twice') FROM offload.cache WHERE column_name = 'n';

SELECT offload.evict('t'), scan_of('t') \gset
UPDATE t SET n = 0, id = 4 WHERE id = 4;
VACUUM FREEZE t, t;
UPDATE t SET n = 0 WHERE id = 3000;
SELECT is(checked_scan(:both), '2500 streamed', 'a column is added to pages of which some changed');
SELECT is(checked_scan(:both), '2500 resident', 'both columns are current');
SELECT is(scan_of('t'), '2500 resident', 'and so is the first alone');

-- Segments hold the ids up to 2048, 4096 and 5000.
VACUUM FREEZE t, t;
SELECT offload.evict('t'), offload.prewarm('t', '{id}') \gset
SELECT is(checked_scan('SELECT id FROM t WHERE ' || condition), pages, condition)
FROM (VALUES ('id > 2047', '2500 resident'),
             ('id > 2048', '1476 resident, 1024 skipped'),
             ('id < 2049', '1024 resident, 1476 skipped'),
             ('id < 2050', '2048 resident, 452 skipped'),
             ('id = 4097', '452 resident, 2048 skipped'),
             ('id > 5000', '2500 skipped')) cases (condition, pages);
SELECT is(checked_scan('SELECT id FROM t WHERE (id > 5000 OR id = 1)'), '2500 resident', 'one arm of OR skips nothing');
SELECT same_as_stock('SELECT id FROM t WHERE 10 / (id - 7) > 0 AND id + 0 + 0 > 5000', error => '22012');

UPDATE t SET id = 9000 WHERE id = 10;
SELECT is(checked_scan('SELECT id FROM t WHERE id > 5000'), '1 streamed, 2499 skipped', 'a changed page is not skipped');
UPDATE t SET id = 9001 WHERE id = 20;
VACUUM FREEZE t, t;
SELECT is(checked_scan('SELECT id FROM t WHERE id > 5000'), '1 resident, 1 streamed, 2498 skipped', 'nor after VACUUM');
SELECT is(checked_scan('SELECT id FROM t WHERE id > 5000'), '2 resident, 2498 skipped', 'a new row group has its own range');

-- Many small changes do not pile up pieces.
SELECT bytes AS compact FROM offload.cache WHERE column_name = 'id' \gset
SELECT format('UPDATE t SET id = id WHERE id = %s', 100 + 2 * round), 'VACUUM FREEZE t, t',
       $$DO 'BEGIN PERFORM checked_scan(''SELECT id FROM t WHERE id > 0''); END'$$
FROM generate_series(1, 20) round \gexec
SELECT cmp_ok(bytes, '<', 3 * :compact::bigint / 2, 'small pieces are merged') FROM offload.cache WHERE column_name = 'id';

-- A query that reads no column keeps the pages too.
\set rows '''SELECT count(*) FROM t'''
SELECT offload.evict('t') \gset
SELECT is(checked_scan(:rows), (pg_relation_size('t') / 8192) || ' streamed', 'rows are counted in the heap');
SELECT is(checked_scan(:rows), (pg_relation_size('t') / 8192) || ' resident', 'and then in place');
SELECT is_empty('SELECT * FROM offload.list_cache()', 'no column is listed for that');
DELETE FROM t WHERE id = 3;
SELECT matches(checked_scan(:rows), ' resident, 1 streamed$', 'a changed page is counted again');
VACUUM FREEZE t, t;
SELECT matches(checked_scan(:rows), '^\d+ resident$', 'only once');
SELECT matches(scan_of('t'), '^\d+ streamed$', 'a column is added to those pages');
SELECT matches(scan_of('t'), '^\d+ resident$', 'and kept');
SELECT offload.evict('t'), scan_of('t') \gset
SELECT matches(checked_scan(:rows), '^\d+ resident$', 'the pages of any column serve');

-- A value that has no code may satisfy a condition that no code does, so its pages are not skipped.
CREATE TABLE amounts (n numeric(38, 2));
INSERT INTO amounts VALUES (1), ('NaN'), (1e20), (-1e30);
VACUUM FREEZE amounts;
SELECT offload.prewarm('amounts') \gset
SELECT is(checked_scan('SELECT n FROM amounts WHERE n ' || condition), '1 resident', condition)
FROM unnest(ARRAY[$$= 'NaN'$$, $$>= 'Infinity'$$, '> 1e18', '= -1e30', '< -1e18', 'BETWEEN 1e19 AND 1e21']) condition;
