-- Tables for create_sales() to be joined to. Run VACUUM FREEZE ANALYZE after it.
CREATE PROCEDURE create_dimensions() LANGUAGE plpgsql AS $$
BEGIN
    CREATE TABLE regions AS SELECT g AS id, 'region ' || g AS name FROM generate_series(0, 2) g;
    CREATE TABLE shops AS
    SELECT nullif(g, 7)::int8 AS id, nullif(g % 4, 2) AS region, nullif('shop ' || g, 'shop 4') AS name,
           (g * 1.25)::numeric(6,2) AS rate, point(g, g) AS place, ARRAY[g, g] AS tags, g * interval '1 day' AS delay,
           md5(g::text)::uuid AS batch, g / 4::float8 AS f, g % 2 = 0 AS is_open
    FROM generate_series(1, 9) g;
    CREATE TABLE days AS SELECT date '2021-03-05' + g AS day, g / 7 AS week FROM generate_series(0, 60) g;
    -- Sales 3, 6, 9 and so on have none, one or two.
    CREATE TABLE returns AS SELECT g / 2 * 3 AS sale, g % 10 AS reason, md5(g::text) AS note
    FROM generate_series(1, 30000) g WHERE g % 5 > 0;
END
$$;

-- The query gives stock's rows, and the device does at least that many joins with no more rechecks than allowed.
CREATE FUNCTION joined(query text, joins int DEFAULT 1, max_rechecked bigint DEFAULT 0) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    problems text[] := ARRAY[difference_from_stock(query, NULL, false)];
    nodes jsonb[] := ARRAY(SELECT offload_nodes(query, 'ANALYZE, TIMING OFF'));
    done bigint := (SELECT count(*) FROM unnest(nodes) node WHERE node ? 'Join Type');
    reason text := (SELECT min(node->>'Fallback') FROM unnest(nodes) node);
    rechecked bigint := (SELECT sum((node->>'Rows Rechecked')::bigint) FROM unnest(nodes) node);
BEGIN
    RETURN ok_unless(problems || ('fell back, because ' || reason)
                              || CASE WHEN done < joins THEN format('%s joins on the device', done) END
                              || CASE WHEN rechecked > max_rechecked THEN format('%s rows rechecked', rechecked) END, query);
END
$$;
