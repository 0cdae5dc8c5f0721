"""What the configuration adds to a start, in fresh processes, and what a large edit costs."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.command import Ama

RUNS = 9
TIMED = """
import asyncio, time, pydantic, pydantic_core
from ama.container.startup import StartupOptions
{preload}
started = time.process_time()
from ama.container import Container
wiring = Container(StartupOptions())
{work}
print((time.process_time() - started) * 1000)
"""
LOAD = "wiring.config.initialize(); wiring.config.settings(); wiring.config.auth_store().entries()"
EXTEND = """
from ama.adapters.config.splice import JsonEdit
models = [{"id": f"new-{number}", "channels": ["chat"]} for number in range(5000)]
edit = JsonEdit("extend", ("providers", "relay", "models"), models)
wiring.config.config_editor().update(lambda _: [edit])
"""


def relay(model_count):
    channels = {"chat": {"api": "openai-completions", "baseUrl": "https://relay.example/v1"}}
    models = [{"id": f"model-{number}", "channels": ["chat"]} for number in range(model_count)]
    return {"relay": {"apiKey": "$RELAY_KEY", "channels": channels, "models": models}}


def cpu_ms(providers, work, preload):
    with tempfile.TemporaryDirectory() as root:
        ama = Ama(Path(root))
        if providers is not None:
            ama.configure(providers=providers)
        command = [sys.executable, "-c", TIMED.format(work=work, preload=preload)]
        return float(subprocess.check_output(command, env=ama.env, cwd=ama.cwd))


def main():
    print(f"{'ms of CPU':<26}{'in all':>8}{'less the domain classes':>26}")
    for label, providers, work in (
        ("first run", None, LOAD),
        ("minimal config", {}, LOAD),
        ("one relay, 22 models", relay(22), LOAD),
        ("one relay, 5,000 models", relay(5000), LOAD),
        ("adding 5,000 models", relay(22), EXTEND),
    ):
        in_all, own = (
            statistics.median(cpu_ms(providers, work, preload) for _ in range(RUNS))
            for preload in ("", "import ama.domain.settings")
        )
        print(f"{label:<26}{in_all:8.1f}{own:26.1f}")


if __name__ == "__main__":
    main()
