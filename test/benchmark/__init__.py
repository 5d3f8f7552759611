"""Times the workload on stock PostgreSQL, pg_offload and DuckDB."""
