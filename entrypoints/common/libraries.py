"""Loading libraries without the integrations that ama does not use.

Each imports other packages just because they are installed, which can double the time that ama
takes to start. Only the `ama` command does this: the SDK leaves its caller's imports alone.
"""

import sys
from collections.abc import Sequence
from importlib import import_module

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
    """An import finder for which these packages are not installed."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    def find_spec(self, name: str, *_: object) -> None:
        if name in self._names:
            raise ModuleNotFoundError(name, name=name)


def load_lean(*libraries: str) -> None:
    for library in libraries:
        sys.meta_path.insert(0, finder := _Hide(_UNUSED_IMPORTS[library]))
        try:
            import_module(library)
        finally:
            sys.meta_path.remove(finder)
