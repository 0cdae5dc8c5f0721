"""Why a model call failed, and what may help."""

import json
from dataclasses import field
from typing import Literal

from ama.domain.errors import AmaError
from ama.domain.models.model import Compat, Model
from ama.domain.notice import Notice
from ama.domain.text import camel_case, shown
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

DAY_S = 86_400
MONTH_S = 30 * DAY_S

OMIT = "omit"
"""Leave out a field. Subject: its path, or a header's name."""
LIMIT = "limit"
"""Lower the model's `max_tokens` or `context_window` to the value."""
SWITCH = "switch"
"""Give a compat switch the value."""
LEVEL = "level"
"""The model lacks this thinking level."""


@value
class Remedy:
    """A change to the request that answers one refusal. Encoders may define further kinds."""

    kind: str
    subject: str = ""
    value: int | str | None = None
    per_session: bool = False
    """It is about this conversation, and is saved with it."""
    keep_s: float = field(default=MONTH_S, compare=False)
    """Otherwise, how long it holds for the endpoint once it has worked. 0: only for this call."""
    advice: Notice | None = field(default=None, compare=False)
    """Shown once, when the remedy is first used."""

    @property
    def target(self) -> tuple[str, str]:
        return self.kind, self.subject

    @property
    def is_lasting(self) -> bool:
        return self.keep_s > 0 and not self.per_session

    @property
    def is_sound(self) -> bool:
        """Whether the value fits the subject; a file may hold anything."""
        if self.kind == LIMIT:
            is_count = type(self.value) is int and self.value > 0
            return is_count and self.subject in ("max_tokens", "context_window")
        if self.kind == SWITCH:
            usual = getattr(Compat(supports_long_cache_retention=False), self.subject, None)
            return isinstance(usual, bool | str) and type(self.value) is type(usual)
        return self.value is None

    @property
    def as_setting(self) -> str:
        """The subject and value as the config writes them."""
        return f'"{camel_case(self.subject)}": {json.dumps(self.value)}'


@value
class Correction:
    """A remedy that worked for one model at one endpoint."""

    url: str
    api: str
    model_id: str
    remedy: Remedy
    expires_at: float

    @staticmethod
    def of(model: Model, remedy: Remedy, now: float) -> "Correction":
        return Correction(shown(model.base_url), model.api, model.id, remedy, now + remedy.keep_s)

    def is_for(self, model: Model) -> bool:
        return (self.model_id, self.api, self.url) == (model.id, model.api, shown(model.base_url))

    def replaces(self, old: "Correction") -> bool:
        same_endpoint = (self.url, self.api, self.model_id) == (old.url, old.api, old.model_id)
        return same_endpoint and self.remedy.target == old.remedy.target


class CallFailed(AmaError):
    reason: str | None = None
    """Finer than `kind`, where the server's words tell: `bad_key`, `unknown_model` and so on."""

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
