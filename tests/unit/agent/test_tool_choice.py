"""A setting or flag that names tools does what it says, or is refused at the start."""

import pytest

from ama.application.session.options import Extensions
from ama.domain.errors import ConfigError
from ama.domain.settings import ToolSettings
from tests.support.agent import FakeTool, World


def with_host_tool(world):
    return Extensions(tools={"deploy": FakeTool("deploy", "execute", world.clock)})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"disabled": ("BASH",)}, "tools.disabled: There is no tool 'BASH'. Use bash."),
        ({"default": ("+reed",)}, "tools.default: There is no tool 'reed'. Use read."),
        ({"default": ("-Bash",)}, "tools.default: There is no tool 'Bash'. Use bash"),
    ],
)
async def test_a_misspelt_tool_in_the_config_is_refused(settings, cause):
    with pytest.raises(ConfigError, match=cause):
        await World(tools=ToolSettings(**settings)).open()


async def test_a_list_of_tools_leaves_out_the_hosts_too():
    world = World()
    session = await world.open(tools=("read",), extensions=with_host_tool(world))
    assert list(session._parts.toolbox.active) == ["read"]


@pytest.mark.parametrize("settings", [{"default": ("-deploy",)}, {"disabled": ("deploy",)}])
async def test_the_config_can_switch_off_a_hosts_tool(settings):
    world = World(tools=ToolSettings(**settings))
    session = await world.open(extensions=with_host_tool(world))
    assert list(session._parts.toolbox.active) == ["read", "write", "bash", "task"]
