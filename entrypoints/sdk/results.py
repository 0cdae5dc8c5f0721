"""The results of calls and runs, and the errors that carry a partial result."""

from collections import Counter
from dataclasses import field
from typing import Generic, Self, TypeVar

from ama.application.loop.collect_answer import CollectAnswer
from ama.application.loop.run_prompt import RunResult
from ama.application.loop.run_tools import DeniedTool
from ama.application.session.stats import CacheStats, Tokens
from ama.domain.conversation.messages import AssistantMessage, ToolCall
from ama.domain.errors import AmaError, reporting_os_errors
from ama.domain.phrase import phrase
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


def finished(ran: RunResult, result: Result[T] | None, answer: CollectAnswer | None) -> Result[T]:
    """The result of a run that came to its end. For any other, raise what says why not."""
    if ran.error and ran.stop_reason == "error":
        with reporting_os_errors():
            raise ran.error
    if (limit := ran.limit) and limit.kind == "repeats":
        raise BudgetExceeded(
            phrase(
                "The model made the same call {count:g} times with the same result. Prompt again, "
                "and tell it how to go on.",
                count=limit.value,
            ),
            result,
        )
    if limit:
        raise BudgetExceeded(
            phrase(
                "The run stopped at max_{kind}={limit:g}, having reached {reached:g}. Raise the "
                "limit to go further.",
                kind=limit.kind,
                limit=limit.limit,
                reached=limit.value,
            ),
            result,
        )
    if ran.error:
        raise CutOff(ran.error.message, result, code=ran.error.code)
    if ran.stop_reason == "aborted" or result is None:
        raise Aborted(phrase("The run was aborted. Prompt again to go on."), result)
    if answer and answer.problem:
        raise InvalidOutput(
            phrase(
                "The model gave no valid output. {problem} Raise output_retries, simplify the "
                "type, or try another model.",
                problem=answer.problem,
            ),
            result,
        )
    return result
