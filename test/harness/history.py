"""What `auto` remembers of each query, and ways to settle its choice without a race."""

from harness.cluster import RUNTIME_FOLDER, Cluster, Settings

AUTO: Settings = {"pg_offload.device": "auto", "pg_offload.above_cost": 0}
# Until stock has been timed, it is expected to take minutes over a small table. So a plan that
# reads whole tables goes to a device, and is not dropped there. Larger tables need a lower cost,
# since a plan that costs 1e10 passes for a disabled one, and is timed first.
EAGER_AUTO: Settings = {
    "pg_offload.device": "auto",
    "cpu_operator_cost": 10_000,
    "enable_mergejoin": "off",
    "enable_nestloop": "off",
}

# PostgreSQL builds this automaton again for each row, and takes some fifty times a device's time.
SLOW_MATCH = "label ~ '[0-7].{5}ff'"


def create_labels(rows: int = 20_000) -> str:
    """The statements that make a table for SLOW_MATCH."""
    return f"""
        CREATE TABLE labels AS SELECT g AS id, md5(g::text) AS label
        FROM generate_series(1, {rows}) g;
        VACUUM FREEZE ANALYZE labels, labels"""


def prevent_history(cluster: Cluster) -> None:
    """Each run of a later connection is its query's first, since the file cannot be opened."""
    cluster.execute("SELECT count(*) FROM offload.queries")
    for file in (cluster.data / RUNTIME_FOLDER).glob("*.history"):
        if file.is_file():
            file.unlink()
            file.mkdir()
