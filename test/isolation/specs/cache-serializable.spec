# SERIALIZABLE detects write skew when the reads touched no heap page. Writes go by ctid, so that
# no other scan takes a predicate lock on the table.

setup { CALL create_sparse_table('t', 10); }
setup { DO $$ BEGIN PERFORM scan_of('t'); END $$; }

teardown { DROP TABLE t; }

session first
setup { SET pg_offload.find_changes = wal; BEGIN ISOLATION LEVEL SERIALIZABLE; }
step read1 { SELECT pages_used('SELECT count(*) FROM t WHERE n % 2 = 0'); }
step skip1 { SELECT pages_used('SELECT count(*) FROM t WHERE n > 100'); }
step lock1 { LOCK t IN ROW EXCLUSIVE MODE; }
step write1 { UPDATE t SET n = 101 WHERE ctid = '(1,2)'; }
step commit1 { COMMIT; }

session second
setup { SET pg_offload.find_changes = wal; BEGIN ISOLATION LEVEL SERIALIZABLE; }
step read2 { SELECT pages_used('SELECT count(*) FROM t WHERE n % 2 = 0'); }
step visits2 { SELECT offload_counter('SELECT count(*) FROM t WHERE n % 2 = 0', 'Pages Revalidated'); }
step skip2 { SELECT pages_used('SELECT count(*) FROM t WHERE n > 100'); }
step write2 { UPDATE t SET n = 101 WHERE ctid = '(8,2)'; }
step commit2 { COMMIT; }

# The writers find the readers' locks.
permutation read1 read2 write1 write2 commit1 commit2
permutation skip1 skip2 write1 write2 commit1 commit2
# The second reader finds a row that it cannot see, before or after its writer commits.
permutation read1 write1 read2 write2 commit1 commit2
permutation read1 skip2 write1 commit1 read2 write2 commit2
# A writer may have checked for conflicts and not yet logged its change, so each page is visited.
permutation lock1 visits2 skip2 read1 commit1 visits2 commit2
