"""What a plain `ama -p` loads, since every start pays for it."""

import subprocess
import sys

from tests.support.live import relay_config
from tests.support.relay import Relay

UNNEEDED = {
    *("PIL", "click", "jwt", "prompt_toolkit", "pydantic", "rich", "socksio", "starlette"),
    *("acp", "anyio", "httpcore", "mcp", "pydantic_monty", "tree_sitter", "yaml"),
}
PROGRAM = """
import sys
from ama.cli.app import run
try:
    run(["-p", "hi", "--no-stdin"])
finally:
    print(*sys.modules)
"""


def test_the_sdk_loads_nothing_that_only_the_mcp_library_brought_along(ama):
    program = "import ama, sys; ama.Client(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], env=ama.env, text=True)

    assert "httpx" in loaded.split()
    assert {"click", "rich", "starlette"}.isdisjoint(loaded.split())


def test_a_plain_prompt_loads_no_library_that_it_does_not_use(ama):
    with Relay() as relay:
        ama.configure(**relay_config(relay))
        run = subprocess.run(
            [sys.executable, "-c", PROGRAM],
            cwd=ama.cwd,
            env=ama.env,
            capture_output=True,
            text=True,
        )

    assert (run.returncode, len(relay.requests)) == (0, 1)
    assert "httpx" in run.stdout.split()
    assert UNNEEDED.isdisjoint(run.stdout.split())
