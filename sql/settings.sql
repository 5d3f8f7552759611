SELECT name, vartype, boot_val, context FROM pg_settings WHERE name LIKE 'pg\_offload.%' ORDER BY name;

SET pg_offload.device = 'abacus';
SET pg_offload.kernel_shape = 'round';
SET pg_offload.misspelt = on;

-- A well-formed id is checked when a scan needs the device.
CREATE TABLE readings AS SELECT generate_series(1, 10) AS id;
SET pg_offload.device = 'gpu99';
-- The detail and hint may vary by machine.
\set VERBOSITY terse
SELECT id FROM readings WHERE id < 3;
\echo :SQLSTATE

-- Catalogs need no device.
SELECT relname FROM pg_class WHERE relnatts = 1 AND relname = 'readings';
