"""A seeded differential fuzzer: random queries must give the rows and errors of stock."""
