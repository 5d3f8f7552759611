"""The suites of the benchmark: their tables, their queries, and how to load them."""
