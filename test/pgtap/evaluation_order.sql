-- No condition sees a row, and no row raises an error, that a sequential scan would have spared.

CALL create_sparse_table('spread', 2500);

SELECT same_as_stock('SELECT id FROM spread WHERE 10000 / (4500 - id) > 0 LIMIT 4499', ordered => true);
SELECT same_as_stock('SELECT id FROM spread WHERE 10000 / (4500 - id) > 0 LIMIT 4500', error => '22012');
SELECT same_as_stock('SELECT id FROM spread WHERE 10000 / (3 - id) > 0 LIMIT 2', ordered => true);

-- Of two rows that fail, the first in the heap gives the error.
SELECT same_as_stock('SELECT id FROM spread WHERE (id + 2147480000) / (id - 3000) > 0', error => '22012');
SELECT same_as_stock('SELECT id FROM spread WHERE (id + 2147480000) / (id - 4000) > 0', error => '22003');

SELECT same_as_stock('SELECT id FROM spread WHERE n < 10 AND host_is_even(id)', ordered => true, host_filter => true);
SELECT stays_on_host('SELECT id FROM spread WHERE n < 10 AND host_is_even(id)', 'host_is_even');
SELECT stays_on_host('SELECT id FROM spread WHERE n < 10 OR host_is_even(id)', 'host_is_even');

-- A cheap host condition runs first in stock, and hides the row that would fail.
ALTER FUNCTION host_is_even COST 0.01;
SELECT same_as_stock('SELECT id FROM spread WHERE 10000 / (3 - id) > 0 AND host_is_even(id)', host_filter => true);
SELECT same_as_stock('SELECT id FROM spread WHERE 10000 / (4 - id) > 0 AND host_is_even(id)', host_filter => true, error => '22012');

-- The sequence's values show how many rows reached a volatile condition.
CREATE SEQUENCE calls;
CREATE FUNCTION count_call(id int) RETURNS boolean
LANGUAGE plpgsql VOLATILE AS $$ BEGIN RETURN nextval('calls') > 0; END $$;
CREATE FUNCTION calls_made(query text) RETURNS bigint
LANGUAGE sql AS $$ SELECT setval('calls', 1, false); SELECT try_statement(query, true); SELECT currval('calls') $$;

SELECT stays_on_host('SELECT id FROM spread WHERE n < 10 AND count_call(id)', 'count_call');
SELECT ok(is_offloaded('SELECT id FROM spread WHERE n < 10 AND count_call(id)'), 'a condition before a volatile one is offloaded');
SELECT is(calls_made('SELECT id FROM spread WHERE n < 10 AND count_call(id)'), 500::bigint, 'a late volatile condition sees the matches');
SELECT is(calls_made('SELECT id FROM spread WHERE n < 10 AND count_call(id) LIMIT 3'), 3::bigint, 'and none past LIMIT');
ALTER FUNCTION count_call COST 0.01;
SELECT stays_on_host('SELECT id FROM spread WHERE n < 10 AND count_call(id)', 'n < 10');
SELECT is(calls_made('SELECT id FROM spread WHERE n < 10 AND count_call(id)'), 5000::bigint, 'an early one sees every row');
SELECT is(calls_made($$SELECT id FROM spread WHERE id <= nextval('calls')$$), 5000::bigint, 'a volatile value is not a constant');
