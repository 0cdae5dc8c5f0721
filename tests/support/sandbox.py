"""The real tools in the `auto` mode, on real bubblewrap, over a scratch home."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from ama.application.ports.tools import ToolContext
from ama.container import Container
from ama.container.startup import StartupOptions
from ama.domain.conversation.messages import text_of
from tests.support.bench import SEEING

needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
GIT_IDENTITY = {
    f"GIT_{role}_{part}": text
    for role in ("AUTHOR", "COMMITTER")
    for part, text in (("NAME", "Test"), ("EMAIL", "test@example.test"))
}


@contextmanager
def scratch_folder():
    """Not in /tmp, which the sandbox replaces: a write refused there would prove nothing."""
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="ama-test-") as folder:
        yield Path(folder).resolve()


class Box:
    """Set `cwd`, `environ` and `config` before the first call."""

    def __init__(self, root):
        self.root = root
        self.home = root / "home"
        self.cwd = self.home / "project"
        self.cwd.mkdir(parents=True, exist_ok=True)
        self.environ = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", **GIT_IDENTITY}
        self.environ["PATH"] += os.pathsep + os.path.dirname(shutil.which("bwrap") or "/usr/bin/")
        self.config = {"permission": {"mode": "auto"}}
        self._tools = None

    @property
    def tools(self):
        if self._tools is None:
            options = StartupOptions(cwd=str(self.cwd), environ=self.environ, config=self.config)
            wiring = Container(options)
            wiring.models.mask_held_keys()()
            self.policy = wiring.project.policy()
            self._tools = wiring.tools.builtin_tools(session_id="session", is_saved=True)
        return self._tools

    def put(self, name, text=""):
        path = self.cwd / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def outside(self, command):
        """Run a command as the user would, with no sandbox."""
        return subprocess.check_output(
            command, shell=True, cwd=self.cwd, env=self.environ, text=True
        ).strip()

    def make_repository(self):
        self.put("code.txt", "one\n")
        self.outside("git init -q -b main && git add code.txt && git commit -qm first")

    async def run(self, command, **more):
        planned = self.tools.tools()["bash"].plan({"command": command, **more})
        confined = self.policy.confines(planned.action)
        context = ToolContext(SEEING, self.policy.judge, lambda _: None, confined=confined)
        return await planned.run(context)

    async def ok(self, command, **more):
        output = await self.run(command, **more)
        assert not output.is_error, text_of(output.content)
        return text_of(output.content).strip()

    async def fails(self, command, **more):
        output = await self.run(command, **more)
        assert output.is_error, text_of(output.content)
        assert "could not start" not in text_of(output.content)
        return text_of(output.content)

    async def close(self):
        if self._tools:
            await self._tools.__aexit__()
            self._tools = None
