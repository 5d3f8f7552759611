"""Compiles kernels for AMD's and Intel's GPUs, which needs no such GPU, and checks that they fit.

The folder has the sources that test/faults/faults.cpp kept during a run of the tests.
"""

import argparse
import functools
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.processes import core_count

GROUP_SIZE = 256
# The least that OpenCL 1.2 promises, and half of what these GPUs have.
MAX_LOCAL_BYTES = 32 << 10
CRASH = "the compiler crashed"
AMD_LIBRARIES = "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode"
# Options that the compute server gives only to a CPU device's driver.
CPU_OPTIONS = re.compile(r"-DGPU_SHAPE_ON_CPU|-Drestrict=|-DWORK_GROUP_AXIS=\d")

Compiler = Callable[[Path, list[str], Path], str | None]


def failure_of(command: list[str | Path], folder: Path) -> str | None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if result.returncode < 0:
        return CRASH
    return (result.stdout + result.stderr)[-1000:] or "it failed" if result.returncode else None


def exceeded_limit(local_bytes: list[int], group_sizes: list[int]) -> str | None:
    if not group_sizes:
        return "the compiler described no kernel"
    if max(local_bytes, default=0) > MAX_LOCAL_BYTES:
        return f"it needs {max(local_bytes)} bytes of local memory"
    if min(group_sizes) < GROUP_SIZE:
        return f"it allows work-groups of only {min(group_sizes)}"
    return None


def numbers_after(key: str, text: str) -> list[int]:
    return [int(number) for number in re.findall(rf"{key}:\s+(\d+)", text)]


def compile_for_amd(model: str, source: Path, options: list[str], folder: Path) -> str | None:
    target = ["--target=amdgcn-amd-amdhsa", f"-mcpu={model}"]
    libraries = f"--rocm-device-lib-path={AMD_LIBRARIES}"
    command = ["clang-15", *target, libraries, *options, "-O3", "-S", "-o", "kernel.s"]
    if failure := failure_of([*command, source], folder):
        return failure
    assembly = (folder / "kernel.s").read_text()
    return exceeded_limit(
        numbers_after("group_segment_fixed_size", assembly),
        numbers_after("max_flat_workgroup_size", assembly),
    )


def compile_for_intel(model: str, source: Path, options: list[str], folder: Path) -> str | None:
    target = ["-device", model, "--format", "zebin", "-output", "kernel", "-output_no_suffix"]
    command = ["ocloc", "compile", "-q", *target, "-options", " ".join(options), "-file"]
    if failure := failure_of([*command, source], folder):
        return failure
    # The binary has its description as plain YAML. A work-group is at most 32 threads of lanes.
    description = (folder / "kernel").read_text(errors="replace")
    return exceeded_limit(
        numbers_after("slm_size", description),
        [32 * lanes for lanes in numbers_after("simd_size", description)],
    )


# A GPU for servers and one for desktops of AMD's, and one of Intel's that has doubles.
TARGETS: dict[str, Compiler] = {
    "gfx90a": functools.partial(compile_for_amd, "gfx90a"),
    "gfx1030": functools.partial(compile_for_amd, "gfx1030"),
    "skl": functools.partial(compile_for_intel, "skl"),
}


def options_of(source: Path) -> list[str]:
    first_line = source.read_text().partition("\n")[0].removeprefix("//")
    return [*CPU_OPTIONS.sub("", first_line).split(), "-DWORK_GROUP_AXIS=0"]


def is_for_gpus(source: Path) -> bool:
    """A server also builds the CPU's interpreter, unasked."""
    options = options_of(source)
    return "-DGPU_SHAPE" in options or "-DINTERPRETER" not in options


def check(target: str, source: Path) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        problem = TARGETS[target](source, options_of(source), Path(folder))
    if problem == CRASH and target == "skl" and "-DINTERPRETER" in options_of(source):
        print(f"known: {source} for {target}: {problem}, so queries wait for fused kernels")
        return True
    if problem:
        print(f"FAIL {source} for {target}: {problem}", flush=True)
    return problem is None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--target", action="append", choices=TARGETS, help="(default: all)")
    arguments = parser.parse_args()
    sources = sorted(filter(is_for_gpus, arguments.folder.resolve().glob("*.cl")))
    if not sources:
        parser.error(f"{arguments.folder} has no kernels")
    failed = 0
    with ThreadPoolExecutor(core_count()) as pool:
        for target in arguments.target or TARGETS:
            passed = sum(pool.map(functools.partial(check, target), sources))
            print(f"{target}: {passed} of {len(sources)} programs are as expected", flush=True)
            failed += len(sources) - passed
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
