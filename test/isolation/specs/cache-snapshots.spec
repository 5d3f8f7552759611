# Resident pages serve every snapshot, and a page that any of them sees differently is streamed.

setup { CALL create_sparse_table('t', 10); }
setup { VACUUM FREEZE t, t; }
setup { DO $$ BEGIN PERFORM scan_of('t'); END $$; }

teardown { DROP TABLE t; }

session old
step begin { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step scan_old { SELECT scan_of('t'); }
step open { BEGIN; DECLARE rows CURSOR FOR SELECT id, n FROM t WHERE n % 4 = 0; FETCH 1 FROM rows; }
step fetch { FETCH ALL FROM rows; }
step end { COMMIT; }

session new
step scan { SELECT scan_of('t'); }
step scan_written { SELECT without_revalidation(scan_of('t')); }

session writer
step start { BEGIN; }
step update { UPDATE t SET n = n + 1 WHERE id IN (7, 8); }
step delete { DELETE FROM t WHERE id IN (11, 12); }
step insert { INSERT INTO t VALUES (11, 12, repeat('.', 300)), (12, 13, repeat('.', 300)) RETURNING ctid; }
step commit { COMMIT; }
step rollback { ROLLBACK; }
step vacuum { VACUUM FREEZE t, t; }

# The bit is set again before any scan has seen it clear.
permutation update vacuum scan scan
# Other rows take the same slots.
permutation delete vacuum insert vacuum scan scan
# A write that is in progress, then ends either way.
permutation start update scan_written commit scan vacuum scan scan
permutation start delete scan_written rollback scan vacuum scan scan
# While the old snapshot lives, VACUUM cannot set the bits and neither reader keeps the pages.
permutation begin update delete vacuum scan_written scan_old scan end vacuum scan scan_old
# A cursor keeps the version that it validated.
permutation open update delete vacuum scan_written fetch end vacuum scan
