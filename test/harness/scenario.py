"""The base of tests that need a cluster to themselves."""

import time
import unittest
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import ClassVar

from harness.cluster import TIER, Cluster, Settings
from harness.plans import devices_in, explain, shows_offload
from harness.session import Message, Session, SqlError

PATIENCE_SECONDS = 120

QUERY = "SELECT id FROM numbers WHERE id % 1000 = 7 ORDER BY id"


def create_numbers(cluster: Cluster, rows: int) -> list[list[str]]:
    """Creates the table that QUERY reads, and returns the right answer."""
    cluster.execute(
        f"CREATE TABLE numbers AS SELECT generate_series(1, {rows}) AS id; VACUUM ANALYZE numbers"
    )
    return [[str(number)] for number in range(7, rows + 1, 1000)]


class Scenario(unittest.TestCase):
    # The device under test, as settings. The suite runner fills it in.
    forced: ClassVar[Settings] = {"pg_offload.device": "cpu"}
    # The tier of a cluster's kernels. A test of the compilers sets its own.
    tier: ClassVar[str] = "interpreted"
    # Where the tests' own programs were built, if that is known.
    build_dir: ClassVar[Path | None] = None

    def start_cluster(
        self,
        settings: Settings | None = None,
        *,
        environment: Mapping[str, str] | None = None,
        create_extension: bool = True,
        shares_programs: bool = True,
    ) -> Cluster:
        # A few fused kernels take less time to build than another interpreter.
        has_interpreter = shares_programs and "OCL_ICD_VENDORS" not in (environment or {})
        settings = {
            "statement_timeout": f"{PATIENCE_SECONDS}s",
            TIER: self.tier if has_interpreter else "fused",
            **(settings or {}),
        }
        cluster = self.enterContext(
            Cluster(settings, environment=environment, shares_programs=shares_programs)
        )
        if create_extension:
            cluster.execute("CREATE EXTENSION pg_offload")
        return cluster

    def connect_forced(self, cluster: Cluster, database: str = "postgres") -> Session:
        return self.enterContext(cluster.connect(database, self.forced))

    def connect_auto(self, cluster: Cluster) -> Session:
        return self.enterContext(cluster.connect(settings={"pg_offload.device": "auto"}))

    def connect_in_shape(self, cluster: Cluster, settings: Settings) -> Session:
        """With the forced device's kernel shape, so that `auto` needs the same kernels."""
        shape = {name: value for name, value in self.forced.items() if "kernel_shape" in name}
        return self.enterContext(cluster.connect(settings={**shape, **settings}))

    def assert_offloaded(self, session: Session, query: str) -> None:
        plan = explain(session, query)
        self.assertTrue(shows_offload(plan), plan)

    def assert_runs_on_device(self, session: Session, query: str, shown: str) -> str:
        """Runs the query, and returns its plan."""
        plan = explain(session, query, "ANALYZE")
        self.assertTrue(shows_offload(plan), plan)
        self.assertIn(shown, plan)
        return plan

    def assert_not_offloaded(self, session: Session, query: str) -> None:
        plan = explain(session, query)
        self.assertEqual(devices_in(plan), [], plan)

    def assert_fails(self, session: Session, sql: str, sqlstate: str) -> Message:
        with self.assertRaises(SqlError) as caught:
            session.execute(sql)
        self.assertEqual(caught.exception.message.sqlstate, sqlstate, caught.exception)
        return caught.exception.message

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        """The deadline keeps a broken build from hanging the run; it is no measure of speed."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                self.fail(f"gave up waiting until {what}")
            time.sleep(0.05)
