# SERIALIZABLE detects write skew when an offloaded scan did the reading. The writes are inserts, so
# that no other scan takes a predicate lock for it.

setup { CREATE TABLE bookings AS SELECT g AS room FROM generate_series(1, 100) g; }
setup { VACUUM bookings; }

teardown { DROP TABLE bookings; }

session first
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step plan { SELECT is_offloaded('SELECT count(*) FROM bookings WHERE room > 100'); }
step read1 { SELECT count(*) FROM bookings WHERE room > 100; }
step write1 { INSERT INTO bookings VALUES (101); }
step commit1 { COMMIT; }

session second
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step read2 { SELECT count(*) FROM bookings WHERE room > 100; }
step write2 { INSERT INTO bookings VALUES (102); }
step commit2 { COMMIT; }

# The writers find the readers' locks.
permutation plan read1 read2 write1 write2 commit1 commit2
# The second reader finds a row that it cannot see.
permutation read1 write1 read2 write2 commit1 commit2
