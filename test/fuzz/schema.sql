CREATE EXTENSION pg_offload;

-- A label added later sorts out of the order of its OID.
CREATE TYPE mood AS ENUM ('sad', 'fine', 'happy');
ALTER TYPE mood ADD VALUE 'glum' BEFORE 'fine';
CREATE DOMAIN quantity AS int4 CHECK (VALUE >= 0);

-- The next value up (1) or down (-1), for the types that have one.
CREATE FUNCTION next_value(value anyelement, way int) RETURNS anyelement
LANGUAGE sql AS 'SELECT value';
CREATE FUNCTION next_value(value int2, way int) RETURNS int2 RETURN value + way;
CREATE FUNCTION next_value(value int4, way int) RETURNS int4 RETURN value + way;
CREATE FUNCTION next_value(value int8, way int) RETURNS int8 RETURN value + way;
CREATE FUNCTION next_value(value date, way int) RETURNS date RETURN value + way;
CREATE FUNCTION next_value(value numeric, way int) RETURNS numeric
RETURN value + way * ('1e-' || coalesce(scale(value), 0))::numeric;
CREATE FUNCTION next_value(value text, way int) RETURNS text
RETURN CASE way WHEN 1 THEN value || chr(1) ELSE left(value, -1) END;
CREATE FUNCTION next_value(value time, way int) RETURNS time
RETURN value + way * interval '1 microsecond';
CREATE FUNCTION next_value(value timestamp, way int) RETURNS timestamp
RETURN value + way * interval '1 microsecond';
CREATE FUNCTION next_value(value timestamptz, way int) RETURNS timestamptz
RETURN value + way * interval '1 microsecond';
CREATE FUNCTION next_value(value interval, way int) RETURNS interval
RETURN value + way * interval '1 microsecond';
-- A little over half an ULP rounds to a whole one.
CREATE FUNCTION next_value(value float4, way int) RETURNS float4
RETURN value + way * greatest(abs(value) * 1.01::float8 * 2 ^ -24, 2 ^ -149);
CREATE FUNCTION next_value(value float8, way int) RETURNS float8
RETURN value + way * greatest(abs(value), 2 ^ -1021) * (1.01::float8 * 2 ^ -53);

CREATE FUNCTION nudge(value anyelement, way int) RETURNS anyelement LANGUAGE plpgsql AS $$
BEGIN
  RETURN CASE way WHEN 0 THEN value ELSE next_value(value, way) END;
EXCEPTION WHEN data_exception THEN
  RETURN value;
END $$;

-- Stays on the host, and is so cheap that a recheck tries it first.
CREATE FUNCTION never(id int) RETURNS bool STABLE COST 0.001 LANGUAGE plpgsql
AS 'BEGIN RETURN false; END';
