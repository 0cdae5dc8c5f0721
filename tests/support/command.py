"""The real `ama` command, in a scratch home and project."""

import io
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, chdir
from unittest import mock


class Ama:
    def __init__(self, root):
        self.home = root / "home"
        self.cwd = root / "project"
        self.config_dir = self.home / "config"
        self.data_dir = self.home / "data"
        self.home.mkdir(exist_ok=True)
        self.cwd.mkdir(exist_ok=True)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "AMA_CONFIG_DIR": str(self.config_dir),
            "AMA_DATA_DIR": str(self.data_dir),
        }

    def configure(self, **config):
        self.config_dir.mkdir(exist_ok=True)
        (self.config_dir / "config.json").write_text(json.dumps({"version": 1, **config}))

    def script(self, *responses):
        """Have `fake/echo` give these responses."""
        path = self.home / "script.json"
        path.write_text(json.dumps(responses))
        self.env["AMA_FAKE_SCRIPT"] = str(path)

    def argv(self, *args):
        return [sys.executable, "-m", "ama", *map(str, args)]

    def __call__(self, *args, stdin="", env=None):
        return subprocess.run(
            self.argv(*args),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            cwd=self.cwd,
            env={**self.env, **(env or {})},
            timeout=60,
            check=False,
        )

    def here(self, *args):
        """As a call, but in this process: for where a process of its own would prove no more."""
        from ama.cli.app import run

        out, err = (io.TextIOWrapper(io.BytesIO(), write_through=True) for _ in range(2))
        with ExitStack() as stack:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                stack.callback(signal.signal, number, signal.getsignal(number))
            stack.enter_context(mock.patch.dict(os.environ, self.env, clear=True))
            stack.enter_context(
                mock.patch.multiple(
                    sys, stdin=io.TextIOWrapper(io.BytesIO()), stdout=out, stderr=err
                )
            )
            stack.enter_context(chdir(self.cwd))
            try:
                code = run([*map(str, args)])
            except SystemExit as ended:
                code = ended.code
        printed = (stream.buffer.getvalue().decode() for stream in (out, err))
        return subprocess.CompletedProcess(args, code, *printed)

    def start(self, *args, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        env = {**self.env, **(env or {})}
        return subprocess.Popen(self.argv(*args), cwd=self.cwd, env=env, **{**pipes, **options})

    def launch(self, **fields):
        """For building a container in this process, on the same scratch folders."""
        from ama.container.startup import StartupOptions

        return StartupOptions(cwd=str(self.cwd), environ=self.env, **fields)

    def sessions(self):
        return sorted((self.data_dir / "sessions").glob("*/*.jsonl"))
