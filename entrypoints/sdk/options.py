"""The keyword arguments that several methods share, and their checks."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from os import PathLike
from os.path import isdir
from types import NoneType
from typing import Annotated, Any, Literal, TypedDict, get_args, get_origin

from ama.application.events import Decision, PermissionRequest
from ama.application.ports.resources import Approval
from ama.domain.conversation.messages import Message
from ama.domain.errors import UsageError
from ama.domain.models.model import ThinkingLevel
from ama.domain.phrase import phrase, with_commas
from ama.domain.settings import PermissionMode, ServiceTier
from ama.domain.value import value


@value
class Wanted:
    """Annotates a type with its words in an error, and with a test that the type cannot express."""

    words: str
    holds: Callable[[Any], bool] = lambda _: True


def _whole(least: int) -> Wanted:
    return Wanted(phrase("a whole number from {least}", least=least), lambda n: n >= least)


_Path = str | PathLike[str]
Path = Annotated[_Path, Wanted(phrase("text or a path"))]
Folder = Annotated[_Path, Wanted(phrase("a folder that exists"), isdir)]
Pictures = Annotated[Sequence[_Path | bytes], Wanted(phrase("a list of paths or bytes"))]
ModelName = Annotated[str, Wanted(phrase("text, such as 'provider/model'"))]
_Answer = bool | Decision | Approval
Approve = Callable[[PermissionRequest], _Answer | Awaitable[_Answer]]


class ChatMessage(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


Conversation = Annotated[
    str | Sequence[ChatMessage | Message], Wanted(phrase("text, or a list of messages"))
]


class _Shared(TypedDict, total=False):
    model: ModelName | None
    """`provider/model[@channel]`. Left out: the default model."""
    system: str | None
    thinking: ThinkingLevel | None
    service_tier: ServiceTier | None
    tools: Annotated[
        Sequence[Callable[..., Any]],
        Wanted(phrase("a list of functions (ama's own tools go in builtin_tools)")),
    ]


class CallOptions(_Shared, total=False):
    """The options of a bare call, which offers its `tools` and runs none of them."""

    images: Pictures
    max_tokens: Annotated[int, _whole(1)] | None
    cache_key: str | None
    """Calls that share one are routed to the same cache, where the vendor does that."""


class RunOptions(_Shared, total=False):
    """The options of a session."""

    builtin_tools: Annotated[bool | Sequence[str], Wanted(phrase("True, or a list of names"))]
    """True for those of the config, or some by name."""
    mcp_servers: Annotated[
        Mapping[str, Mapping[str, Any]], Wanted(phrase("a mapping from names to settings"))
    ]
    """By name, as under `mcpServers` in mcp.json. No `${VAR}` is expanded."""
    coding_agent: bool
    """Use the prompt of the `ama` command, with the working folder and its AGENTS.md."""
    approve: Approve | None
    permission_mode: PermissionMode | None
    max_turns: Annotated[int, _whole(1)] | None
    max_cost: Annotated[float, Wanted(phrase("dollars above 0"), lambda n: n > 0)] | None
    """US dollars."""
    output_retries: Annotated[int, _whole(0)]
    save: bool
    resume: Path | None
    """A saved session's path or id."""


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


@value
class Checker:
    """Checks arguments against their hints, so that a mistake is reported here and not in a run."""

    has_type: Callable[[object, Any], bool]

    def __call__(self, owner: Any, /, **arguments: object) -> None:
        """`owner` is the function or TypedDict that declares these arguments."""
        for name, given in arguments.items():
            self.one(name, given, owner.__annotations__[name])

    def options(self, kind: type, options: Mapping[str, Any]) -> None:
        """Also refuses unknown options, such as a misspelled budget. None means the default."""
        for name in options.keys() - kind.__annotations__.keys():
            advice = _ELSEWHERE.get(
                name, phrase("Use {choices}.", choices=with_commas(kind.__annotations__))
            )
            raise UsageError(
                phrase("There is no option '{name}' here. {advice}", name=name, advice=advice)
            )
        self(kind, **{name: given for name, given in options.items() if given is not None})

    def one(self, name: str, given: object, hint: Any) -> None:
        if NoneType in get_args(hint):
            if given is None:
                return
            hint, _ = get_args(hint)
        hint, wanted = get_args(hint) if get_origin(hint) is Annotated else (hint, _wanted(hint))
        if not (self.has_type(given, hint) and wanted.holds(given)):
            raise UsageError(
                phrase(
                    "{name} takes {wanted}, not {given:.80}.",
                    name=name,
                    wanted=wanted.words,
                    given=repr(given),
                )
            )


def _wanted(hint: Any) -> Wanted:
    """For the types that need no annotation."""
    if get_origin(hint) is Literal:
        return Wanted(phrase("one of {choices}", choices=with_commas(get_args(hint))))
    plain = {str: phrase("text"), bool: phrase("True or False"), Callable: phrase("a function")}
    return Wanted(plain[get_origin(hint) or hint])
