"""Python packages that are installed into the user's cache when they are first needed."""

import importlib
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pg_offload"

# Suites that run side by side ask for the same packages.
_installing = threading.Lock()


class InstallError(Exception):
    pass


def install(*requirements: str) -> Path:
    """Returns a folder that holds these packages and no others, so that versions can coexist."""
    name = "+".join(requirements).replace("==", "-")
    folder = CACHE / f"{name}.{sys.implementation.cache_tag}"
    with _installing:
        if folder.exists():
            return folder
        print(f"Installing {' '.join(requirements)}", file=sys.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            unfinished = Path(scratch) / "packages"
            options = ["--only-binary=:all:", "--no-compile", f"--target={unfinished}"]
            pip = subprocess.run(
                [sys.executable, "-m", "pip", "install", "--quiet", *options, *requirements],
                capture_output=True,
                text=True,
            )
            if pip.returncode != 0:
                raise InstallError(f"could not install {' '.join(requirements)}:\n{pip.stderr}")
            if not folder.exists():
                unfinished.rename(folder)
    return folder


def load_module(module: str, requirement: str) -> Any:
    folder = str(install(requirement))
    if folder not in sys.path:
        sys.path.insert(0, folder)
    return importlib.import_module(module)
