"""A network namespace in which nothing but loopback can be reached."""

import shutil
import socket
import struct
import subprocess
import sys

from tests.benchmarks.peers.failure import require

UNSHARE = ("unshare", "--map-root-user", "--net")
_GET_FLAGS, _SET_FLAGS, _UP = 0x8913, 0x8914, 1
_IFREQ = struct.Struct("16sH22x")


def require_namespaces():
    why = "The benchmark runs in a network namespace, so that no program can call out"
    require(
        sys.platform == "linux" and shutil.which("unshare"),
        f"{why}. That needs Linux and `unshare` (util-linux).",
    )
    trial = subprocess.run([*UNSHARE, "true"], capture_output=True, text=True, check=False)
    require(
        trial.returncode == 0,
        f"{why}, and this system refused one ({trial.stderr.strip()}). "
        "Use a machine that allows user namespaces.",
    )


def raise_loopback():
    """In a new namespace every interface is down, loopback too."""
    import fcntl

    with socket.socket() as handle:
        for _, name in socket.if_nameindex():
            _, flags = _IFREQ.unpack(fcntl.ioctl(handle, _GET_FLAGS, _IFREQ.pack(name.encode(), 0)))
            require(not flags & _UP, f"This is no new network namespace: {name} is up.")
        fcntl.ioctl(handle, _SET_FLAGS, _IFREQ.pack(b"lo", _UP))
