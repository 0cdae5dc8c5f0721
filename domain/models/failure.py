"""Why a model call failed, and what may help."""

from dataclasses import field
from typing import Literal

from ama.domain.errors import AmaError
from ama.domain.notice import Notice
from ama.domain.value import value

FailureKind = Literal[
    "auth",
    "out_of_credit",
    "rate_limit",
    "overload",
    "server",
    "network",
    "overflow",
    "bad_request",
    "bad_reply",
]
_PASSING = frozenset({"rate_limit", "overload", "server", "network"})


@value
class Remedy:
    """A change to the request that answers one refusal. Only encoders read `kind` and `subject`."""

    kind: str
    subject: str = ""
    per_session: bool = False
    """Saved with the conversation; otherwise it holds for the endpoint until ama exits."""
    advice: Notice | None = field(default=None, compare=False)
    """Shown once, when the remedy is first used."""


class CallFailed(AmaError):
    def __init__(
        self,
        kind: FailureKind,
        message: str,
        *,
        code: str | None = None,
        status: int | None = None,
        retry_after_s: float | None = None,
        retryable: bool | None = None,
        remedy: Remedy | None = None,
        may_be_billed: bool = False,
    ) -> None:
        super().__init__(message, code=code or kind)
        self.kind = kind
        self.status = status
        self.retry_after_s = retry_after_s
        """The server's wait; for a spent quota, the time until it resets."""
        self.retryable = kind in _PASSING if retryable is None else retryable
        self.remedy = remedy
        self.may_be_billed = may_be_billed
        """The request went out and was not refused, so the server may have worked on it."""
