"""A scripted reply fitted to one request: cut to its output cap, given ids, signed and counted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from tests.support.relay.behaviour import Behaviour
from tests.support.relay.billing import CHARS_PER_TOKEN, Bill, Usage, count_tokens
from tests.support.relay.request import Request, compact
from tests.support.relay.script import Reply
from tests.support.relay.signatures import sign


class Frame(NamedTuple):
    """One event of a stream. Faults and delays find their place by its stage."""

    stage: Literal["start", "text", "call", "other", "end"]
    data: bytes


def frame(stage: Any, payload: Any, event: str | None = None) -> Frame:
    name = f"event: {event}\n" if event else ""
    return Frame(stage, f"{name}data: {compact(payload)}\n\n".encode())


class IssuedCall(NamedTuple):
    id: str | None
    name: str
    arguments: str


@dataclass(frozen=True)
class Answer:
    request: Request
    behaviour: Behaviour
    reply: Reply
    serial: int
    thinking: str
    text: str
    calls: list[IssuedCall]
    truncated: bool
    bill: Bill

    @property
    def signature(self) -> str:
        signs = self.behaviour.signs_thinking
        return sign(self.request, self.thinking, self.serial) if signs else ""

    @property
    def shows_cache(self) -> bool:
        return self.behaviour.cache_reporting != "absent"

    @property
    def cost_field(self) -> dict[str, float]:
        return {"cost": self.bill.total_usd} if self.behaviour.reports_cost else {}

    def tier_field(self, name: str = "service_tier", usual: str = "default") -> dict[str, str]:
        """The tier that served a request for flex."""
        return (
            {name: "flex" if self.behaviour.serves_flex else usual} if self.request.is_flex else {}
        )

    def stop(self, *, done: str, calls: str, length: str) -> str:
        return length if self.truncated else self.reply.stop or (calls if self.calls else done)

    def deltas(self, text: str) -> Iterator[str]:
        size = self.reply.delta_chars
        return (text[start : start + size] for start in range(0, len(text), size))


def fit(
    reply: Reply, request: Request, behaviour: Behaviour, prompt: Usage, serial: int, prefix: str
) -> Answer:
    """`prefix` starts the ids of calls; where it is empty, calls get none."""
    whole = [reply.thinking, reply.text]
    whole += [
        c.arguments if isinstance(c.arguments, str) else compact(c.arguments) for c in reply.calls
    ]
    thinking, text, *arguments = sent = _cap(whole, request.max_tokens)
    # The history's length keeps ids distinct in a session that another relay began.
    stem = f"{prefix}{len(request.messages)}x{serial}x"
    calls = [
        IssuedCall(call.id or (f"{stem}{index}" if prefix else None), call.name, part)
        for index, (call, part) in enumerate(zip(reply.calls, arguments, strict=True))
        if part or sent == whole
    ]
    usage = replace(prompt, output=sum(map(count_tokens, sent)), reasoning=count_tokens(thinking))
    prices = behaviour.prices
    if request.is_flex and behaviour.serves_flex:
        prices = prices.at_flex(discounts_cache_reads=behaviour.flex_discounts_cache_reads)
    bill = prices.charge(usage)
    return Answer(request, behaviour, reply, serial, thinking, text, calls, sent != whole, bill)


def _cap(parts: list[str], tokens: int | None) -> list[str]:
    if tokens is None:
        return parts
    kept = []
    for part in parts:
        kept.append(part[: tokens * CHARS_PER_TOKEN])
        tokens -= count_tokens(kept[-1])
    return kept
