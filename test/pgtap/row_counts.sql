-- Row counts either side of the sizes of masks, work-groups and segments.

CREATE FUNCTION test_row_count(row_count int) RETURNS SETOF text
LANGUAGE plpgsql AS $$
BEGIN
    CREATE TABLE counted AS SELECT g AS id, nullif(g % 7, 3) AS n FROM generate_series(1, row_count) g;
    RETURN QUERY
    SELECT same_as_stock(format('SELECT id FROM counted WHERE id >= %s AND n < %s', first_id, bound),
                         ordered => true, max_rechecked => 0, description => format('%s of %s rows', which, row_count))
    FROM (VALUES ('most', 1, 7), ('some', 1, 2), ('none', 1, 0), ('the last', row_count, 7))
         selections (which, first_id, bound);
    DROP TABLE counted;
END
$$;
SELECT test_row_count(size + step) FROM unnest('{1,32,1024,8192,16384}'::int[]) size, generate_series(-1, 1) step;

CREATE FUNCTION test_page_count(pages int) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    CALL create_sparse_table('pages_' || pages, pages);
    RETURN same_as_stock(format('SELECT id FROM pages_%s WHERE id >= 1 AND n < 90', pages),
                         ordered => true, max_rechecked => 0);
END
$$;
SELECT test_page_count(pages) FROM unnest('{1023,1024,1025,2048,2049}'::int[]) pages;

-- A whole segment with no row in it, between two that have some.
DELETE FROM pages_2049 WHERE id BETWEEN 2000 AND 4084;
SELECT same_as_stock('SELECT id FROM pages_2049 WHERE id >= 1 AND n < 90', ordered => true);
VACUUM pages_2049;
SELECT same_as_stock('SELECT id FROM pages_2049 WHERE id >= 1 AND n < 90', ordered => true);

-- The most rows that a segment can hold.
CREATE TABLE densest AS SELECT NULL::int AS n FROM generate_series(1, 291 * 1022);
SELECT same_as_stock('SELECT count(*) FROM densest WHERE n IS NULL', max_rechecked => 0);
