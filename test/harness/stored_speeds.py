"""Changes the speeds that a cluster has measured and stored."""

import ctypes
import struct
from collections.abc import Callable

from harness.cluster import RUNTIME_FOLDER, Cluster

# The fields of DeviceSpeeds, in nanoseconds.
Speeds = tuple[float, ...]
SPEEDS = struct.Struct("7d?7x")


def digest(contents: bytes) -> bytes:
    """As the store of programs computes it."""

    class Hash(ctypes.Structure):
        _fields_ = (("low", ctypes.c_uint64), ("high", ctypes.c_uint64))

    function = ctypes.CDLL("libxxhash.so.0").XXH3_128bits
    function.restype = Hash
    result = function(contents, ctypes.c_size_t(len(contents)))
    return f"{result.high:016x}{result.low:016x}".encode()


def restart_with_speeds(cluster: Cluster, change: Callable[[Speeds], Speeds]) -> None:
    cluster.stop()
    for file in (cluster.data / RUNTIME_FOLDER / "programs").iterdir():
        _, _, measured = file.read_bytes().partition(b"\n")
        if len(measured) == SPEEDS.size:
            speeds = SPEEDS.pack(*change(SPEEDS.unpack(measured)))
            file.write_bytes(file.name.encode() + digest(speeds) + b"\n" + speeds)
    cluster.start()
