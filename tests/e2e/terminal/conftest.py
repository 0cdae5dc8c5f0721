import sys
from contextlib import ExitStack

import pytest

from tests.support.live import SONNET, relay_config
from tests.support.relay import Relay

collect_ignore_glob = ["*"] if sys.platform == "win32" else []


@pytest.fixture
def relay(ama):
    with Relay() as server:
        ama.configure(**relay_config(server, SONNET, "claude-opus-5-5"))
        yield server
        assert server.rejections == []


@pytest.fixture
def start(ama):
    """Starts `ama` in a terminal, and waits until it shows `ready`."""
    from tests.support.terminal import Terminal

    with ExitStack() as running:

        def started(*args, ready="ctx ", env=None, **size):
            terminal = Terminal(ama.argv(*args), {**ama.env, **(env or {})}, ama.cwd, **size)
            running.enter_context(terminal).see(ready)
            return terminal

        yield started
