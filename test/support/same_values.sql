-- One test for each row of `examples`, a table of operands with two more columns: `expression`,
-- which reads the operands, and `error`, the SQLSTATE that it raises or NULL. The device must
-- compute stock's value or lead to stock's error.
--
-- Building a kernel costs far more than running one, so all rows share one condition:
--     example = 7 AND (branch = 1 AND (a + b) = result_1 OR branch = 2 AND (a - b) = result_2 ...)
CREATE FUNCTION same_values(examples regclass, max_rechecked bigint DEFAULT NULL) RETURNS SETOF text
LANGUAGE plpgsql AS $$
DECLARE
    results text;
    branches text;
    example record;
BEGIN
    EXECUTE format('CREATE TABLE numbered_examples AS
                    SELECT *, e::text AS description, row_number() OVER (ORDER BY ctid) AS example,
                           dense_rank() OVER (ORDER BY expression) AS branch
                    FROM %s e', examples);
    SELECT string_agg(format('CASE WHEN branch = %s AND error IS NULL THEN %s END AS result_%1$s',
                             branch, expression), ', ' ORDER BY branch),
           string_agg(format('branch = %s AND (%s) = result_%1$s', branch, expression), ' OR ' ORDER BY branch)
    INTO results, branches
    FROM (SELECT DISTINCT branch, expression FROM numbered_examples) expressions;
    EXECUTE format('CREATE TABLE solved_examples AS SELECT *, %s FROM numbered_examples', results);

    FOR example IN SELECT * FROM numbered_examples e ORDER BY e.example LOOP
        RETURN NEXT same_as_stock(
            format('SELECT example FROM solved_examples WHERE example = %s AND (%s)', example.example, branches),
            error => example.error, max_rechecked => max_rechecked,
            description => format('%s %s', examples, example.description));
    END LOOP;
    DROP TABLE numbered_examples, solved_examples;
END
$$;

-- One test for each pair, such as 'a b': on every row of `operands`, the device gives stock's
-- result, NULL included, for all six comparisons of the two columns.
CREATE FUNCTION same_comparisons(operands regclass, pairs text[], max_rechecked bigint DEFAULT 0)
RETURNS SETOF text
LANGUAGE plpgsql AS $$
DECLARE
    pair text;
    results text;
    agreement text;
BEGIN
    FOREACH pair IN ARRAY pairs LOOP
        SELECT string_agg(format('%s AS result_%s', comparison, n), ', ' ORDER BY n),
               string_agg(format('((%s) = result_%s OR (%1$s) IS NULL AND result_%2$s IS NULL)', comparison, n),
                          ' AND ' ORDER BY n)
        INTO results, agreement
        FROM unnest('{<,<=,=,<>,>=,>}'::text[]) WITH ORDINALITY operators (operator, n),
             replace(pair, ' ', format(' %s ', operator)) comparison;
        EXECUTE format('CREATE TABLE compared AS SELECT *, %s FROM %s', results, operands);
        RETURN NEXT same_as_stock(
            format('SELECT %s FROM compared WHERE %s', replace(pair, ' ', ', '), agreement),
            max_rechecked => max_rechecked, description => format('%s: comparisons of %s', operands, pair));
        DROP TABLE compared;
    END LOOP;
END
$$;
