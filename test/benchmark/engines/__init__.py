"""The engines that the benchmark times: PostgreSQL, and its peers."""
