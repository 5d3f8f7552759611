\echo Use "CREATE EXTENSION pg_offload" to load this file. \quit

CREATE SCHEMA offload;
GRANT USAGE ON SCHEMA offload TO PUBLIC;

CREATE FUNCTION offload.list_devices(
    OUT id text, OUT type text, OUT name text, OUT vendor text, OUT platform text,
    OUT platform_version text, OUT driver_version text, OUT opencl_version text,
    OUT compute_units integer, OUT clock_mhz integer, OUT memory_bytes bigint,
    OUT max_allocation_bytes bigint, OUT fp64 boolean, OUT unified_memory boolean,
    OUT extensions text, OUT problem text, OUT long_atomics boolean,
  OUT memory_gb_s double precision, OUT link_gb_s double precision, OUT launch_us double precision,
  OUT operations_per_ns double precision, OUT fp64_sines_per_ns double precision,
  OUT text_gb_s double precision, OUT lookups_per_ns double precision)
RETURNS SETOF record LANGUAGE c AS 'MODULE_PATHNAME', 'offload_list_devices';

CREATE VIEW offload.devices AS
SELECT id, type, name, vendor, platform, platform_version, driver_version, opencl_version,
       compute_units, clock_mhz, memory_bytes, max_allocation_bytes, fp64, unified_memory,
       regexp_split_to_array(btrim(extensions), ' +') AS extensions,
       problem IS NULL AS usable, problem, long_atomics,
       memory_gb_s, link_gb_s, launch_us, operations_per_ns, fp64_sines_per_ns, text_gb_s, lookups_per_ns
FROM offload.list_devices();
COMMENT ON VIEW offload.devices IS 'every OpenCL device, and why it is unusable if it is';
GRANT SELECT ON offload.devices TO PUBLIC;

CREATE FUNCTION offload.why(
    query text,
    OUT relation regclass, OUT condition text, OUT offloaded boolean, OUT reason text,
    OUT advice text)
RETURNS SETOF record STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'offload_why';
COMMENT ON FUNCTION offload.why IS 'which conditions of a query are offloaded, and why the others are not';

CREATE FUNCTION offload.list_functions(OUT family text, OUT function oid)
RETURNS SETOF record STABLE LANGUAGE c AS 'MODULE_PATHNAME', 'offload_list_functions';

CREATE VIEW offload.functions AS
SELECT family, function::regprocedure,
       (SELECT min(oid)::regoperator FROM pg_operator WHERE oprcode = function) AS operator
FROM offload.list_functions();
COMMENT ON VIEW offload.functions IS 'the functions and operators that devices can evaluate';
GRANT SELECT ON offload.functions TO PUBLIC;

CREATE FUNCTION offload.list_cache(
    OUT relation oid, OUT attribute integer, OUT device text, OUT rows bigint, OUT bytes bigint,
    OUT hits bigint, OUT current_share double precision)
RETURNS SETOF record LANGUAGE c AS 'MODULE_PATHNAME', 'offload_list_cache';

-- A column can be resident in several forms, such as the fields of a jsonb column.
CREATE VIEW offload.cache AS
SELECT relation::regclass AS table_name, attname AS column_name, device, max(rows) AS rows,
       sum(bytes)::bigint AS bytes, max(hits) AS hits, max(current_share) AS current_share
FROM offload.list_cache()
JOIN pg_attribute ON attrelid = relation AND attnum = attribute AND NOT attisdropped
GROUP BY relation, attname, device;
COMMENT ON VIEW offload.cache IS 'the columns of this database that are resident on a device';
GRANT SELECT ON offload.cache TO PUBLIC;

CREATE FUNCTION offload.prewarm(relation regclass) RETURNS bigint
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'offload_prewarm';
CREATE FUNCTION offload.prewarm(relation regclass, columns text[]) RETURNS bigint
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'offload_prewarm';
COMMENT ON FUNCTION offload.prewarm(regclass) IS 'make a table resident; returns its resident pages';
COMMENT ON FUNCTION offload.prewarm(regclass, text[]) IS 'make columns resident; returns their resident pages';

CREATE FUNCTION offload.evict(relation regclass) RETURNS bigint
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'offload_evict';
COMMENT ON FUNCTION offload.evict(regclass) IS 'drop a table from every device; returns the bytes freed';

-- These are about all databases, and count rows that a role may not see.
CREATE FUNCTION offload.status(
  OUT pid integer, OUT started_at timestamptz, OUT restarts integer, OUT memory_bytes bigint,
  OUT cache_bytes bigint, OUT scratch_bytes bigint, OUT evictions bigint, OUT kernels_set_aside integer,
  OUT last_error text, OUT last_error_at timestamptz)
RETURNS SETOF record ROWS 1 LANGUAGE c AS 'MODULE_PATHNAME', 'offload_status';
COMMENT ON FUNCTION offload.status IS 'the state of the compute server';

CREATE FUNCTION offload.list_stats(
  OUT device text, OUT queries bigint, OUT rows bigint, OUT rechecks bigint,
  OUT fallbacks_not_built bigint, OUT fallbacks_out_of_memory bigint, OUT fallbacks_device_failed bigint,
  OUT fallbacks_server_lost bigint, OUT program_hits bigint, OUT program_loads bigint, OUT program_builds bigint,
  OUT bytes_in bigint, OUT bytes_out bigint, OUT build_ms double precision, OUT kernel_ms double precision,
  OUT stats_reset timestamptz)
RETURNS SETOF record LANGUAGE c AS 'MODULE_PATHNAME', 'offload_list_stats';
CREATE VIEW offload.stats AS SELECT * FROM offload.list_stats();
COMMENT ON VIEW offload.stats IS 'what each device has done';

CREATE FUNCTION offload.reset_stats() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'offload_reset_stats';
COMMENT ON FUNCTION offload.reset_stats IS 'start offload.stats from zero';

REVOKE ALL ON FUNCTION offload.status, offload.list_stats, offload.reset_stats FROM PUBLIC;
GRANT EXECUTE ON FUNCTION offload.status, offload.list_stats TO pg_monitor;
GRANT SELECT ON offload.stats TO pg_monitor;

CREATE FUNCTION offload.finish_install() RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'offload_finish_install';
SELECT offload.finish_install();
DROP FUNCTION offload.finish_install();
