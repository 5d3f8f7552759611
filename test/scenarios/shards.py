"""A partitioned table on two other clusters, set up as docs/beyond-one-machine.md has it."""

from harness.plans import explain
from harness.scenario import Scenario

COLUMNS = "(id int, region int, amount numeric(9,2))"
QUERY = "SELECT region, count(*), sum(amount) FROM sales WHERE id % 10 < 7 GROUP BY 1 ORDER BY 1"


class Shards(Scenario):
    def test_each_shard_offloads_its_aggregate(self) -> None:
        coordinator = self.start_cluster({"enable_partitionwise_aggregate": "on"})
        coordinator.execute(
            "CREATE EXTENSION postgres_fdw;"
            f"CREATE TABLE sales {COLUMNS} PARTITION BY RANGE (region)"
        )
        shards = [self.start_cluster(self.forced) for _ in range(2)]
        for number, shard in enumerate(shards):
            shard.execute(
                f"CREATE TABLE sales {COLUMNS}; INSERT INTO sales "
                f"SELECT g, {5 * number} + g % 5, g * 0.01 "
                "FROM generate_series(1, 20000) g; VACUUM ANALYZE"
            )
            coordinator.execute(f"""
                CREATE SERVER shard_{number} FOREIGN DATA WRAPPER postgres_fdw
                    OPTIONS (host '{shard.folder}', dbname 'postgres', async_capable 'true');
                CREATE USER MAPPING FOR CURRENT_USER SERVER shard_{number}
                    OPTIONS (user 'postgres');
                CREATE FOREIGN TABLE sales_{number} PARTITION OF sales
                    FOR VALUES FROM ({5 * number}) TO ({5 * number + 5})
                    SERVER shard_{number} OPTIONS (table_name 'sales')""")
        session = self.connect_forced(coordinator)
        session.execute("ANALYZE sales")
        self.assertEqual(explain(session, QUERY).count("Relations: Aggregate on"), len(shards))
        session.execute("CREATE TABLE near AS SELECT g::float8 FROM generate_series(1, 1000) g")
        floats = "SELECT (SELECT sum(g) FROM near), (SELECT sum(amount::float8) FROM sales_0)"
        self.assertIn("Relations: Aggregate on", explain(session, floats))

        expected = [
            row
            for shard in shards
            for row in shard.execute(f"SET pg_offload.enabled = off; {QUERY}")
        ]
        self.assertEqual(session.execute(QUERY), expected)
        for shard in shards:
            [[rows, returned]] = shard.execute(
                "SELECT sum(rows), sum(bytes_out) FROM offload.stats"
            )
            self.assertEqual(rows, "20000")
            self.assertLess(int(returned), 1000, "only groups came back from the device")
