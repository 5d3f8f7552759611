"""Times suites of queries on pg_offload, stock PostgreSQL, DuckDB and Hyper."""
