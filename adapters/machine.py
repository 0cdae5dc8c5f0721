"""What the model is told of the machine that ama runs on."""

import os
import sys
import time
from collections.abc import Mapping
from shutil import which

from ama.application.ports.system import Clock
from ama.domain.value import component


@component
class LocalMachine:
    environ: Mapping[str, str]
    clock: Clock

    def describe(self) -> str:
        if sys.platform == "win32":
            return "System: Windows. Shell: Git Bash."
        system = os.uname()
        name = "macOS" if system.sysname == "Darwin" else system.sysname
        shell = "bash" if which("bash", path=self.environ.get("PATH")) else "sh"
        return f"System: {name} {system.machine}. Shell: {shell}."

    def today(self) -> str:
        return time.strftime("%Y-%m-%d", time.localtime(self.clock.now()))
