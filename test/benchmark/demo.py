"""Times a report on the world's cities and invented sales, with and without pg_offload."""

import argparse
import sys
from pathlib import Path

from benchmark import parallel, postgres
from harness import geonames
from harness.cluster import Cluster
from harness.plans import explain, fallbacks_in
from harness.processes import core_count, unwind_on_termination
from harness.session import Rows, Session

QUERY = """\
SELECT countries.name, count(*) AS sales, sum(amount) AS revenue, round(avg(amount), 2) AS mean
FROM sales
JOIN cities ON cities.id = sales.city
JOIN countries ON countries.code = cities.country
WHERE day >= '2025-01-01' AND cities.population > 100000
GROUP BY countries.name ORDER BY revenue DESC LIMIT 5"""
RUNS = 5
BYTES_PER_ROW = 60
LOADING_STEPS = 20


def load_geonames(session: Session, table: str, path: Path, fields: dict[str, int]) -> None:
    """`fields` has each column's definition, and its position in the file."""

    def values_of(line: str) -> str:
        texts = (line.split("\t")[position].replace("'", "''") for position in fields.values())
        return "('" + "', '".join(texts) + "')"

    lines = path.read_text(encoding="utf-8-sig").splitlines()
    rows = ", ".join(values_of(line) for line in lines if line and not line.startswith("#"))
    session.execute(
        f"CREATE TABLE {table} ({', '.join(fields)}); INSERT INTO {table} VALUES {rows}"
    )


def load(cluster: Cluster, rows: int, cores: int) -> None:
    with cluster.connect(settings=postgres.STOCK) as session:
        load_geonames(session, "countries", geonames.COUNTRIES, {"code text": 0, "name text": 4})
        city_fields = {"name text": 1, "country text": 8, "population int": 14}
        load_geonames(session, "cities", geonames.CITIES, city_fields)
        session.execute("ALTER TABLE cities ADD id serial PRIMARY KEY")
        session.execute("CREATE TABLE sales (city int, day date, amount numeric(8,2))")
        cities = session.value("SELECT count(*) FROM cities")
        inserts = [
            f"INSERT INTO sales SELECT ceil(random() * {cities}),"
            " date '2024-01-01' + (random() * 730)::int, 5 + 500 * random() * random()"
            f" FROM generate_series(1, {len(part)})"
            for part in parallel.split(range(rows), LOADING_STEPS)
        ]
        parallel.run_side_by_side(cluster, f"inventing {rows:,} sales", inserts, cores)
        session.execute("VACUUM ANALYZE")
    postgres.use_all_cores(cluster, ["sales"], cores)


def print_answer(rows: Rows) -> None:
    for name, *numbers in [["name", "sales", "revenue", "mean"], *rows]:
        print(f"  {name:20}", *(f"{number:>13}" for number in numbers))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="test/demo", description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000, help="sales (default: 5000000)")
    parser.add_argument("--device", help="(default: gpu if there is one, else cpu)")
    parser.add_argument("--explain", action="store_true", help="print the offloaded plan too")
    arguments = parser.parse_args()
    if arguments.rows < 1:
        parser.error("--rows must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    cores = core_count()
    shared_buffers = postgres.ample_shared_buffers(arguments.rows * BYTES_PER_ROW)
    unwind_on_termination()

    with Cluster(postgres.tuned_settings(shared_buffers, cores)) as cluster:
        cluster.execute("CREATE EXTENSION pg_offload")
        devices = cluster.execute("SELECT id, type, name FROM offload.devices WHERE usable")
        wanted = arguments.device or postgres.best_device(cluster)
        names = [name for *known_as, name in devices if wanted in (*known_as, "all")]
        if not names:
            sys.exit(f"There is no usable OpenCL device '{wanted}'. See docs/install.md.")
        load(cluster, arguments.rows, cores)
        print("compiling for the device, which is done once and takes up to 30 s", file=sys.stderr)
        postgres.wait_for_devices(cluster)

        with cluster.connect(settings=postgres.STOCK) as session:
            print(f"\n{QUERY};\n", flush=True)
            stock, _ = postgres.measure_stock(session, QUERY, RUNS)
            session.execute("SET pg_offload.enabled = on; SET jit = off")
            session.execute(f"SET pg_offload.device = '{wanted}'")
            first = postgres.measure_once(session, QUERY)
            warm = postgres.measure(session, QUERY, RUNS)
            plan = explain(session, QUERY, "ANALYZE, COSTS OFF")

    print_answer(warm.rows)
    if arguments.explain:
        print(f"\n{plan}")
    if reasons := fallbacks_in(plan):
        sys.exit(f"The query was not offloaded: {reasons[0]}")
    if not stock.rows == first.rows == warm.rows:
        sys.exit("PostgreSQL gave another answer.")

    print(f"\n{f'PostgreSQL on {cores} cores':44}{stock.milliseconds:8.1f} ms")
    for label, run in (
        ("pg_offload, first run, which reads the table", first),
        ("pg_offload, later runs", warm),
    ):
        speed_up = stock.milliseconds / run.milliseconds
        print(f"{label:44}{run.milliseconds:8.1f} ms {speed_up:6.1f} times as fast")
    print(f"\nAll runs gave the same answer. The device was {names[0]}.")
    print("The cities and countries are from GeoNames (CC BY).")
    return 0


if __name__ == "__main__":
    sys.exit(main())
