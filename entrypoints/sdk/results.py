"""The results of calls and runs, and the errors that carry a partial result."""

from collections import Counter
from dataclasses import field
from typing import Generic, Self, TypeVar

from ama.application.loop.run_tools import DeniedTool
from ama.application.session.stats import CacheStats, Tokens
from ama.domain.conversation.messages import AssistantMessage, ToolCall
from ama.domain.errors import AmaError
from ama.domain.value import value

T = TypeVar("T", covariant=True)


@value
class Reply:
    """The result of a bare call."""

    text: str
    usage: Tokens
    """Of every request that it took, lost attempts included."""
    cost: float | None
    """US dollars. None is unknown, never free."""
    estimated_requests: int
    """How many requests are counted by estimate, because the server did not report them."""
    message: AssistantMessage = field(repr=False)
    """The model's last message."""

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return self.message.tool_calls

    @classmethod
    def of(cls, message: AssistantMessage, spent: Counter[str], *more: object) -> Self:
        counts = [spent[name] for name in ("input", "output", "cacheRead", "cacheWrite")]
        fresh, output, read, written = counts
        unknown = spent["unpriced"] or message.usage.cost is None
        cost = None if unknown else float(spent["usd"])
        return cls(
            message.text,
            Tokens(fresh, output, read, written, sum(counts)),
            cost,
            spent["estimated"],
            message,
            *more,
        )


@value
class Result(Reply, Generic[T]):
    """The result of a prompt in a session."""

    output: T
    """An instance of the `output_type`; without one, the text."""
    cache: CacheStats = field(repr=False)
    """Of the whole session."""
    denied: tuple[DeniedTool, ...]


class Unfinished(AmaError):
    """The work stopped short. `partial` is what it had got to, if the model had replied."""

    def __init__(self, message: str, partial: Reply | None, *, code: str | None = None) -> None:
        super().__init__(message, code=code)
        self.partial = partial


class CutOff(Unfinished):
    """The reply was cut off by the token limit (`reply_length`) or a refusal (`reply_refusal`)."""


class BudgetExceeded(Unfinished):
    code = "limit_reached"


class InvalidOutput(Unfinished):
    code = "output_invalid"


class Aborted(Unfinished):
    code = "aborted"
