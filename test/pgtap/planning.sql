-- Planning under auto has no effect that PostgreSQL's own lacks.
CREATE TABLE facts AS SELECT g AS id, g % 100 AS n FROM generate_series(1, 30000) g;
VACUUM FREEZE ANALYZE facts, facts;
SELECT same_as_stock('SELECT count(*) FROM facts a JOIN facts b USING (n) WHERE b.id < 9', node => 'OffloadJoin');

-- Operators are made so costly that a query's first run goes to a device, whatever its speed.
SET pg_offload.device = auto;
SET cpu_operator_cost = 1e3;
SET max_parallel_workers_per_gather = 0;

CREATE TABLE orders (n int);
CREATE TABLE audit (total bigint);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql SET pg_offload.enabled = on AS $$
BEGIN
    INSERT INTO audit SELECT sum(id) FROM facts JOIN added USING (n) WHERE id > 0;
    RETURN NULL;
END
$$;
CREATE TRIGGER audit AFTER INSERT ON orders REFERENCING NEW TABLE AS added EXECUTE FUNCTION audit();
SELECT lives_ok('INSERT INTO orders VALUES (1), (2)', 'a trigger joins its transition table');
SELECT results_eq('TABLE audit', 'SELECT sum(id) FROM facts WHERE n IN (1, 2)');

-- Before PostgreSQL 18, all of a function's statements are planned before the first one runs.
CREATE FUNCTION as_reader() RETURNS bigint LANGUAGE sql SET role = pg_signal_backend SET pg_offload.enabled = on AS $$
    SELECT set_config('role', 'pg_read_all_data', true);
    SELECT count(*) FROM facts a JOIN facts b USING (id) WHERE a.n < 50 AND b.n > 9;
$$;
SELECT is(as_reader(), 12000::bigint, 'privileges are checked when the statement runs');
