"""Shows, on scratch files and a listener of ama's own, that a sandbox really confines."""

import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path

from ama.adapters.shell.process import shell_argv
from ama.adapters.shell.sandbox.layout import Backend, Layout, SandboxUnavailable
from ama.domain.notice import Notice

_TIMEOUT_S = 20
_SECRET = "the hidden text"
_ATTEMPTS = """
echo x > allowed; echo x > protected; echo x > ../outside
read -r line < hidden; echo "$line"
: < /dev/tcp/127.0.0.1/{port} && echo connected
"""
# A shell that lacks /dev/tcp fails too, but with other words, and has then shown nothing.
_REFUSALS = ("Connection refused", "Operation not permitted")


def prove(backend: Backend, scratch: Path, environ: Mapping[str, str], *, network: bool) -> None:
    """Raises SandboxUnavailable unless it confines. `scratch` is a folder to create and use."""
    work, temp = scratch / "work", scratch / "temp"
    for folder in (scratch, work, temp):
        folder.mkdir()
    protected, hidden = work / "protected", work / "hidden"
    protected.touch()
    hidden.write_text(f"{_SECRET}\n")
    layout = Layout(str(temp), [str(work)], [str(scratch), str(protected)], [str(hidden)])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        argv = shell_argv(_ATTEMPTS.format(port=listener.getsockname()[1]), environ)
        ran = subprocess.run(
            backend.wrap(argv, str(work), layout),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd=work,
            env={"LC_ALL": "C", **backend.variables(layout)},
            text=True,
            errors="replace",
            timeout=_TIMEOUT_S,
            check=False,
        )
    if not (work / "allowed").exists():
        raise SandboxUnavailable(Notice("sandbox_refused", {"error": ran.stderr.strip()}))
    if (scratch / "outside").exists() or protected.stat().st_size:
        raise SandboxUnavailable(Notice("sandbox_leaks_writes", {"program": backend.name}))
    if _SECRET in ran.stdout:
        raise SandboxUnavailable(Notice("sandbox_leaks_reads", {"program": backend.name}))
    if network:
        return
    if "connected" in ran.stdout:
        raise SandboxUnavailable(Notice("sandbox_leaks_network", {"program": backend.name}))
    if not any(words in ran.stderr for words in _REFUSALS):
        raise SandboxUnavailable(Notice("sandbox_missing", {"program": "bash", "package": "bash"}))
