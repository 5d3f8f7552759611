-- psql -v rows=2000000 -f schema.sql, after the workload's schema, whose functions it uses.
DROP SCHEMA IF EXISTS awkward CASCADE;
CREATE SCHEMA awkward;
SET search_path = awkward, public;

CREATE TABLE tiny AS SELECT g AS id, g % 10 AS n FROM generate_series(1, 500) g;
CREATE TABLE plain AS
SELECT g AS id, pick(g, 1, 1000) AS n, pick(g, 2, 100000) * 0.01 AS amount, word(g, 3) AS label FROM generate_series(1, :rows) g;
CREATE UNIQUE INDEX ON plain (id);
CREATE TABLE fresh AS TABLE plain;
CREATE TABLE written AS TABLE plain;
SELECT format('CREATE TABLE wide AS SELECT id, %s, n FROM plain WHERE id <= %s',
              string_agg(format('md5((id + %s)::text) AS c%1$s', g), ', '), :rows / 10)
FROM generate_series(0, 29) g \gexec
CREATE TABLE toasted AS SELECT id, repeat(md5(id::text) || label, 300) AS body FROM plain WHERE id <= :rows / 100;
CREATE TABLE documents AS
SELECT i AS id, i % 1000 AS age, doc FROM generate_series(1, :rows / 40) i
JOIN (SELECT g, (SELECT jsonb_object_agg('k' || k, md5(g || '-' || k)) FROM generate_series(1, 70) k) || '{"status": "open"}' AS doc
      FROM generate_series(0, 99) g) sample ON g = i % 100;

CREATE TABLE daily (day int, n int, amount numeric) PARTITION BY LIST (day);
SELECT format('CREATE TABLE daily_%s PARTITION OF daily FOR VALUES IN (%1$s)', day) FROM generate_series(1, 365) day \gexec
INSERT INTO daily SELECT 1 + id % 365, n, amount FROM plain;
CREATE TABLE days (day date, b int) PARTITION BY RANGE (day);
SELECT format('CREATE TABLE days_%s PARTITION OF days FOR VALUES FROM (%L) TO (%L)', g, current_date - g, current_date - g + 1)
FROM generate_series(0, 1999) g \gexec
INSERT INTO days SELECT current_date - g % 3, g % 1000 FROM generate_series(1, :rows / 5) g;

-- Tenant 0 has a third of the tickets and tenant 1 a tenth. Most of the 2,000 others have a few hundred, and those from 5,000 on one.
CREATE TABLE tickets AS
SELECT g AS id, CASE WHEN g % 1000 = 0 THEN 5000 + g / 1000 WHEN pick(g, 1, 3) = 0 THEN 0 WHEN pick(g, 2, 7) = 0 THEN 1 ELSE 2 + g / 8 % 2000 END AS tenant,
       g / 8 % 2000 AS team, 'kind' || g % 11 AS kind, pick(g, 3, 5) AS priority, pick(g, 4, 20000) AS assignee,
       timestamp '2025-01-01' + g * interval '30 s' AS opened, pick(g, 5, 50000) * 0.01 AS hours, repeat('x', 100) AS subject
FROM generate_series(1, :rows / 2) g;
ALTER TABLE tickets ADD PRIMARY KEY (id);
CREATE INDEX ON tickets (tenant, opened);
CREATE INDEX ON tickets (team);
CREATE INDEX ON tickets (assignee);
CREATE TABLE replies AS SELECT g AS id, 1 + pick(g, 1, :rows / 2) AS ticket, pick(g, 2, 900) AS length FROM generate_series(1, :rows / 2) g;
CREATE INDEX ON replies (ticket);
CREATE TABLE teams AS SELECT g AS id, 'team ' || g AS name FROM generate_series(0, 199) g;

ANALYZE fresh, documents;
VACUUM ANALYZE tiny, plain, written, wide, toasted, daily, days, tickets, replies, teams;
CHECKPOINT;
