-- On every row of `operands`, the device gives stock's result, NULL included, for each of the
-- expressions. They share one kernel and one test, whose failure names the expressions that differ.
CREATE FUNCTION same_results(operands regclass, expressions text[], max_rechecked bigint DEFAULT 0)
RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    results text;
    checks text[];
    query text;
    wrong text;
    outcome text;
BEGIN
    SELECT string_agg(format('%s AS result_%s', expression, n), ', ' ORDER BY n),
           array_agg(format('((%s) = result_%s OR (%1$s) IS NULL AND result_%2$s IS NULL)', expression, n) ORDER BY n)
    INTO results, checks
    FROM unnest(expressions) WITH ORDINALITY listed (expression, n);
    EXECUTE format('CREATE TABLE solved AS SELECT o::text AS operands, *, %s FROM %s o', results, operands);
    query := 'SELECT left(operands, 80) FROM solved WHERE ' || array_to_string(checks, ' AND ');
    IF difference_from_stock(query, NULL, false) IS NOT NULL THEN
        SELECT string_agg(expression, ', ') INTO wrong
        FROM unnest(expressions, checks) listed (expression, condition)
        WHERE difference_from_stock('SELECT 1 FROM solved WHERE ' || condition, NULL, false) IS NOT NULL;
    END IF;
    outcome := same_as_stock(query, max_rechecked => max_rechecked, description =>
                             format('%s: %s', operands, coalesce(wrong, array_to_string(expressions, ', '))));
    DROP TABLE solved;
    RETURN outcome;
END
$$;
