# Under READ COMMITTED, a row that changed while we waited for it is tested again in its new version,
# against the device's conditions as well as the host's.

setup
{
    CREATE TABLE accounts AS SELECT g AS id, 100 AS balance, 0 AS branch FROM generate_series(1, 5) g;
}

teardown { DROP TABLE accounts; }

session writer
setup { BEGIN; }
# Row 1 still matches, row 2 fails the device's condition, row 3 the host's, and row 4 is gone.
step change
{
    UPDATE accounts SET balance = 150 WHERE id = 1;
    UPDATE accounts SET balance = 0 WHERE id = 2;
    UPDATE accounts SET branch = 1 WHERE id = 3;
    DELETE FROM accounts WHERE id = 4;
}
step commit { COMMIT; }
step rollback { ROLLBACK; }

session waiter
step plans
{
    SELECT bool_and(is_offloaded(statement || ' WHERE balance > 50 AND host_is_even(branch)' || locking)) AS offloaded
    FROM (VALUES ('UPDATE accounts SET balance = 0', ''), ('DELETE FROM accounts', ''),
                 ('SELECT * FROM accounts', ' FOR UPDATE')) statements (statement, locking);
}
step update { UPDATE accounts SET balance = balance + 1 WHERE balance > 50 AND host_is_even(branch) RETURNING *; }
step delete { DELETE FROM accounts WHERE balance > 50 AND host_is_even(branch) RETURNING *; }
step lock { SELECT * FROM accounts WHERE balance > 50 AND host_is_even(branch) FOR UPDATE; }
step lock_join
{
    SELECT a.id, a.balance, b.balance FROM accounts a JOIN accounts b USING (id)
    WHERE a.balance > 50 AND b.balance > 60 ORDER BY id FOR UPDATE OF a;
}

permutation plans change update commit
permutation change update rollback
permutation change delete commit
permutation change lock commit
permutation change lock_join commit
