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
