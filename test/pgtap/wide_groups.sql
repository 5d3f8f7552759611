-- More sums than a work-item on a GPU keeps as totals of its own: with carries, zeros and nulls.
CREATE TABLE readings AS
SELECT g % 3 AS kind, (g * 7919::bigint % 2000000000 - 300000000)::int AS n, nullif(g % 5, 4) AS small
FROM generate_series(1, 30000) g;
VACUUM FREEZE ANALYZE readings;

CREATE FUNCTION sums() RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(format('sum(n / %1$s), sum(small * %1$s)', step), ', ') || ', max(n)'
    FROM generate_series(1, 19) step
$$;
SELECT same_as_stock(format('SELECT %s FROM readings', sums()), node => 'OffloadAgg');
SELECT same_as_stock(format('SELECT kind, %s FROM readings GROUP BY kind', sums()), node => 'OffloadAgg');
