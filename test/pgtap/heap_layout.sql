-- Finding columns in heap tuples, and returning rows as a sequential scan does.

CREATE TABLE parts (flag bool, small int2, label text, id int, wide int8, note text, n int);
INSERT INTO parts
SELECT nullif(g % 3, 0) = 1, nullif(g % 5, 0), CASE WHEN g % 11 > 0 THEN repeat('x', g % 200) END, g,
       nullif(g % 7, 0), CASE WHEN g % 500 = 0 THEN repeat('compressible', 5000) ELSE 'y' END, nullif(g % 100, 99)
FROM generate_series(1, 3000) g;

-- NULLs and values of every length and alignment come before the columns that are read.
SELECT same_as_stock('SELECT id, md5(note) FROM parts WHERE n < 10', ordered => true, max_rechecked => 0);
SELECT same_as_stock('SELECT id FROM parts WHERE flag AND small < 3 AND wide > 2 AND n < 50', ordered => true, max_rechecked => 0);

SELECT same_as_stock('SELECT ctid, tableoid, xmin, xmax, cmin, id FROM parts WHERE n < 10', ordered => true);
SELECT same_as_stock('SELECT md5(parts::text) FROM parts WHERE n < 10', ordered => true);
SELECT same_as_stock('SELECT FROM parts WHERE n < 10');
SELECT same_as_stock('SELECT n + 1, id, id FROM parts WHERE n < 10', ordered => true);
SELECT same_as_stock($$SELECT id FROM parts WHERE n < 10 AND tableoid = 'parts'::regclass AND parts IS NOT NULL$$,
                     host_filter => true);

-- Dead versions, then redirected and reused line pointers.
UPDATE parts SET n = n + 1 WHERE id % 4 = 0;
DELETE FROM parts WHERE id % 9 = 0;
SELECT same_as_stock('SELECT ctid, id FROM parts WHERE n < 10', ordered => true);
VACUUM parts;
UPDATE parts SET n = n - 1 WHERE id % 50 = 1;
VACUUM parts;
INSERT INTO parts (id, n) SELECT g, g % 20 FROM generate_series(3001, 3200) g;
SELECT same_as_stock('SELECT ctid, id FROM parts WHERE n < 10', ordered => true);

BEGIN;
DELETE FROM parts WHERE n = 1;
SAVEPOINT undone;
UPDATE parts SET n = 2 WHERE n > 50;
ROLLBACK TO undone;
INSERT INTO parts (id, n) VALUES (3201, 3);
SELECT same_as_stock('SELECT ctid, id FROM parts WHERE n < 10', ordered => true, description => 'own uncommitted writes');
COMMIT;

-- Old tuples still hold the dropped columns, and lack the added ones.
ALTER TABLE parts DROP small, DROP label, ADD grade int DEFAULT 7, ADD extra int;
ALTER TABLE parts ALTER grade SET DEFAULT 8;
INSERT INTO parts (id, n) VALUES (3202, 1);
INSERT INTO parts (id, n, grade, extra) VALUES (3203, 1, NULL, 1);
SELECT same_as_stock('SELECT id, grade, extra, md5(parts::text) FROM parts WHERE n < 10', ordered => true);
SELECT same_as_stock('SELECT id FROM parts WHERE grade < 8', ordered => true, max_rechecked => 0);
SELECT same_as_stock('SELECT id FROM parts WHERE grade < 9', ordered => true, max_rechecked => 0);
SELECT same_as_stock('SELECT id FROM parts WHERE extra IS NULL', ordered => true, max_rechecked => 0);
