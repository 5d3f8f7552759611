-- A user's condition never runs on, or fails on, a row that a policy or a barrier hides.

CREATE TABLE ledgers AS SELECT g AS id, g % 2 AS divisor FROM generate_series(1, 2000) g;
ALTER TABLE ledgers ENABLE ROW LEVEL SECURITY;
CREATE VIEW odd_ledgers WITH (security_barrier) AS SELECT * FROM ledgers WHERE id % 2 = 1;
CREATE VIEW odd_ledgers_by_host WITH (security_barrier) AS SELECT * FROM ledgers WHERE NOT host_is_even(id);

SELECT same_as_stock('SELECT * FROM odd_ledgers WHERE 10 / divisor > 0', max_rechecked => 0);
SELECT stays_on_host('SELECT * FROM odd_ledgers_by_host WHERE 10 / divisor > 0', 'host_is_even');

CREATE POLICY odd_only ON ledgers USING (id % 2 = 1);
SET ROLE pg_read_all_data;
SELECT same_as_stock('SELECT * FROM ledgers WHERE 10 / divisor > 0');
SELECT same_as_stock('SELECT * FROM ledgers WHERE 10 / (divisor - 1) > 0', error => '22012');
RESET ROLE;

ALTER POLICY odd_only ON ledgers USING (NOT host_is_even(id));
SET ROLE pg_read_all_data;
SELECT stays_on_host('SELECT * FROM ledgers WHERE 10 / divisor > 0', '10 / divisor');
-- A leakproof condition may go first.
SELECT same_as_stock('SELECT * FROM ledgers WHERE id < 100', host_filter => true);
RESET ROLE;
