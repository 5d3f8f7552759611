-- Comparisons of text, varchar and char(n), and values that are compressed or out of line.

-- Strings that first differ on either side of a word's end, in a byte with or without its top bit.
CREATE TABLE strings AS
SELECT prefix || ending AS s
FROM unnest('{"", 123456, 1234567, 12345678, 123456789012345}'::text[]) prefix,
     unnest(ARRAY['', ' ', '  ', 'a', 'a ', ' a', 'A', 'b', E'a\t', 'é', 'ê', '語', '😀']) ending
UNION ALL SELECT NULL;

CREATE TABLE pairs AS
SELECT x.s COLLATE "C" AS a, y.s::varchar COLLATE "C" AS b,
       x.s::char(18) COLLATE "C" AS padded_a, y.s::bpchar COLLATE "C" AS padded_b
FROM strings x, strings y;
SELECT same_comparisons('pairs', '{a b, padded_a padded_b, padded_a b, padded_b a}');
SELECT same_results('pairs', ARRAY[
    'a ~<~ b', 'a ~<=~ b', 'a ~>~ b', 'a ~>=~ b', 'padded_a ~<~ padded_b', 'padded_a ~<=~ padded_b',
    'padded_a ~>~ padded_b', 'padded_a ~>=~ padded_b', 'a::char(8) = padded_b']);

SELECT same_as_stock(format('SELECT a FROM pairs WHERE padded_a = %L AND b <> %1$L', s), max_rechecked => 0)
FROM unnest(ARRAY['', 'a ', '12345678é']) s;

-- Padding that a cast adds counts for LIKE.
SELECT stays_on_host($$SELECT a FROM pairs WHERE a::char(3) LIKE 'a  '$$, 'character(3)');

CREATE TABLE mixed AS SELECT s COLLATE "C" AS c, s COLLATE "POSIX" AS posix FROM strings;
SELECT stays_on_host('SELECT c FROM mixed WHERE c = posix', 'posix', error => '42P22');

-- Neighbours that differ in one byte, at every size and position: as a dictionary, and then too
-- many for one.
CREATE TABLE near_misses AS
SELECT s, size, at
FROM generate_series(1, 50) size, generate_series(1, size) at, overlay(repeat('a', size) PLACING 'b' FROM at) s;
SELECT same_as_stock($$SELECT s FROM near_misses WHERE length(s) = size AND strpos(s, 'b') = at$$, max_rechecked => 0);
INSERT INTO near_misses
SELECT overlay(repeat('c', size) PLACING 'b' FROM at), size, at FROM generate_series(1, 70) size, generate_series(1, size) at;
SELECT same_as_stock($$SELECT s FROM near_misses WHERE length(s) = size AND strpos(s, 'b') = at$$, max_rechecked => 0);

-- Each way of storing a value, and the longest one that the device takes.
CREATE TABLE stored (id int, compressed text, external text);
ALTER TABLE stored ALTER external SET STORAGE EXTERNAL;
INSERT INTO stored
SELECT size, s, s FROM unnest('{126, 127, 1000, 10000, 262144}'::int[]) size, rpad('', size - 3, 'xy') body, concat(body, 'end') s;
SELECT same_as_stock($$SELECT id FROM stored WHERE compressed = external AND compressed LIKE '%end'$$, max_rechecked => 0);
INSERT INTO stored SELECT 262145, s, s FROM concat(repeat('x', 262142), 'end') s;
SELECT same_as_stock($$SELECT id FROM stored WHERE compressed = external AND compressed LIKE '%end'$$, max_rechecked => 1);

-- The longest argument that the device takes.
SELECT same_as_stock(format('SELECT s FROM strings WHERE s <> %L', repeat('x', 4096)), max_rechecked => 0, description => '4096 bytes');
SELECT same_as_stock(format('SELECT s FROM strings WHERE s <> %L', repeat('x', 4097)), description => '4097 bytes');
