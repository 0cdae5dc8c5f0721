"""The keyword arguments that several methods share, and their checks."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypedDict, get_args

from ama.application.events import Decision, PermissionRequest
from ama.domain.conversation.messages import Message
from ama.domain.errors import UsageError
from ama.domain.models.model import ThinkingLevel
from ama.domain.settings import PermissionMode

Path = str | PathLike[str]
Picture = Path | bytes
Approve = Callable[[PermissionRequest], bool | Decision | Awaitable[bool | Decision]]


class Said(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


Conversation = str | Sequence[Said | Message]


class _Shared(TypedDict, total=False):
    model: str | None
    """`provider/model[@channel]`. Left out: the default model."""
    system: str | None
    thinking: ThinkingLevel | None
    tools: Sequence[Callable[..., Any]]


class CallOptions(_Shared, total=False):
    """Of a bare call, which offers its `tools` and runs none of them."""

    images: Sequence[Picture]
    max_tokens: int | None
    cache_key: str | None
    """Calls that share one are routed to the same cache, where the vendor does that."""


class RunOptions(_Shared, total=False):
    """Of a session."""

    builtin_tools: bool | Sequence[str]
    """True for those of the config, or some by name."""
    coding_agent: bool
    """Use the prompt of the `ama` command, with the working folder and its AGENTS.md."""
    approve: Approve | None
    permission_mode: PermissionMode | None
    max_turns: int | None
    max_cost: float | None
    """US dollars."""
    output_retries: int
    save: bool
    resume: str | None
    """A saved session's path or id."""


_CHOICES = {"thinking": get_args(ThinkingLevel), "permission_mode": get_args(PermissionMode)}
_POSITIVE = ("max_turns", "max_cost", "max_tokens")
_LISTS = ("tools", "builtin_tools", "images")


def check_options(options: Mapping[str, Any], kind: type) -> None:
    """For callers without a type checker: a misspelled budget must not be ignored."""
    for name, value in options.items():
        if name not in kind.__annotations__:
            raise UsageError(f"There is no option '{name}'. Use {', '.join(kind.__annotations__)}.")
        if value is None:
            continue
        if name in _CHOICES and value not in _CHOICES[name]:
            raise UsageError(f"{name} cannot be {value!r}. Use {', '.join(_CHOICES[name])}.")
        if name in _POSITIVE and not (isinstance(value, int | float) and value > 0):
            raise UsageError(f"{name} must be a number above 0, not {value!r}.")
        if name in _LISTS and (isinstance(value, str | bytes | PathLike) or callable(value)):
            raise UsageError(f"{name} takes a list. Put the value in brackets.")
