"""The keyword arguments that several methods share, and their checks."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from os import PathLike
from os.path import isdir
from typing import Any, Literal, TypedDict, cast, get_args

from ama.application.events import Decision, PermissionRequest
from ama.application.ports.resources import Approval
from ama.common.language import Language
from ama.domain.conversation.messages import Message
from ama.domain.errors import UsageError
from ama.domain.models.model import ThinkingLevel
from ama.domain.phrase import phrase, with_commas
from ama.domain.settings import PermissionMode, ServiceTier, WarmingMode
from ama.domain.value import value

Path = str | PathLike[str]
Picture = Path | bytes
_Answer = bool | Decision | Approval
Approve = Callable[[PermissionRequest], _Answer | Awaitable[_Answer]]


class ChatMessage(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


Conversation = str | Sequence[ChatMessage | Message]


class _Shared(TypedDict, total=False):
    model: str | None
    """`provider/model[@channel]`. Left out: the default model."""
    system: str | None
    thinking: ThinkingLevel | None
    service_tier: ServiceTier | None
    tools: Sequence[Callable[..., Any]]


class CallOptions(_Shared, total=False):
    """The options of a bare call, which offers its `tools` and runs none of them."""

    images: Sequence[Picture]
    max_tokens: int | None
    cache_key: str | None
    """Calls that share one are routed to the same cache, where the vendor does that."""


class RunOptions(_Shared, total=False):
    """The options of a session."""

    builtin_tools: bool | Sequence[str]
    """True for those of the config, or some by name."""
    mcp_servers: Mapping[str, Mapping[str, Any]]
    """By name, as under `mcpServers` in mcp.json. No `${VAR}` is expanded."""
    coding_agent: bool
    """Use the prompt of the `ama` command, with the working folder and its AGENTS.md."""
    approve: Approve | None
    permission_mode: PermissionMode | None
    max_turns: int | None
    max_cost: float | None
    """US dollars."""
    output_retries: int
    save: bool
    resume: Path | None
    """A saved session's path or id."""


@value
class _Rule:
    wanted: str
    holds: Callable[[Any], object]


def _kind(wanted: str, kinds: Any) -> _Rule:
    return _Rule(wanted, lambda value: isinstance(value, kinds))


def _one_of(choices: Any) -> _Rule:
    return _Rule(
        phrase("one of {choices}", choices=with_commas(get_args(choices))),
        get_args(choices).__contains__,
    )


def _whole(least: int) -> _Rule:
    return _Rule(
        phrase("a whole number from {least}", least=least), lambda n: type(n) is int and n >= least
    )


def _is_list(value: object, kinds: Any) -> bool:
    is_collection = isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)
    return is_collection and all(isinstance(each, kinds) for each in cast(Collection[Any], value))


_TEXT, _FLAG = _kind(phrase("text"), str), _kind(phrase("True or False"), bool)
_RULES = {
    **dict.fromkeys(
        ("prompt", "system", "cache_key", "focus", "entry_id", "command", "name", "confirm"), _TEXT
    ),
    **dict.fromkeys(("coding_agent", "save", "summarize", "tell_model"), _FLAG),
    **dict.fromkeys(("max_turns", "max_tokens"), _whole(1)),
    **dict.fromkeys(("approve", "on_warning"), _kind(phrase("a function"), Callable)),
    **dict.fromkeys(("resume", "profile"), _kind(phrase("text or a path"), str | PathLike)),
    "model": _kind(phrase("text, such as 'provider/model'"), str),
    "language": _one_of(Literal["auto", Language]),
    "thinking": _one_of(ThinkingLevel),
    "service_tier": _one_of(ServiceTier),
    "permission_mode": _one_of(PermissionMode),
    "warming": _one_of(WarmingMode),
    "output_retries": _whole(0),
    "max_cost": _Rule(phrase("dollars above 0"), lambda n: isinstance(n, int | float) and n > 0),
    "messages": _Rule(phrase("text, or a list of messages"), lambda m: _is_list(m, object)),
    "images": _Rule(
        phrase("a list of paths or bytes"), lambda v: _is_list(v, str | PathLike | bytes)
    ),
    "tools": _Rule(
        phrase("a list of functions (ama's own tools go in builtin_tools)"),
        lambda v: _is_list(v, Callable),
    ),
    "builtin_tools": _Rule(
        phrase("True, or a list of names"), lambda v: isinstance(v, bool) or _is_list(v, str)
    ),
    "mcp_servers": _kind(phrase("a mapping from names to settings"), Mapping),
    "cwd": _Rule(
        phrase("a folder that exists"), lambda v: isinstance(v, str | PathLike) and isdir(v)
    ),
    "http_client": _Rule(phrase("an httpx.AsyncClient"), lambda client: hasattr(client, "aclose")),
}
_ELSEWHERE = {
    **dict.fromkeys(
        ("output_type", "images"), phrase("Give it to run(), or to a session's prompt().")
    ),
    **dict.fromkeys(("cwd", "env", "profile", "http_client"), phrase("Give it to ama.Client().")),
    **dict.fromkeys(("temperature", "top_p"), phrase("Put it in the model's samplingParams.")),
    **dict.fromkeys(
        ("api_key", "base_url"), phrase("Put apiKey and baseUrl in the config's providers.")
    ),
}


def check(**values: object) -> None:
    """Check arguments by name, so that a wrong type is reported here and not inside a run."""
    for name, given in values.items():
        if not (rule := _RULES[name]).holds(given):
            raise UsageError(
                phrase(
                    "{name} takes {wanted}, not {given:.80}.",
                    name=name,
                    wanted=rule.wanted,
                    given=repr(given),
                )
            )


def check_given(**values: object) -> None:
    """As `check`, where None stands for the default."""
    check(**{name: value for name, value in values.items() if value is not None})


def check_options(options: Mapping[str, Any], kind: type) -> None:
    """Refuse unknown options, such as a misspelled budget, and check the others."""
    for name in options.keys() - kind.__annotations__.keys():
        advice = _ELSEWHERE.get(
            name, phrase("Use {choices}.", choices=with_commas(kind.__annotations__))
        )
        raise UsageError(
            phrase("There is no option '{name}' here. {advice}", name=name, advice=advice)
        )
    check_given(**options)
