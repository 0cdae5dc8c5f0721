"""Fakes for testing code that uses ama, with no network, files or waiting."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "FakeClient",
    "FakeClock",
    "InMemoryAuthStore",
    "InMemoryConfigEditor",
    "InMemorySessionStore",
    "ScriptedGateway",
]

if TYPE_CHECKING:
    from ama.testing.client import FakeClient
    from ama.testing.clock import FakeClock
    from ama.testing.config import InMemoryAuthStore, InMemoryConfigEditor
    from ama.testing.gateway import ScriptedGateway
    from ama.testing.sessions import InMemorySessionStore
else:

    def __getattr__(name):
        """Lazily, so that a test of one fake does not load the whole agent."""
        if name in __all__:
            for module in ("clock", "sessions", "config", "gateway", "client"):
                if found := getattr(import_module(f"{__name__}.{module}"), name, None):
                    return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
