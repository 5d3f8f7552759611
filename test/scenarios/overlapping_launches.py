"""One kernel running for several connections at once, on more threads than a test machine has."""

import threading
from concurrent.futures import ThreadPoolExecutor

from harness.faults import FaultScenario
from harness.session import Session

THREADS = 16
TASK_ROWS = 16384
TASKS = range(2, 10)


def scan(table: str) -> str:
    return f"SELECT id FROM {table} WHERE words ~ '(^|y)77$'"


class OverlappingLaunches(FaultScenario):
    def test_a_launch_may_be_wider_than_those_that_are_running(self) -> None:
        self.start_faulty("many_cores", settings={"pg_offload.cpu_threads": THREADS})
        units = self.stock.value("SELECT compute_units FROM offload.devices WHERE id = 'cpu0'")
        self.assertEqual(units, str(THREADS))
        # Long texts keep the launch of one work-group running for most of the time.
        tables = {"one_task": (3500, 1900)} | {f"tasks{n}": (n * TASK_ROWS, 0) for n in TASKS}
        for table, (rows, padding) in tables.items():
            self.stock.execute(f"""
                CREATE TABLE {table} AS
                SELECT id, repeat('y', {padding}) || id AS words FROM generate_series(1, {rows}) id;
                VACUUM ANALYZE {table}""")
        wide, *narrow = (self.session({"pg_offload.device": "cpu"}) for _ in range(6))
        for session in narrow:
            self.wait_until_on_device(session, scan("one_task"))
        for tasks in TASKS:
            self.assert_offloaded(wide, scan(f"tasks{tasks}"))
        done = threading.Event()

        def repeat_the_narrow_launch(session: Session) -> None:
            while not done.is_set():
                self.assertEqual(session.execute(scan("one_task")), [["77"]])

        with ThreadPoolExecutor(len(narrow)) as pool:
            repeating = [pool.submit(repeat_the_narrow_launch, session) for session in narrow]
            try:
                for tasks in TASKS:
                    self.assertEqual(wide.execute(scan(f"tasks{tasks}")), [["77"]])
            finally:
                done.set()
        for one in repeating:
            one.result()
        self.assertEqual(self.status("restarts"), "0")
