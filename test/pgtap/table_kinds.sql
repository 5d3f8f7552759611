-- Which relations are offloaded, and which are left alone.

CREATE TABLE plain AS SELECT g AS id, g % 100 AS n FROM generate_series(1, 2000) g;
CREATE TEMPORARY TABLE temporary_copy AS TABLE plain;
CREATE UNLOGGED TABLE unlogged_copy AS TABLE plain;
CREATE MATERIALIZED VIEW materialized_copy AS TABLE plain;
SELECT same_as_stock('SELECT * FROM temporary_copy WHERE n < 10', ordered => true);
SELECT same_as_stock('SELECT * FROM unlogged_copy WHERE n < 10', ordered => true);
SELECT same_as_stock('SELECT * FROM materialized_copy WHERE n < 10', ordered => true);

CREATE TABLE parted (id int, n int) PARTITION BY RANGE (id);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (1) TO (1000);
CREATE TABLE parted_reordered (gone text, n int, id int);
ALTER TABLE parted_reordered DROP gone;
ALTER TABLE parted ATTACH PARTITION parted_reordered FOR VALUES FROM (1000) TO (3000);
CREATE TABLE parted_empty PARTITION OF parted DEFAULT;
INSERT INTO parted TABLE plain;
SELECT same_as_stock('SELECT tableoid, parted, * FROM parted WHERE n < 10', ordered => true);
SELECT is((SELECT count(*) FROM offload_nodes('SELECT * FROM parted WHERE n < 10')), 3::bigint, 'every partition is offloaded');
SELECT same_as_stock('SELECT * FROM parted WHERE id >= 1500 AND n < 10');
SELECT same_as_stock('SELECT * FROM parted WHERE id >= (SELECT 1500) AND n < 10');

CREATE TABLE child (extra int) INHERITS (plain);
INSERT INTO child VALUES (2001, 1, 1);
SELECT same_as_stock('SELECT plain FROM plain WHERE n < 10', ordered => true);
SELECT same_as_stock('SELECT * FROM ONLY plain WHERE n < 10', ordered => true);

SELECT left_alone('SELECT * FROM plain TABLESAMPLE BERNOULLI (50) REPEATABLE (1) WHERE n < 10');
SELECT left_alone('SELECT relname FROM pg_class WHERE relnatts > 30');
SELECT left_alone('SELECT g FROM generate_series(1, 100) g WHERE g < 10');

CREATE ACCESS METHOD other_heap TYPE TABLE HANDLER heap_tableam_handler;
CREATE TABLE other_method USING other_heap AS TABLE plain;
SELECT left_alone('SELECT * FROM other_method WHERE n < 10');
