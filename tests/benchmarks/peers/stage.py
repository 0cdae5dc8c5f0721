"""Runs one contender in its scratch home, and observes it from outside."""

import json
import os
import shutil
import subprocess
import threading
import time
from typing import NamedTuple

from tests.benchmarks.peers.failure import require
from tests.benchmarks.peers.library_client import PROMPT
from tests.benchmarks.peers.programs import environment
from tests.benchmarks.peers.server import Record

TIMEOUT_S = 120


class Run(NamedTuple):
    started_s: float
    wall_s: float
    cpu_s: float
    peak_bytes: int
    reads: list[tuple[float, bytes]]  # Standard output, with the time of each piece.
    record: Record

    @property
    def stdout(self):
        return b"".join(piece for _, piece in self.reads).decode()

    @property
    def first_request_s(self):
        return self.record.requests[0].at_s - self.started_s

    @property
    def cpu_after_start_s(self):
        return self.cpu_s - self.record.requests[0].client_cpu_s


class Stage:
    def __init__(self, root, server, program, protocol):
        self.server, self.program, self.protocol = server, program, protocol
        self.home = root / program.name
        self.cwd = self.home / "project"
        self.cwd.mkdir(parents=True, exist_ok=True)
        self.env = environment(self.home)

    def configure(self, **settings):
        self.program.configure(self.home, self.protocol, self.server.url, settings)

    def converse(self, replies, *flags, **settings):
        """One prompt in print mode, with the default tools and the session saved."""
        self.configure(**settings)
        run = self.run(self.program.argv(*flags, "-p", PROMPT), replies)
        sessions = self.home / self.program.sessions_dir
        saved_bytes = sum(path.stat().st_size for path in sessions.rglob("*.jsonl"))
        require(saved_bytes > sum(len(reply.text) for reply in replies), "the session is not saved")
        shutil.rmtree(sessions)
        return run

    def call_library(self, replies):
        """The run, and the client's own report."""
        run = self.run(self.program.argv(self.protocol, self.server.url, len(replies)), replies)
        report = json.loads(run.stdout.splitlines()[-1])
        require(report["texts"] == [reply.text for reply in replies], "the text came out wrong")
        return run, report

    def run(self, argv, replies=()):
        self.server.load(self.protocol, replies)
        errors = self.home / "stderr"
        with errors.open("wb") as stderr:
            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": stderr}
            started_s = time.monotonic()
            process = subprocess.Popen(argv, cwd=self.cwd, env=self.env, **pipes)
        self.server.play(process.pid)
        reads, usage = _watch(process)
        wall_s, record = time.monotonic() - started_s, self.server.record()
        complaint = errors.read_text().strip()[-600:]
        require(process.returncode == 0, f"exit code {process.returncode}: {complaint}")
        sent = len(record.requests)
        require(sent == len(replies), f"{sent} requests, not {len(replies)}: {complaint}")
        cpu_s = usage.ru_utime + usage.ru_stime
        return Run(started_s, wall_s, cpu_s, usage.ru_maxrss * 1024, reads, record)


def _watch(process):
    watchdog = threading.Timer(TIMEOUT_S, process.kill)
    watchdog.daemon = True
    watchdog.start()
    with process.stdout as stdout:
        reads = [(time.monotonic(), piece) for piece in iter(stdout.read1, b"")]
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    watchdog.cancel()
    return reads, usage
