-- A table with a column of each type that can be grouped. Run VACUUM FREEZE ANALYZE after it.
CREATE PROCEDURE create_sales() LANGUAGE plpgsql AS $$
BEGIN
    CREATE TYPE size AS ENUM ('small', 'large');
    CREATE TABLE sales AS
    SELECT g AS id, nullif(g % 7, 6) AS shop, (g % 65536 - 32768)::int2 AS s,
           CASE WHEN g % 11 > 0 THEN (g::int8 * 2654435761 % 4294967296 - 2147483648)::int END AS i,
           CASE WHEN g % 13 > 0 THEN hashint8extended(g, 0) END AS b,
           nullif((g * 37 % 100000 - 20000) * 0.01, 0.37)::numeric(15,2) AS price,
           round((g % 1000 - 300) / 7.0, g % 4) AS loose, (g % 64 - 20) / 8::float8 AS f,
           (g % 16 / 4.0)::real AS r, nullif(g % 3, 2) = 1 AS paid, date '2021-03-01' + g % 40 AS day,
           timestamptz '2021-03-01 00:00+00' + g * interval '97 s' AS moment,
           ('{"",a,é,"a ",exactly8,"nine long",NULL}'::text[])[1 + g % 7] AS name,
           ('{x,"x ",y,NULL}'::char(3)[])[1 + g % 4] AS code, md5((g % 5)::text)::uuid AS batch,
           ('{small,large,NULL}'::size[])[1 + g % 3] AS size,
           ('{0,-0,NaN,Infinity,-Infinity,1.5,NULL}'::float8[])[1 + g % 7] AS odd
    FROM generate_series(1, 70000) g;
END
$$;

CREATE FUNCTION aggregated(query text, max_rechecked bigint DEFAULT 0) RETURNS SETOF text
LANGUAGE plpgsql AS $$
BEGIN
    RETURN NEXT same_as_stock(query, node => 'OffloadAgg', max_rechecked => max_rechecked);
END
$$;

-- PostgreSQL aggregates above an OffloadScan, and offload.why gives a reason that matches.
CREATE FUNCTION left_to_host(query text, reason text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN NEXT same_as_stock(query, node => 'OffloadScan', host_filter => true);
    SET LOCAL pg_offload.enabled = on;
    RETURN QUERY SELECT matches(why.reason, left_to_host.reason, query)
    FROM offload.why(query) why WHERE condition = '(aggregation)' AND NOT offloaded;
    IF NOT FOUND THEN RETURN NEXT fail(query); END IF;
END
$$;
