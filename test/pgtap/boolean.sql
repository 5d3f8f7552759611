-- boolean, and the three-valued logic of NULL.

CREATE TABLE truths AS
SELECT a, b, c, n, a AND b AS both_true, a OR b AS either_true, NOT a AS negated
FROM unnest('{t,f,NULL}'::bool[]) a, unnest('{t,f,NULL}'::bool[]) b, unnest('{t,f,NULL}'::bool[]) c,
     unnest('{0,1,NULL}'::int[]) n;

SELECT same_comparisons('truths', '{a b}');
SELECT same_as_stock('SELECT * FROM truths WHERE a', max_rechecked => 0);
SELECT same_as_stock('SELECT * FROM truths WHERE NOT a OR b AND c', max_rechecked => 0);
SELECT same_as_stock('SELECT * FROM truths WHERE n IS NULL OR a IS NOT NULL AND n + 1 IS NOT NULL', max_rechecked => 0);
SELECT same_as_stock('SELECT * FROM truths WHERE n::bool OR a::int = n', max_rechecked => 0);

-- WHERE treats false and NULL alike, so compare the values themselves.
SELECT same_as_stock('SELECT * FROM truths WHERE (a AND b) = both_true AND (a OR b) = either_true', max_rechecked => 0);
SELECT same_as_stock('SELECT * FROM truths WHERE (a AND b) IS NULL OR (a OR c) IS NULL AND (NOT b) = negated', max_rechecked => 0);

-- An operand that PostgreSQL skips cannot fail; one that it evaluates does, whatever comes after.
CREATE TABLE short_circuits (guard bool, n int, expression text, error text);
INSERT INTO short_circuits VALUES
    (true, 0, 'guard OR 1 / n > 0', NULL),     (false, 0, 'guard OR 1 / n > 0', '22012'),
    (NULL, 1, 'guard OR 1 / n > 0', NULL),     (NULL, 0, 'guard OR 1 / n > 0', '22012'),
    (false, 0, 'guard AND 1 / n > 0', NULL),   (true, 0, 'guard AND 1 / n > 0', '22012'),
    (NULL, -1, 'guard AND 1 / n > 0', NULL),   (NULL, 0, 'guard AND 1 / n > 0', '22012'),
    (true, 1, '1 / n > 0 OR guard', NULL),     (true, 0, '1 / n > 0 OR guard', '22012'),
    (false, 1, '1 / n > 0 AND guard', NULL),   (false, 0, '1 / n > 0 AND guard', '22012'),
    (NULL, NULL, '1 / n IS NULL', NULL),       (NULL, 0, '1 / n IS NULL', '22012'),
    (NULL, 1, 'guard = (1 / n > 0)', NULL),    (NULL, 0, 'guard = (1 / n > 0)', '22012');
SELECT same_values('short_circuits', max_rechecked => 0);

-- Between WHERE's own conditions, unlike within AND, NULL ends the evaluation.
SELECT same_as_stock('SELECT * FROM short_circuits WHERE guard AND 1 / (n + 1) > 0');
