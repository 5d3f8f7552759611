-- offload.devices, and choosing one of them.

SELECT columns_are('offload', 'devices', ARRAY[
    'id', 'type', 'name', 'vendor', 'platform', 'platform_version', 'driver_version', 'opencl_version',
    'compute_units', 'clock_mhz', 'memory_bytes', 'max_allocation_bytes', 'fp64', 'unified_memory',
    'extensions', 'usable', 'problem', 'long_atomics', 'memory_gb_s', 'link_gb_s', 'launch_us', 'operations_per_ns',
    'fp64_sines_per_ns', 'text_gb_s', 'lookups_per_ns']);
SELECT isnt_empty('SELECT id FROM offload.devices WHERE usable', 'a device is usable');
SELECT is_empty('SELECT id FROM offload.devices GROUP BY id HAVING count(*) > 1', 'ids are distinct');
SELECT is_empty($$SELECT id FROM offload.devices WHERE type NOT IN ('cpu', 'gpu') OR id !~ ('^' || type || '\d+$')$$,
                'an id is a type and a number');
SELECT is_empty('SELECT id FROM offload.devices WHERE usable <> (problem IS NULL)', 'exactly the unusable have a problem');
SELECT is_empty($$SELECT id FROM offload.devices WHERE usable AND (
                      '' NOT IN (name, vendor, platform, platform_version, driver_version, opencl_version)
                      AND compute_units > 0 AND max_allocation_bytes BETWEEN 1 AND memory_bytes
                      AND fp64 = ('cl_khr_fp64' = ANY (extensions))) IS NOT TRUE$$, 'the descriptions are plausible');

CREATE TABLE items AS SELECT g AS id, g % 100 AS n FROM generate_series(1, 1000) g;
SELECT node->>'Device' AS chosen FROM offload_nodes('SELECT id FROM items WHERE n < 10') node \gset
SELECT ok(current_setting('pg_offload.device') IN (id, type, 'all'), 'the plan names the forced device')
FROM offload.devices RIGHT JOIN (VALUES (:'chosen')) chosen (id) USING (id);
SET pg_offload.device = :'chosen';
SELECT same_as_stock('SELECT id FROM items WHERE n < 10', description => 'a device can be forced by its id');
SET pg_offload.device = 'all';
SELECT same_as_stock('SELECT id FROM items WHERE n < 10', description => 'all devices can be forced');
SET pg_offload.device = 'auto';
SELECT left_alone('SELECT id FROM items WHERE n < 10');
