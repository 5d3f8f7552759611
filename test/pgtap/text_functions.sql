-- Lengths, parts, trimming and searching.

CREATE TABLE strings AS
SELECT s, s::char(24) AS padded
FROM unnest(ARRAY['', ' ', 'a', 'é', 'ab', '  a b  ', 'aaa', 'abcdefgh', 'abcdefghi', 'abcdefgé', 'a,b,,é,', ',', 'éêé',
                  'aé語😀aé語😀', 'ababababababababac', '1234567,1234567,語12345', E'\ta\n', NULL]) s;
SELECT same_results('strings', ARRAY[
    'length(s)', 'textlen(s)', 'char_length(s)', 'character_length(s)', 'octet_length(s)', 'bit_length(s)', 'ascii(s)',
    'length(padded)', 'char_length(padded)', 'character_length(padded)', 'octet_length(padded)']);
SELECT same_results('strings', ARRAY[
    'ltrim(s)', 'rtrim(s)', 'trim(s)', 'padded::text', 's::varchar(3)', 'padded::varchar(8)', 's::char(3)::text']);

CREATE TABLE cuts AS
SELECT s, first, length
FROM strings, unnest('{-2147483647, -30, -8, -2, -1, 0, 1, 2, 3, 7, 8, 9, 10, 17, 30, 2147483647, NULL}'::int[]) first,
     unnest('{0, 1, 2, 8, 9, 2147483647, NULL}'::int[]) length;
SELECT same_results('cuts', ARRAY[
    'substr(s, first)', 'substring(s FROM first)', 'substr(s, first, length)', 'substring(s FROM first FOR length)',
    'left(s, first)', 'right(s, first)']);

CREATE TABLE searches AS
SELECT s, needle, field
FROM strings,
     unnest(ARRAY['', ' ', 'a', 'aa', 'ab', 'ba ', 'é', 'ê', ',', 'hi', '😀a', 'ababababac', 'abcdefghij', '語12345', NULL]) needle,
     unnest('{-2147483648, -6, -5, -2, -1, 1, 2, 3, 5, 6, 2147483647}'::int[]) field;
SELECT same_results('searches', ARRAY[
    'strpos(s, needle)', 'position(needle IN s)', 's ^@ needle', 'split_part(s, needle, field)',
    'ltrim(s, needle)', 'rtrim(s, needle)', 'btrim(s, needle)']);

CREATE TABLE edges (s text, n int, expression text, error text);
INSERT INTO edges VALUES
    ('abc', 0, 'substr(s, 1, n)', NULL),           ('abc', -1, 'substr(s, 1, n)', '22011'),
    (NULL, -1, 'substr(s, 1, n)', NULL),           ('', -1, 'substr(s, 1, n)', '22011'),
    ('a,b', 1, $$split_part(s, ',', n)$$, NULL),   ('a,b', 0, $$split_part(s, ',', n)$$, '22023'),
    ('abc', -2147483647, 'right(s, n)', NULL),     ('abc', -2147483648, 'right(s, n)', NULL),
    ('abc', -2147483648, 'left(s, n)', NULL),      ('abc', -2147483648, 'substr(s, n, 5)', NULL);
SELECT same_values('edges');

-- A search that would be quadratic is left to PostgreSQL, and a long one that is not stays.
CREATE TABLE long_values AS SELECT repeat('a', 100000) || 'ba' AS s;
CREATE VIEW long_searches AS
SELECT format('SELECT 1 FROM long_values WHERE strpos(s, %L) = %s', repeat('a', size) || 'ba', 100001 - size) AS query,
       format('a needle of %s repeats', size) AS description, rechecked
FROM (VALUES (10, 0::bigint), (1000, 1)) sizes (size, rechecked);
SELECT same_as_stock(query, description => description) FROM long_searches;
SELECT is(offload_counter(query, 'Rows Rechecked'), rechecked, description) FROM long_searches;

SELECT stays_on_host($$SELECT s FROM strings WHERE "varchar"(s::varchar, 6, false) = 'a'$$, 'varchar', error => '22001');
