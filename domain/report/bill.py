"""The requests that a session paid for, and their totals."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, fields

from ama.domain.cache.record import CacheRecord, Miss
from ama.domain.conversation.entries import SessionHeader
from ama.domain.usage import Usage, hit_rate
from ama.domain.value import value

REPLY = "reply"
WARMING = "cache_warm"
SUMMARY = "summary"


@dataclass(slots=True)
class BilledRequest:
    """A reply, a warming or a summary."""

    entry_id: str
    kind: str
    sent_at: int
    """Epoch milliseconds. For any kind but a reply, when it was saved."""
    model: str
    usage: Usage
    """Its counts include the estimated tokens."""
    cache: CacheRecord | None = None

    @property
    def key(self) -> str:
        """An id is unique only within its file; with the time, it marks a fork's copy."""
        return f"{self.entry_id} {self.sent_at}"


@value
class SessionBill:
    header: SessionHeader
    requests: Sequence[BilledRequest]
    """The requests of every branch, in the order of sending."""
    is_subtask: bool = False

    @property
    def own_since_ms(self) -> int:
        """What a fork copied from before this time was paid for in its parent."""
        return self.header.timestamp if self.header.parent_session else 0


@dataclass(slots=True)
class Spend:
    """The tokens and dollars of some requests, estimates included."""

    requests: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    priced_usd: float = 0.0
    """The cost of the requests that have a price. A subscription's requests have none."""
    unpriced_requests: int = 0
    subscription_requests: int = 0
    subscription_tokens: int = 0
    estimated_requests: int = 0
    hit_rate: float | None = field(default=None, metadata={"nullable": True})

    @staticmethod
    def of(requests: Iterable[BilledRequest]) -> "Spend":
        total = Spend()
        for request in requests:
            total._add(request.usage)
        total.hit_rate = hit_rate(total.prompt_tokens, total.cache_read, total.cache_write)
        return total

    @staticmethod
    def sum_of(parts: Collection["Spend"]) -> "Spend":
        names = [field.name for field in fields(Spend) if field.name != "hit_rate"]
        total = Spend(**{name: sum(getattr(part, name) for part in parts) for name in names})
        total.priced_usd = float(total.priced_usd)
        total.hit_rate = hit_rate(total.prompt_tokens, total.cache_read, total.cache_write)
        return total

    @property
    def is_all_on_subscription(self) -> bool:
        return 0 < self.requests == self.subscription_requests

    @property
    def prompt_tokens(self) -> int:
        return self.input + self.cache_read + self.cache_write

    def _add(self, usage: Usage) -> None:
        self.requests += 1
        self.estimated_requests += usage.estimated is not None
        self.input += usage.input
        self.output += usage.output
        self.cache_read += usage.cache_read
        self.cache_write += usage.cache_write
        if usage.billing == "subscription":
            self.subscription_requests += 1
            self.subscription_tokens += usage.total_tokens
        elif usage.cost is None:
            self.unpriced_requests += 1
        else:
            self.priced_usd += usage.cost.total


@dataclass(slots=True)
class Loss:
    """What some cache misses cost."""

    misses: int = 0
    missed_tokens: int = 0
    priced_usd: float = 0.0
    unpriced_misses: int = 0

    def merge(self, other: "Loss") -> None:
        self.misses += other.misses
        self.missed_tokens += other.missed_tokens
        self.priced_usd += other.priced_usd
        self.unpriced_misses += other.unpriced_misses

    def add(self, miss: Miss, usage: Usage) -> None:
        self.misses += 1
        self.missed_tokens += miss.missed_tokens
        if usage.billing != "subscription":
            self.priced_usd += miss.missed_cost or 0.0
            self.unpriced_misses += miss.missed_cost is None
