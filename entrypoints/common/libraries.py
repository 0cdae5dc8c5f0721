"""Loading libraries without the integrations that ama does not use.

Each imports other packages just because they are installed, which can double the time that ama
takes to start.
"""

import sys
import threading
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

_UNUSED_IMPORTS = {
    "dependency_injector.containers": (
        "fast_depends",
        "fastapi",
        "pydantic",
        "pydantic_settings",
        "starlette",
        "werkzeug",
        "yaml",
    ),
    # Without click, httpx skips its own command line, and so rich and pygments.
    "httpx": ("click",),
}


class _Hide:
    """An import finder for which these packages are not installed, in this thread only."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._thread = threading.get_ident()

    def find_spec(self, name: str, *_: object) -> None:
        if name in self._names and threading.get_ident() == self._thread:
            raise ModuleNotFoundError(name, name=name)


def load_lean(*libraries: str) -> None:
    for library in libraries:
        _load(library, without=_UNUSED_IMPORTS[library])


def load_lean_for_sdk() -> None:
    """The caller may use these libraries too, so only what it cannot miss is left out."""
    load_lean("httpx")
    # Starlette comes with the MCP library. dependency-injector needs it only to serve FastAPI.
    if "fastapi" not in sys.modules and not find_spec("fastapi"):
        _load("dependency_injector.containers", without=("starlette",))


def _load(library: str, without: Sequence[str]) -> None:
    sys.meta_path.insert(0, finder := _Hide(without))
    try:
        import_module(library)
    finally:
        sys.meta_path.remove(finder)
