-- A condition that no device will ever evaluate.
CREATE FUNCTION host_is_even(n bigint) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$ BEGIN RETURN n % 2 = 0; END $$;

-- A table (id, n, padding) of `pages` heap pages with two rows on each; a segment is 1021 pages.
-- Ids count from 1 in heap order, and n is id % 100, with NULL in place of 99.
CREATE PROCEDURE create_sparse_table(name text, pages int)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE %I (id int, n int, padding text) WITH (fillfactor = 10)', name);
    EXECUTE format($sql$INSERT INTO %I SELECT g, nullif(g %% 100, 99), repeat('.', 300)
                        FROM generate_series(1, %s) g$sql$, name, 2 * pages);
    EXECUTE format('ANALYZE %I', name);
    ASSERT pg_relation_size(quote_ident(name)) = pages * current_setting('block_size')::bigint;
END
$$;
