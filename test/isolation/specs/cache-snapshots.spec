# A resident page serves the snapshots that see all its writers. Any other streams it.

setup { CALL create_sparse_table('t', 10); }
setup { DO $$ BEGIN PERFORM scan_of('t'); END $$; }

teardown { DROP TABLE t; }

session old
setup { SET pg_offload.find_changes = wal; }
step begin { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step scan_old { SELECT scan_of('t'); }
step write_old { UPDATE t SET n = n + 1 WHERE id = 19; }
step open { BEGIN; DECLARE rows CURSOR FOR SELECT id, n FROM t WHERE n % 4 = 0; FETCH 1 FROM rows; }
step fetch { FETCH ALL FROM rows; }
step end { COMMIT; }

session new
setup { SET pg_offload.find_changes = wal; }
step scan { SELECT scan_of('t'); }
# From PostgreSQL 19 on, stock's own scan marks the page that it prunes.
step unvacuumed { SELECT offload_counter('SELECT id FROM t WHERE n % 2 = 0', 'Pages Not All-Visible') >= 9 AS mostly; }

session writer
step start { BEGIN; }
step update { UPDATE t SET n = n + 1 WHERE id IN (7, 8); }
step delete { DELETE FROM t WHERE id IN (11, 12); }
step insert { INSERT INTO t VALUES (11, 12, repeat('.', 300)), (12, 13, repeat('.', 300)) RETURNING ctid; }
step savepoint { SAVEPOINT inner_work; }
step undo { ROLLBACK TO inner_work; }
step lock { SELECT id FROM t WHERE id = 7 FOR KEY SHARE; }
step commit { COMMIT; }
step rollback { ROLLBACK; }
step vacuum { VACUUM t, t; }

session other
step update_other { UPDATE t SET n = n + 1 WHERE id = 1; }
step update_locked { UPDATE t SET n = n + 1 WHERE id = 7; }

# A page is read once after it has changed.
permutation update scan scan unvacuumed
permutation update vacuum scan scan
# Other rows take the same slots.
permutation delete vacuum insert vacuum scan scan
# A write that is in progress, then ends either way. Its end leaves nothing in the table's WAL.
permutation start update scan scan commit scan scan
permutation start delete scan scan rollback scan scan
permutation start savepoint delete undo update update_other scan scan commit scan scan
# A row lock is no change, and an update beside it makes a multixact.
permutation start lock scan update_locked scan scan commit scan
# The old snapshot cannot use what the new one has kept, nor does it take that away.
permutation begin update delete vacuum scan scan scan_old scan_old scan end scan_old
permutation begin update scan_old scan_old scan scan_old end
# A writer that was running for the old snapshot has ended for the new one.
permutation start update update_other begin commit scan scan scan_old end
# A writer that goes on running does not keep later writers' pages out.
permutation start delete update_other scan scan begin scan_old commit scan_old scan end
# A transaction's own writes are nobody else's.
permutation begin write_old update_other scan_old scan_old scan scan end scan scan
# A cursor keeps the version that it was offered.
permutation open update delete vacuum scan fetch end vacuum scan
