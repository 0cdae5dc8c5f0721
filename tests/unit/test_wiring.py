from functools import cached_property

import pytest

from ama.application.session.options import Extensions
from ama.container import Container

AREAS = [name for name, member in vars(Container).items() if isinstance(member, cached_property)]

# What a provider leaves to its caller.
ARGUMENTS = {
    "diagnose_setup": {"load_keymap": dict},
    "workspace": {"sandbox": None, "outputs": None},
    "builtin_tools": {"session_id": "s", "is_saved": False},
    "warming_offer": {"runtime": None},
    "auto_mode_offer": {"session": None},
    "find_key": {"given": {}},
    "json_schemas": {"hints": [int]},
    "answer_type": {"kind": int},
    "host": {"extensions": Extensions()},
}

# These do the work when they are called, and are tested with it.
ACTIONS = ("open_in_editor", "read_json", "function_tool", "initialize")


@pytest.mark.parametrize("area", AREAS)
def test_every_provider_resolves(area, ama):
    providers = getattr(Container(ama.launch()), area).providers
    built = {
        name: provider(**ARGUMENTS.get(name, {}))
        for name, provider in providers.items()
        if name not in (*ACTIONS, *AREAS)
    }
    assert {name for name, made in built.items() if made is None} <= {"http_client"}


async def test_two_folders_have_their_own_settings_and_one_connection_pool(ama, tmp_path):
    other = tmp_path / "other"
    (other / ".ama").mkdir(parents=True)
    (other / ".ama/config.json").write_text('{"permission": {"mode": "plan"}}')
    here = Container(ama.launch(session_dir="saved"))
    there = here.for_folder(str(other))

    assert [each.config.settings().permission.mode for each in (here, there)] == ["default", "plan"]
    assert here.shared.http() is there.shared.http()
    assert there.config.paths().sessions_dir == ama.cwd / "saved"
    assert there.project.policy().cwd == str(other)
