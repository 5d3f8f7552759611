\echo Use "ALTER EXTENSION pg_offload UPDATE" to load this file. \quit

-- Exact twins of PostgreSQL's aggregates of floats. The planner puts them in place of those in a
-- statement that sums floats on a device, and finds each by its name and arguments.

CREATE FUNCTION offload.float4_sum_accum(internal, float4) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float4_sum_accum';
CREATE FUNCTION offload.float8_sum_accum(internal, float8) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float8_sum_accum';
CREATE FUNCTION offload.float4_avg_accum(internal, float4) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float4_avg_accum';
CREATE FUNCTION offload.float8_avg_accum(internal, float8) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float8_avg_accum';
CREATE FUNCTION offload.float4_var_accum(internal, float4) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float4_var_accum';
CREATE FUNCTION offload.float8_var_accum(internal, float8) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float8_var_accum';
CREATE FUNCTION offload.float8_regr_accum(internal, float8, float8) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float8_regr_accum';

CREATE FUNCTION offload.float_combine(internal, internal) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_combine';
CREATE FUNCTION offload.float_serialize(internal) RETURNS bytea
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_serialize';
CREATE FUNCTION offload.float_deserialize(bytea, internal) RETURNS internal
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_deserialize';

CREATE FUNCTION offload.float4_sum(internal) RETURNS float4
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float4_sum';
CREATE FUNCTION offload.float8_sum(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float8_sum';

-- Each of these calls PostgreSQL's final function of the same name.
CREATE FUNCTION offload.float8_avg(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';
CREATE FUNCTION offload.float8_var_pop(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';
CREATE FUNCTION offload.float8_var_samp(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';
CREATE FUNCTION offload.float8_stddev_pop(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';
CREATE FUNCTION offload.float8_stddev_samp(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';
CREATE FUNCTION offload.float8_corr(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';
CREATE FUNCTION offload.float8_covar_pop(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';
CREATE FUNCTION offload.float8_covar_samp(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';
CREATE FUNCTION offload.float8_regr_avgx(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';
CREATE FUNCTION offload.float8_regr_avgy(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';
CREATE FUNCTION offload.float8_regr_intercept(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';
CREATE FUNCTION offload.float8_regr_r2(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';
CREATE FUNCTION offload.float8_regr_slope(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';
CREATE FUNCTION offload.float8_regr_sxx(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';
CREATE FUNCTION offload.float8_regr_sxy(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';
CREATE FUNCTION offload.float8_regr_syy(internal) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'offload_float_final';

CREATE AGGREGATE offload.sum(float4) (
    sfunc = offload.float4_sum_accum, finalfunc = offload.float4_sum, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.avg(float4) (
    sfunc = offload.float4_avg_accum, finalfunc = offload.float8_avg, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.var_pop(float4) (
    sfunc = offload.float4_var_accum, finalfunc = offload.float8_var_pop, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.var_samp(float4) (
    sfunc = offload.float4_var_accum, finalfunc = offload.float8_var_samp, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.variance(float4) (
    sfunc = offload.float4_var_accum, finalfunc = offload.float8_var_samp, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.stddev_pop(float4) (
    sfunc = offload.float4_var_accum, finalfunc = offload.float8_stddev_pop, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.stddev_samp(float4) (
    sfunc = offload.float4_var_accum, finalfunc = offload.float8_stddev_samp, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.stddev(float4) (
    sfunc = offload.float4_var_accum, finalfunc = offload.float8_stddev_samp, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);

CREATE AGGREGATE offload.sum(float8) (
    sfunc = offload.float8_sum_accum, finalfunc = offload.float8_sum, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.avg(float8) (
    sfunc = offload.float8_avg_accum, finalfunc = offload.float8_avg, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.var_pop(float8) (
    sfunc = offload.float8_var_accum, finalfunc = offload.float8_var_pop, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.var_samp(float8) (
    sfunc = offload.float8_var_accum, finalfunc = offload.float8_var_samp, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.variance(float8) (
    sfunc = offload.float8_var_accum, finalfunc = offload.float8_var_samp, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.stddev_pop(float8) (
    sfunc = offload.float8_var_accum, finalfunc = offload.float8_stddev_pop, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.stddev_samp(float8) (
    sfunc = offload.float8_var_accum, finalfunc = offload.float8_stddev_samp, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.stddev(float8) (
    sfunc = offload.float8_var_accum, finalfunc = offload.float8_stddev_samp, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);

CREATE AGGREGATE offload.corr(float8, float8) (
    sfunc = offload.float8_regr_accum, finalfunc = offload.float8_corr, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.covar_pop(float8, float8) (
    sfunc = offload.float8_regr_accum, finalfunc = offload.float8_covar_pop, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.covar_samp(float8, float8) (
    sfunc = offload.float8_regr_accum, finalfunc = offload.float8_covar_samp, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.regr_avgx(float8, float8) (
    sfunc = offload.float8_regr_accum, finalfunc = offload.float8_regr_avgx, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.regr_avgy(float8, float8) (
    sfunc = offload.float8_regr_accum, finalfunc = offload.float8_regr_avgy, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.regr_intercept(float8, float8) (
    sfunc = offload.float8_regr_accum, finalfunc = offload.float8_regr_intercept, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.regr_r2(float8, float8) (
    sfunc = offload.float8_regr_accum, finalfunc = offload.float8_regr_r2, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.regr_slope(float8, float8) (
    sfunc = offload.float8_regr_accum, finalfunc = offload.float8_regr_slope, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.regr_sxx(float8, float8) (
    sfunc = offload.float8_regr_accum, finalfunc = offload.float8_regr_sxx, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.regr_sxy(float8, float8) (
    sfunc = offload.float8_regr_accum, finalfunc = offload.float8_regr_sxy, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);
CREATE AGGREGATE offload.regr_syy(float8, float8) (
    sfunc = offload.float8_regr_accum, finalfunc = offload.float8_regr_syy, stype = internal, sspace = 256, parallel = safe,
    combinefunc = offload.float_combine, serialfunc = offload.float_serialize, deserialfunc = offload.float_deserialize);

-- Default privileges may have taken this from new functions.
GRANT EXECUTE ON FUNCTION
    offload.sum(float4), offload.avg(float4), offload.var_pop(float4), offload.var_samp(float4),
    offload.variance(float4), offload.stddev_pop(float4), offload.stddev_samp(float4), offload.stddev(float4),
    offload.sum(float8), offload.avg(float8), offload.var_pop(float8), offload.var_samp(float8),
    offload.variance(float8), offload.stddev_pop(float8), offload.stddev_samp(float8), offload.stddev(float8),
    offload.corr, offload.covar_pop, offload.covar_samp, offload.regr_avgx, offload.regr_avgy,
    offload.regr_intercept, offload.regr_r2, offload.regr_slope, offload.regr_sxx, offload.regr_sxy,
    offload.regr_syy
TO PUBLIC;

-- The function leaves out other roles' rows, unless the caller may read all statistics.
CREATE FUNCTION offload.list_queries(
    OUT userid oid, OUT dbid oid, OUT queryid bigint, OUT shape bigint, OUT device text, OUT calls bigint,
    OUT mean_ms double precision, OUT choice text, OUT reason text, OUT fallbacks bigint,
    OUT saved_ms double precision, OUT last_run timestamptz)
RETURNS SETOF record LANGUAGE c AS 'MODULE_PATHNAME', 'offload_list_queries';

CREATE VIEW offload.queries AS
SELECT userid, dbid, queryid, shape, choice, reason,
       max(calls) FILTER (WHERE device IS NULL) AS stock_calls,
       max(mean_ms) FILTER (WHERE device IS NULL) AS stock_mean_ms,
       coalesce(sum(calls) FILTER (WHERE device IS NOT NULL), 0)::bigint AS device_calls,
       sum(calls * mean_ms) FILTER (WHERE device IS NOT NULL)
           / sum(calls::double precision) FILTER (WHERE device IS NOT NULL) AS device_mean_ms,
       jsonb_object_agg(device, jsonb_build_object('calls', calls, 'mean_ms', mean_ms))
           FILTER (WHERE device IS NOT NULL) AS devices,
       fallbacks, saved_ms, last_run
FROM offload.list_queries()
GROUP BY userid, dbid, queryid, shape, choice, reason, fallbacks, saved_ms, last_run;
COMMENT ON VIEW offload.queries IS 'what each query shape takes in PostgreSQL and on each device, and where it runs';
GRANT EXECUTE ON FUNCTION offload.list_queries TO PUBLIC;
GRANT SELECT ON offload.queries TO PUBLIC;

CREATE FUNCTION offload.reset_queries() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'offload_reset_queries';
COMMENT ON FUNCTION offload.reset_queries IS 'forget what every query has taken';
REVOKE ALL ON FUNCTION offload.reset_queries FROM PUBLIC;

CREATE FUNCTION offload.sort_key(text) RETURNS text
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 50 AS 'MODULE_PATHNAME', 'offload_sort_key';
COMMENT ON FUNCTION offload.sort_key IS 'what a device orders a text by, in the text''s collation';

CREATE FUNCTION offload.list_memory(
    OUT device text, OUT budget_bytes bigint, OUT cache_bytes bigint, OUT scratch_bytes bigint, OUT overflow_bytes bigint)
RETURNS SETOF record LANGUAGE c AS 'MODULE_PATHNAME', 'offload_list_memory';
CREATE VIEW offload.memory AS SELECT * FROM offload.list_memory();
COMMENT ON VIEW offload.memory IS 'what each device''s memory is used for';
REVOKE ALL ON FUNCTION offload.list_memory FROM PUBLIC;
GRANT EXECUTE ON FUNCTION offload.list_memory TO pg_monitor;
GRANT SELECT ON offload.memory TO pg_monitor;

-- The function leaves out the tables that the caller may not read.
CREATE FUNCTION offload.list_fills(
    OUT pid integer, OUT relation oid, OUT device text, OUT reason text, OUT pages_done bigint, OUT pages_total bigint)
RETURNS SETOF record LANGUAGE c AS 'MODULE_PATHNAME', 'offload_list_fills';
CREATE VIEW offload.fill_progress AS
SELECT pid, relation::regclass AS table_name, device, reason, pages_done, pages_total FROM offload.list_fills();
COMMENT ON VIEW offload.fill_progress IS 'the tables of this database that are being made resident, or wait for it';
GRANT EXECUTE ON FUNCTION offload.list_fills TO PUBLIC;
GRANT SELECT ON offload.fill_progress TO PUBLIC;
