"""What is saved with each reply, so that its cost can be explained later."""

from dataclasses import dataclass
from typing import Literal

from ama.domain.notice import Notice
from ama.domain.usage import Rates
from ama.domain.value import value

Retention = Literal["none", "short", "long"]
CacheState = Literal["unknown", "reported", "silent"]
MissCause = Literal["prefix_changed", "model_changed", "idle", "subtask", "evicted"]

ASSUMED_TTL_S = 600.0
"""For a cache whose vendor promises no lifetime."""


@value
class Miss:
    """Tokens that were billed again although the request before had cached them."""

    missed_tokens: int
    reason: MissCause
    idle_ms: int
    missed_cost: float | None = None
    detail: Literal["system", "tools", "history", "settings"] | None = None
    where: str | None = None
    """`change` in English, such as `tool grep`."""
    advice: str | None = None
    """`fix` in English."""
    change: Notice | None = None
    """The first part of the prefix that differed."""
    fix: Notice | None = None
    """The setting that would have kept an expired cache, or why there is none."""


@dataclass(frozen=True, slots=True)
class CacheRecord:
    """How the cache served one request."""

    state: CacheState
    retention: Retention
    """As the endpoint applied it: `long` only where that is supported."""
    short_ttl_s: float | None = None
    long_ttl_s: float | None = None
    """None where the endpoint has no long retention."""
    rates: Rates | None = None
    reset: bool = False
    """The context was rewritten on purpose, so a cold start is no miss."""
    after_pause: bool = False
    """The gap before this request was spent waiting for the user, not for a tool."""
    unwarmable: str | None = None
    """Why no mode could have warmed that gap: one of `BEYOND_SETTINGS`."""
    miss: Miss | None = None

    def promised_s(self, *, long: bool) -> float | None:
        return (self.long_ttl_s if long else None) or self.short_ttl_s

    def lifetime_s(self, *, long: bool) -> float:
        return self.promised_s(long=long) or ASSUMED_TTL_S
