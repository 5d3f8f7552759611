# A scan sees exactly the rows of its snapshot.

setup { CREATE TABLE items AS SELECT generate_series(1, 5) AS id; }
setup { VACUUM items; }

teardown { DROP TABLE items; }

session reader
step plan { SELECT is_offloaded('SELECT id FROM items WHERE id > 2'); }
step begin { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step read { SELECT id FROM items WHERE id > 2; }
step end { COMMIT; }

session writer
step change { BEGIN; DELETE FROM items WHERE id = 3; UPDATE items SET id = 40 WHERE id = 4; INSERT INTO items VALUES (6); }
step commit { COMMIT; }
step vacuum { VACUUM items; }

permutation plan change read commit read
permutation begin read change commit vacuum read end read
