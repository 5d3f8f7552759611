-- LIKE honours backslash and ESCAPE, matches _ to one character, and rejects a dangling escape only when it gets there.
CREATE TABLE notes (id int, body text, pat text);
INSERT INTO notes
SELECT g,
       (ARRAY['40%', '40 off', 'x_y', 'xzy', 'x\y', 'xñy', '', E'x\ny', 'ababac', 'tail\', NULL])[1 + g % 11],
       (ARRAY['%', '_%', 'x_y', '%\\', '', '%\%', NULL])[1 + g % 7]
FROM generate_series(1, 2200) g;
VACUUM ANALYZE notes;

SELECT count(*), sum(id) FROM notes WHERE body LIKE '40\%';
SELECT count(*), sum(id) FROM notes WHERE body LIKE '%\_%';
SELECT count(*), sum(id) FROM notes WHERE body LIKE '%\\%';
SELECT count(*), sum(id) FROM notes WHERE body LIKE 'x\zy';
SELECT count(*), sum(id) FROM notes WHERE body LIKE 'x_y';
SELECT count(*), sum(id) FROM notes WHERE body LIKE 'x__y';
SELECT count(*), sum(id) FROM notes WHERE body LIKE 'x!_y' ESCAPE '!';
SELECT count(*), sum(id) FROM notes WHERE body LIKE 'x\y' ESCAPE '';
SELECT count(*), sum(id) FROM notes WHERE body LIKE '%abac';
SELECT count(*), sum(id) FROM notes WHERE body LIKE 'abab%abac';
SELECT count(*), sum(id) FROM notes WHERE body NOT LIKE '%_%';
SELECT count(*), sum(id) FROM notes WHERE body LIKE pat;
SELECT count(*), sum(id) FROM notes WHERE body LIKE '%qq\';
SELECT count(*), sum(id) FROM notes WHERE id > 1000 AND body LIKE '%y';
-- expect error: LIKE pattern must not end with escape character
SELECT count(*) FROM notes WHERE body LIKE '%ail\';
