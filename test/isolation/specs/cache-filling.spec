# Two connections fill the same segments: a cursor found nothing resident, and is overtaken.

setup { CALL create_sparse_table('t', 8 * 1024); }

teardown { DROP TABLE t; }

session slow
step open { BEGIN; DECLARE rows CURSOR FOR SELECT id FROM t WHERE id % 4000 = 0; FETCH 1 FROM rows; }
step fetch { FETCH ALL FROM rows; COMMIT; }

session fast
setup { SET max_parallel_workers_per_gather = 0; SET pg_offload.find_changes = wal; }
step fill { SELECT checked_scan('SELECT id FROM t WHERE id % 4000 = 0') LIKE '%streamed%' AS had_to_stream; }
step update { UPDATE t SET id = 20000 WHERE ctid = '(8000,1)'; }
step evict { SELECT offload.evict('t') > 0 AS freed; }
step vacuum { VACUUM FREEZE t, t; }
step scan { SELECT checked_scan('SELECT id FROM t WHERE id % 4000 = 0'); }
step view { SELECT column_name, rows, current_share FROM offload.cache; }

permutation open fill fetch scan view
# The cursor has its snapshot before the update and reads the page after it, so it must not keep it.
permutation open update fill fetch scan vacuum scan view
permutation open evict fetch fill scan view
