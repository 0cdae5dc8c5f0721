import importlib
import pkgutil

import pytest

import ama.container
from ama.application.agent.options import Extensions
from ama.container.base import BaseWiring

for module in pkgutil.iter_modules(ama.container.__path__):
    importlib.import_module(f"ama.container.{module.name}")


def heirs(wiring):
    return {wiring}.union(*map(heirs, wiring.__subclasses__()))


WIRINGS = sorted(
    (each for each in heirs(BaseWiring) if each.__module__.startswith("ama.container.")),
    key=lambda each: each.__name__,
)


def arguments_by_provider(cwd):
    """What each provider leaves to its caller."""
    return {
        "policy": {"cwd": cwd},
        "workbench": {"cwd": cwd, "session_id": "s"},
        "project_workbench": {"session_id": "s"},
        "find_key": {"given": {}},
        "answer_type": {"kind": int},
        "host": {"extensions": Extensions()},
    }


# These do the work when they are called, and are tested with it.
ACTIONS = ("open_in_editor", "read_json", "function_tool")


@pytest.mark.parametrize("kind", WIRINGS)
def test_every_provider_resolves(kind, ama):
    launch = ama.launch()
    arguments = arguments_by_provider(launch.cwd)
    built = {
        name: provider(**arguments.get(name, {}))
        for name, provider in kind(launch=launch).providers.items()
        if name not in ACTIONS
    }
    assert {name for name, made in built.items() if made is None} <= {
        "profile",
        "http_client",
        "initialize",
    }
