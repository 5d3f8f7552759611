-- Statements that change or lock the rows that an offloaded scan finds.

CALL create_sparse_table('spread', 2500);

SELECT same_as_stock('UPDATE spread SET n = n + 1 WHERE n < 10 RETURNING id, n', ordered => true);
SELECT same_as_stock('DELETE FROM spread WHERE n < 10 RETURNING ctid, id', ordered => true);
SELECT same_as_stock('SELECT id FROM spread WHERE n < 10 FOR UPDATE', ordered => true);
SELECT same_as_stock('UPDATE spread a SET n = b.id FROM spread b WHERE b.id = a.id + 1 AND a.n < 5 AND b.n < 3 RETURNING a.id, a.n');
-- New rows match the condition too, and must not be found by the statement that wrote them.
SELECT same_as_stock('INSERT INTO spread SELECT -id, n, padding FROM spread WHERE n < 50 RETURNING id', ordered => true);

-- A foreign key's own queries use snapshots that a scan must not be offloaded under.
CREATE TABLE owners (id int PRIMARY KEY);
CREATE TABLE pets (id int, owner int REFERENCES owners ON DELETE CASCADE, vet int REFERENCES owners);
INSERT INTO owners SELECT generate_series(1, 10);
INSERT INTO pets SELECT g, 1 + g % 9, 10 FROM generate_series(1, 90) g;
SET pg_offload.enabled = on;
DELETE FROM owners WHERE id < 3;
SELECT throws_ok('DELETE FROM owners WHERE id = 10', '23503');
RESET pg_offload.enabled;
SELECT is((SELECT count(*) FROM pets), 70::bigint, 'a delete cascades');
