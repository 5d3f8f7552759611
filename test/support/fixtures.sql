-- A condition that no device will ever evaluate.
CREATE FUNCTION host_is_even(n bigint) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$ BEGIN RETURN n % 2 = 0; END $$;

-- A table (id, n, padding) of `pages` heap pages with two rows on each; a segment is 1024 pages.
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

-- A table `split` (id, n) with the rows of `source`, in two partitions whose columns differ in order.
CREATE PROCEDURE create_split_copy(source regclass, bound int)
LANGUAGE plpgsql AS $$
BEGIN
    CREATE TABLE split (id int, n int) PARTITION BY RANGE (id);
    EXECUTE format('CREATE TABLE split_1 PARTITION OF split FOR VALUES FROM (0) TO (%s)', bound);
    CREATE TABLE split_2 (n int, id int);
    ALTER TABLE split ATTACH PARTITION split_2 DEFAULT;
    EXECUTE format('INSERT INTO split SELECT id, n FROM %s', source);
END
$$;

-- From here on, small tables are streamed by three workers.
CREATE PROCEDURE stream_with_workers()
LANGUAGE sql AS $$
    SET pg_offload.cache = off;
    SET max_parallel_workers_per_gather = 3;
    SET min_parallel_table_scan_size = 0;
    SET parallel_setup_cost = 0;
    SET parallel_tuple_cost = 0;
    SET seq_page_cost = 0;
    SET cpu_tuple_cost = 1;
$$;
