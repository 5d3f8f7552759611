"""Nothing leaks over many queries, and a query ends promptly in every phase."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from harness.faults import QUERIES, SCAN, FaultScenario
from harness.processes import resident_bytes
from harness.session import SqlError

ROUNDS, QUERIES_A_ROUND = 10, 1000
MORE_QUERIES = [
    "SELECT id FROM facts ORDER BY n DESC, id LIMIT 5",
    "SELECT id, family FROM facts JOIN kinds USING (n) WHERE id % 500 = 0 ORDER BY 1",
]
FAILING = [
    "SELECT id FROM facts WHERE 10 / (id - 4000) > 99",
    "SELECT sum(10 / (id - 4000 + family * n * 0)) FROM facts JOIN kinds USING (n)",
]
PROMPT_MS = 200
SILENCE_LIMIT_SECONDS = 10
LARGE = """
    CREATE TABLE large AS SELECT g AS id, g % 1000 AS n, md5(g::text) AS name
    FROM generate_series(1, 3000000) g; VACUUM ANALYZE large"""
LONG_QUERIES = [
    "SELECT count(*) FROM large WHERE sin(id) * cos(n) > 0.99 AND name ~ 'a.*b.*c'",
    "SELECT name, sum(id), avg(n) FROM large GROUP BY 1 OFFSET 9999999",
    "SELECT sum(a.id + b.id) FROM large a JOIN large b USING (n)",
    "SELECT a.id, b.name FROM large a JOIN large b USING (id) OFFSET 9999999",
    "SELECT id FROM large ORDER BY sin(id), name LIMIT 90000 OFFSET 9000",
]


class Endurance(FaultScenario):
    def test_memory_and_descriptors_are_flat(self) -> None:
        self.start_faulty()
        session, random = self.session(self.forced), Random(1)
        queries = [*(query for query, _, _ in QUERIES.values()), *MORE_QUERIES]
        answers = {query: self.wait_until_on_device(session, query) for query in queries}
        processes = [int(session.value("SELECT pg_backend_pid()")), int(self.status("pid"))]
        samples, errors = [], {"22012": 0, "57014": 0}
        for _ in range(ROUNDS):
            for _ in range(QUERIES_A_ROUND):
                query = random.choice(queries + FAILING)
                cache, timeout = random.choice(["on", "off"]), random.choice([0, 0, 1, 2, 4])
                try:
                    rows = session.execute(
                        f"SET pg_offload.cache = {cache}; SET statement_timeout = {timeout}; "
                        f"{query}; RESET statement_timeout"
                    )
                    self.assertEqual(rows, answers[query])
                except SqlError as error:
                    errors[error.message.sqlstate] += 1
                    with contextlib.suppress(SqlError):
                        session.execute("RESET statement_timeout")
            time.sleep(0.5)
            descriptors = sum(len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in processes)
            on_device = int(self.status("cache_bytes + scratch_bytes"))
            samples.append((*map(resident_bytes, processes), on_device, descriptors))
        print(f"{ROUNDS * QUERIES_A_ROUND} queries, {errors}; {samples[2]} to {samples[-1]}")
        self.assertTrue(all(errors.values()))
        for early, late, slack in zip(samples[2], samples[-1], (4e6, 16e6, 4e6, 8), strict=True):
            self.assertLess(late, early + slack, samples)
        self.assertEqual(self.status("restarts"), "0")

    def test_auto_waits_only_while_the_server_makes_progress(self) -> None:
        self.start_faulty()
        auto, other = self.eager_auto(), self.session(self.forced)
        answer = self.wait_until_on_device(auto, SCAN)
        self.arm("slow_kernel")
        with ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(auto.execute, SCAN)
            self.wait_until(lambda: self.has_happened("slow_kernel"), "its kernel hangs")
            until = time.monotonic() + SILENCE_LIMIT_SECONDS * 1.5
            while time.monotonic() < until:
                self.assertEqual(other.execute(SCAN), answer)
            self.assertFalse(waiting.done())
            self.assertEqual(waiting.result(), answer)
        self.assertEqual(self.log_lines("continues without device"), 1)

    def test_interrupts_take_effect_promptly(self) -> None:
        self.start_faulty(settings={"work_mem": "256MB", "shared_buffers": "512MB"})
        self.stock.execute(LARGE)
        random, delays = Random(1), []
        for query in LONG_QUERIES:
            for action in ["timeout", "pg_cancel_backend", "pg_terminate_backend"] * 6:
                cache, after = random.choice(["on", "off"]), int(1000 * random.random() ** 2) + 20
                with self.cluster.connect(
                    settings={**self.forced, "pg_offload.cache": cache}
                ) as session:
                    pid = session.value("SELECT pg_backend_pid()")
                    session.execute(
                        f"SET statement_timeout = {after if action == 'timeout' else 0}"
                    )
                    with ThreadPoolExecutor(1) as pool:
                        due = time.monotonic() + after / 1000
                        running = pool.submit(session.execute, query)
                        time.sleep(after / 1000)
                        if action != "timeout":
                            self.stock.execute(f"SELECT {action}({pid})")
                        if running.exception():
                            delays.append((1000 * (time.monotonic() - due), action, query))
        print(f"{len(delays)} interrupts, the slowest after {max(delays)[0]:.0f} ms")
        self.assertGreater(len(delays), 40)
        self.assertLess(max(delays)[0], PROMPT_MS, max(delays))
