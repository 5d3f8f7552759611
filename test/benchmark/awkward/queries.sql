-- Queries that a device has little to offer, or only for some values. $1 takes each of the values in
-- the comment before it, in turn.

-- a_tiny_table
SELECT n, count(*) FROM tiny WHERE id > 5 GROUP BY 1 ORDER BY 1;

-- an_index_lookup
SELECT * FROM plain WHERE id = 12345;

-- an_index_range
SELECT sum(amount) FROM plain WHERE id BETWEEN 1000 AND 30000;

-- limit_1
SELECT n FROM plain WHERE n = 7 LIMIT 1;

-- limit_1_in_an_indexs_order
SELECT * FROM plain WHERE n = 7 ORDER BY id DESC LIMIT 1;

-- nearly_every_row_passes
SELECT * FROM plain WHERE n > 3 OFFSET 1000000000;

-- wide_rows
SELECT * FROM wide WHERE n < 500 OFFSET 1000000000;

-- toasted_text
SELECT count(*) FROM toasted WHERE body LIKE '%0amber%';

-- toasted_text_seldom_read
SELECT count(*) FROM toasted WHERE id % 100 = 0 AND body LIKE '%0amber%';

-- never_vacuumed
SELECT sum(amount) FROM fresh WHERE n < 100;

-- one_day_of_365
SELECT sum(amount) FROM daily WHERE day = 200 AND n < 500;

-- many_groups
SELECT n, id % 997, count(*) FROM plain WHERE n < 250 GROUP BY 1, 2 OFFSET 1000000000;

-- inside_a_nested_loop
SELECT sum((SELECT sum(n) FROM plain p WHERE p.id BETWEEN t.id * 100 AND t.id * 100 + 50)) FROM tiny t;

-- one_teams_counts
-- values: 3 1999 250 77 1024 640 12 1500 901 333 48 1777 5 860 1212 99 1400 720 31 1650 410
SELECT kind, count(*) FROM tickets WHERE team = $1 GROUP BY kind;

-- one_teams_average
-- values: 1 2 3 4 5 6 7 8 9 10 11 12 13
SELECT count(*), avg(id) FROM tickets WHERE team = $1 AND kind = 'kind3';

-- correlated_count
SELECT sum((SELECT count(*) FROM tickets WHERE team = teams.id AND kind = 'kind3')) FROM teams;

-- correlated_limit
SELECT count((SELECT id FROM plain WHERE n % 2 = x % 2 AND id % 2 = x % 2 AND n % 3 = 1 LIMIT 1)) FROM generate_series(1, 100) x;

-- toasted_behind_condition
SELECT count(*) FROM documents WHERE age < 1 AND doc->>'status' = 'open';

-- three_partitions_of_2000
SELECT count(*), count(DISTINCT b), sum(b) FROM days WHERE day > current_date - 3 AND b::text LIKE '%1';

-- extremes_of_an_index
SELECT min(id), max(id) FROM plain;

-- tenants_large_first
-- values: 0 0 1 0 1 0 0 1 5001 17 5002 0 900 5003
SELECT priority, count(*), sum(hours) FROM tickets WHERE tenant = $1 GROUP BY 1;

-- tenants_small_first
-- values: 5001 17 5002 900 5003 44 5004 0 1 5005
SELECT kind, max(opened) FROM tickets WHERE tenant = $1 GROUP BY 1;

-- tenants_joined
-- values: 0 5001 1 17 0 900 5002
SELECT count(*), avg(length) FROM tickets t JOIN replies ON ticket = t.id WHERE tenant = $1;

-- tenants_distinct
-- values: 1 1 1 1 1 1 1 5001 1 23
SELECT count(DISTINCT assignee) FROM tickets WHERE tenant = $1;

-- tenants_last_week
-- values: 0 17 1 5001
SELECT date_trunc('day', opened), count(*) FROM tickets WHERE tenant = $1 AND opened >= '2025-03-01' AND opened < '2025-03-08' GROUP BY 1;

-- tenants_longest
-- values: 0 5001 17 1 900
SELECT id, hours FROM tickets WHERE tenant = $1 ORDER BY hours DESC, id LIMIT 20;

-- page_by_offset
-- values: 0 20 40 2000 60 100000 80
SELECT id, subject FROM tickets WHERE priority = 2 ORDER BY id LIMIT 20 OFFSET $1;

-- page_by_key
-- values: 0 500 90000 400000
SELECT id, kind FROM tickets WHERE id > $1 AND kind = 'kind7' AND priority < 2 ORDER BY id LIMIT 50;

-- page_with_its_total
-- values: 0 17 5001
SELECT id, count(*) OVER () FROM tickets WHERE tenant = $1 AND priority = 0 ORDER BY opened DESC LIMIT 25;

-- page_with_reply_counts
-- values: 0 5000 200000
SELECT t.id, count(r.id) FROM tickets t LEFT JOIN replies r ON ticket = t.id WHERE t.id > $1 GROUP BY t.id ORDER BY t.id LIMIT 30;

-- lateral_latest
SELECT name, latest.id FROM teams, LATERAL (SELECT id FROM tickets WHERE tenant = teams.id ORDER BY opened DESC LIMIT 3) latest;

-- lateral_totals
-- values: 2 20 200
SELECT name, total FROM teams, LATERAL (SELECT sum(hours) AS total FROM tickets WHERE team = teams.id) t WHERE id < $1;

-- lateral_first_match
SELECT name, found.id FROM teams, LATERAL (SELECT id FROM tickets WHERE priority + 0 = teams.id % 5 AND hours * 1 > 100 LIMIT 1) found;

-- exists_early
-- values: 0 3 4
SELECT EXISTS (SELECT FROM tickets WHERE priority * 1 = $1 AND hours + 0 > 10 AND kind || '' <> 'kind1');

-- exists_for_each_team
SELECT count(*) FROM teams WHERE EXISTS (SELECT FROM tickets WHERE team = teams.id AND priority = 4);

-- unanswered_of_an_assignee
-- values: 7 1900 15000 42
SELECT count(*) FROM tickets t WHERE assignee BETWEEN $1 AND $1 + 9 AND NOT EXISTS (SELECT FROM replies WHERE ticket = t.id);

-- list_of_assignees
SELECT assignee, count(*) FROM tickets WHERE assignee IN (5, 77, 901, 1500, 2024, 4000, 6001, 9000, 12000, 19999) GROUP BY 1;

-- rescanned_small_table
SELECT sum((SELECT count(*) FROM tiny WHERE n = teams.id % 10 AND id > teams.id)) FROM teams;

-- rescanned_large_table
SELECT (SELECT count(*) FROM replies WHERE length % 100 = x) FROM generate_series(1, 3) x;

-- recursive_walk
WITH RECURSIVE walk (id, depth) AS (
    SELECT 1, 0 UNION ALL SELECT (SELECT 1 + max(r.id) % 100000 FROM replies r WHERE ticket BETWEEN walk.id AND walk.id + 400), depth + 1 FROM walk WHERE depth < 30)
SELECT max(id) FROM walk;

-- narrow_ranges
SELECT count(*), sum(amount) FROM tiny t JOIN plain p ON p.id BETWEEN t.id * 1000 AND t.id * 1000 + 5;

-- subquery_never_reached
SELECT count(*) FROM tickets WHERE id % 2 = 0 AND id % 4 = 1 AND id < 30000 AND hours > (SELECT avg(amount) FROM plain WHERE n < 900);

-- branch_never_taken
SELECT coalesce((SELECT max(id) FROM tiny), (SELECT sum(amount) FROM plain WHERE n < 900));

-- nothing_to_join
SELECT count(*), sum(amount) FROM plain JOIN teams ON teams.id = plain.n WHERE name LIKE 'nobody%';
