import pytest
from pydantic import BaseModel, ConfigDict

from ama.adapters.hosts.function_tool import FunctionTool
from ama.domain.errors import ToolError


class Target(BaseModel):
    host: str


class Labels(BaseModel):
    model_config = ConfigDict(extra="allow")


def deploy(target: Target):
    """Deploy."""


def label(labels: Labels):
    """Label."""


@pytest.mark.parametrize(
    "arguments", [{"target": {"host": "a"}, "dry": True}, {"target": {"host": "a", "dry": True}}]
)
def test_an_argument_that_the_function_would_not_get_is_refused(arguments):
    with pytest.raises(ToolError, match="dry"):
        FunctionTool(deploy).plan(arguments)


def test_a_type_that_takes_any_member_still_does():
    assert "red" in FunctionTool(label).plan({"labels": {"color": "red"}}).preview().lines[0]
