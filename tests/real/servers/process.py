"""A server process that lives as long as a `with` block."""

import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

import httpx

HOST = "127.0.0.1"
START_TIMEOUT_S = 120


@contextmanager
def serving(
    command: Sequence[object],
    port: int,
    ready_path: str | None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Iterator[str]:
    """Yields the server's URL once `ready_path` answers with success; with None, in any way."""
    url = f"http://{HOST}:{port}"
    argv = [str(part) for part in command]
    with (
        TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        ) as server,
    ):
        try:
            if not _becomes_ready(server, url, ready_path):
                log.seek(0)
                raise RuntimeError(f"{argv[0]} did not start:\n{log.read()}")
            yield url
        finally:
            server.kill()


def _becomes_ready(server: subprocess.Popen[bytes], url: str, path: str | None) -> bool:
    deadline = time.monotonic() + START_TIMEOUT_S
    with httpx.Client(trust_env=False) as http:
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if http.get(url + (path or "")).is_success or path is None:
                    return True
            time.sleep(0.1)
    return False
