-- A transaction's own changes, and tables that must not be kept.

SET pg_offload.find_changes = wal;
CALL create_sparse_table('t', 10);
VACUUM FREEZE t, t;
SELECT is(scan_of('t'), '10 streamed', 'filling');

-- pgTAP counts tests in a table, so results are carried out of what is rolled back.
BEGIN;
UPDATE t SET n = n + 1 WHERE id = 1;
SELECT scan_of('t') AS updated \gset
SAVEPOINT before;
DELETE FROM t WHERE id = 6;
INSERT INTO t VALUES (21, 2, repeat('.', 300));
SELECT scan_of('t') AS in_savepoint \gset
ROLLBACK TO before;
SELECT scan_of('t') AS after_savepoint \gset
ROLLBACK;
SELECT is(:'updated', '9 resident, 1 streamed'::text, 'an uncommitted update');
SELECT is(:'in_savepoint', '8 resident, 3 streamed'::text, 'writes in a savepoint');
SELECT is(:'after_savepoint', '8 resident, 3 streamed'::text, 'a savepoint that is rolled back');
VACUUM FREEZE t, t;
SELECT matches(scan_of('t'), '^(8 resident, 2|9 resident, 1) streamed$', 'a transaction that is rolled back');

-- The same column number and type, with another stored default.
BEGIN;
ALTER TABLE t ADD extra int DEFAULT 2;
SELECT checked_scan('SELECT id FROM t WHERE extra % 2 = 0'), checked_scan('SELECT id FROM t WHERE extra % 2 = 0') AS kept \gset
ROLLBACK;
SELECT is(:'kept', '10 resident'::text, 'a column that no row stores is kept');
ALTER TABLE t ADD extra int DEFAULT 3;
SELECT is(checked_scan('SELECT id FROM t WHERE extra % 2 = 0'), '10 streamed', 'another default is another column');

-- A change of type that rewrites nothing.
CREATE TABLE prices (price numeric(6,2));
INSERT INTO prices SELECT g / 4.0 FROM generate_series(1, 100) g;
VACUUM FREEZE prices, prices;
SELECT is(offload.prewarm('prices'), 1::bigint, 'prices are resident');
ALTER TABLE prices ALTER price TYPE numeric;
SELECT is(checked_scan('SELECT * FROM prices WHERE price > 10.1'), '1 streamed', 'another type is another column');

-- A second COPY FREEZE adds a row to a page whose bit stays set, and the map's LSN does not move.
CREATE FUNCTION count_even() RETURNS bigint LANGUAGE plpgsql PARALLEL SAFE
AS $$ BEGIN RETURN (SELECT count(*) FROM frozen WHERE n % 2 = 0); END $$;
CREATE TABLE frozen (id int, n int);
BEGIN;
TRUNCATE frozen;
COPY frozen FROM STDIN (FREEZE);
1	2
\.
SELECT is(scan_of('frozen'), '1 streamed', 'a file that is new in this transaction') FROM generate_series(1, 2);
-- A parallel worker is not told that the file is new, whether or not it makes the plan.
-- The setting's name depends on the major version.
SELECT name AS force_workers FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query') \gset
SET LOCAL :force_workers = on;
SET LOCAL pg_offload.enabled = on;
SELECT count(*) FROM frozen WHERE n % 2 = 0 \gset
SELECT count_even() \gset
SET LOCAL pg_offload.enabled = off;
SET LOCAL :force_workers = off;
COPY frozen FROM STDIN (FREEZE);
2	4
\.
SELECT is(scan_of('frozen'), '1 streamed', 'after a second COPY FREEZE');
COMMIT;
SELECT is(scan_of('frozen'), '1 streamed', 'nothing was kept before the commit');
SELECT is(scan_of('frozen'), '1 resident', 'frozen pages are kept after it');

BEGIN;
CREATE TABLE created (id int, n int);
COPY created FROM STDIN (FREEZE);
1	2
\.
SELECT is(scan_of('created'), '1 streamed', 'a table that is new in this transaction') FROM generate_series(1, 2);
COMMIT;

ALTER TABLE t SET UNLOGGED;
CREATE TEMPORARY TABLE temporary AS SELECT 1 AS id, 2 AS n;
VACUUM FREEZE t, t, temporary;
SELECT is(scan_of('t'), '10 streamed', 'an unlogged table') FROM generate_series(1, 2);
SELECT is(scan_of('temporary'), '1 streamed', 'a temporary table') FROM generate_series(1, 2);

CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler;
CREATE TABLE foreign_layout USING other AS SELECT 1 AS id, 2 AS n;
VACUUM FREEZE foreign_layout, foreign_layout;
SELECT is(scan_of('foreign_layout'), 'none', 'another access method');
SELECT is(checked_scan('SELECT oid FROM pg_class WHERE relpages > 0'), 'none', 'a catalog');
SELECT is(offload.prewarm(name), 0::bigint, name || ' cannot be prewarmed')
FROM unnest('{t,temporary,foreign_layout,pg_class}'::regclass[]) name;
SELECT set_eq('SELECT table_name::text FROM offload.cache', '{prices,frozen}'::text[], 'none of them is resident');

-- A foreign key's check takes its own snapshot.
CREATE TABLE parent AS SELECT 2 AS n;
ALTER TABLE parent ADD PRIMARY KEY (n);
INSERT INTO parent VALUES (4);
ALTER TABLE frozen ADD FOREIGN KEY (n) REFERENCES parent;
SELECT hits FROM offload.cache WHERE table_name = 'frozen'::regclass \gset
SELECT is((try_statement('DELETE FROM parent RETURNING n', true)).error_code, '23503', 'a foreign key holds');
SELECT is(hits, :hits::bigint, 'its check used no resident page') FROM offload.cache WHERE table_name = 'frozen'::regclass;
