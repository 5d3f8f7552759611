"""The simulator's search for data races and invalid accesses, on the interpreter."""

from scenarios import oclgrind


class OclgrindInterpreter(oclgrind.Oclgrind):
    simulated_tier = "interpreted"
    # Without its barriers, the interpreter may crash the simulator.
    test_a_missing_barrier_is_reported = None  # type: ignore[assignment]
