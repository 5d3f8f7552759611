"""Throwaway PostgreSQL clusters and connections to them, for tests and benchmarks."""
