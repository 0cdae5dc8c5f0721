"""The requests that a session paid for."""

from collections.abc import Sequence
from typing import NamedTuple

from ama.domain.cache.record import CacheRecord
from ama.domain.conversation.entries import SessionHeader
from ama.domain.usage import Usage

REPLY = "reply"
WARMING = "cache_warm"
SUMMARY = "summary"


class BilledRequest(NamedTuple):
    entry_id: str
    kind: str
    sent_at: int
    """Epoch milliseconds. For any kind but a reply, when it was saved."""
    model: str
    usage: Usage
    """Its counts include the estimated tokens."""
    cache: CacheRecord | None = None


class SessionBill(NamedTuple):
    header: SessionHeader
    requests: Sequence[BilledRequest]
    """Of every branch, in the order of sending."""
    is_subtask: bool = False
