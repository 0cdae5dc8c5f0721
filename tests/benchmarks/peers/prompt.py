"""Time until an agent shows its prompt in a pseudo-terminal."""

import os
import select
import subprocess
import termios
import time

from tests.benchmarks.peers.failure import require

TIMEOUT_S = 10
_KEYS = b"zqzq"


def time_to_prompt(stage):
    """Keys typed ahead show up once the input line is drawn and live, whatever it looks like."""
    stage.configure()
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    modes = termios.tcgetattr(theirs)
    modes[3] &= ~(termios.ECHO | termios.ICANON)  # Only the agent may show the keys.
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    os.write(ours, _KEYS)
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    started_s = time.monotonic()
    process = subprocess.Popen(
        stage.program.argv(), cwd=stage.cwd, env=stage.env, start_new_session=True, **terminal
    )
    try:
        screen = b""
        while _KEYS not in screen:
            waiting = process.poll() is None and time.monotonic() < started_s + TIMEOUT_S
            require(waiting, f"no prompt: {screen[-300:]!r}")
            if select.select([ours], [], [], 0.1)[0]:
                screen += os.read(ours, 65536)
        return {"ms": (time.monotonic() - started_s) * 1e3}
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
