-- A GPU's work-group buffers rows in rounds whose length follows the rows so far. So rows come here
-- in bursts that overflow the buffer, with texts that are null, empty, long, or too long for it.
CREATE TABLE notes AS
SELECT g AS id, g % 3000 AS topic, g % 8000 > 6000 OR g % 97 = 0 AS is_kept,
       CASE WHEN g % 11 <> 0 THEN repeat('Note ' || g % 9000, g % 13) END AS body,
       CASE WHEN g = 7000 THEN repeat('x', 262144) ELSE repeat('é', g % 40) || g % 7 END AS title
FROM generate_series(1, 40000) g;
CREATE TABLE topics AS SELECT g % 3000 AS topic, 'Topic ' || g AS name FROM generate_series(1, 7000) g;
VACUUM FREEZE ANALYZE notes, topics;

SELECT same_as_stock($$
    SELECT id, lower(body COLLATE "C"), title, name FROM notes JOIN topics USING (topic) WHERE is_kept
$$, node => 'OffloadJoin');
SELECT same_as_stock($$
    SELECT body, upper(title), count(*), max(id) FROM notes WHERE is_kept GROUP BY 1, 2
$$, node => 'OffloadAgg');
