"""The simulator's search for data races and invalid accesses, on the interpreter."""

from scenarios import oclgrind


class OclgrindInterpreter(oclgrind.Oclgrind):
    simulated_tier = "interpreted"
