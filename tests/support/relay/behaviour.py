"""How one model behaves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from tests.support.relay.billing import Prices
from tests.support.relay.request import PROTOCOLS
from tests.support.relay.script import Fault, Reply


@dataclass(frozen=True)
class Behaviour:
    protocols: Sequence[str] = PROTOCOLS
    reply: Reply | Fault = field(default_factory=lambda: Reply("ok"))
    listed: Mapping[str, Any] = field(default_factory=dict)  # extra fields of its list entry

    window_tokens: int | None = None
    unknown_fields: Sequence[str] = ()  # a body with such a key, at any depth, gets a 400
    call_id_pattern: str | None = None  # in place of the protocol's own rule
    signs_thinking: bool = True  # off: like a relay that converts from Chat
    requires_reasoning: bool = False  # Chat: a tool step must bring `reasoning_content` back
    signs_chat_calls: bool = False  # Chat: Gemini's call signatures, in `extra_content`

    # "auto" is explicit on Messages and on Chat with `cache_control`, and implicit elsewhere.
    cache: Literal["auto", "implicit", "none"] = "auto"
    # "absent" and "zero" hide the cache from the usage; the bill then ignores it too.
    cache_reporting: Literal["reported", "absent", "zero"] = "reported"
    min_cache_tokens: int = 1024
    ttl_s: float = 300  # of implicit and "5m" entries
    long_ttl_s: float = 3600
    treats_1h_as_5m: bool = False
    block_tokens: int = 1  # implicit reads are rounded down to a multiple of this
    bills_implicit_writes: bool = False

    changes_effort: bool = True  # takes a change of effort inside the history
    serves_flex: bool = True  # off: a flex request is served, and billed, as a usual one
    flex_discounts_cache_reads: bool = True

    prices: Prices = field(default_factory=Prices)
    reports_cost: bool = False  # as `usage.cost`
