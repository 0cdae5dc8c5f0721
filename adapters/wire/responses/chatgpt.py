"""The ChatGPT backends' variant of Responses, and what they say of a plan's quota."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from ama.adapters.wire.encoder import Encoded
from ama.adapters.wire.failures import Refusal
from ama.adapters.wire.history import PieceCache
from ama.adapters.wire.payload import Json, as_amount, as_object, as_text
from ama.adapters.wire.responses import encoder as responses
from ama.adapters.wire.responses.decoder import ResponsesDecoder
from ama.domain.conversation.draft import ReplyDraft
from ama.domain.login.errors import SIGN_IN_AGAIN
from ama.domain.models.failure import FailureKind
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.phrase import joined, phrase
from ama.domain.units import duration
from ama.domain.usage import Quota, QuotaWindow
from ama.domain.value import value

USAGE_PAGE = "https://chatgpt.com/settings/usage"
_WINDOWS = ("primary", "secondary")


def encode(request: ModelRequest, memo: PieceCache) -> Encoded:
    model = request.model
    sampling = {**model.sampling_params, "store": False, "stream": True}
    encoded = responses.encode(request, memo, sampling)
    if model.channel == "codex" and request.cache_key:
        encoded.headers["session-id"] = quote(request.cache_key, errors="replace")
    return encoded


@value
class _Meaning:
    evidence: str
    status: int
    """The HTTP status. An error inside a stream has none, and is given this one."""
    kind: FailureKind
    code: str
    advice: str


_EXPIRED = _Meaning("_invalid_user", 401, "auth", "auth_expired", SIGN_IN_AGAIN)
_MEANINGS = (
    _EXPIRED,
    _Meaning(
        "chatpass_v2_",
        403,
        "auth",
        "auth_expired",
        phrase("The grant is faulty. {sign_in_again}", sign_in_again=SIGN_IN_AGAIN),
    ),
    _Meaning(
        "_user_not_eligible",
        403,
        "auth",
        "not_eligible",
        phrase(
            "This account's plan cannot be used from other apps, and a new login will not change "
            "that. Use another account or provider."
        ),
    ),
    _Meaning(
        "_route_not_supported",
        403,
        "bad_request",
        "bad_request",
        phrase("A plan does not cover this kind of request. Use another provider."),
    ),
    _Meaning(
        "_unsupported_capability",
        400,
        "bad_request",
        "bad_request",
        phrase("A plan does not cover that. `ama models discover chatgpt` lists its models."),
    ),
    _Meaning(
        '^{"message":"a web page',
        403,
        "server",
        "server",
        phrase(
            "A firewall turned the request away, and the login is fine. Try again, or change "
            "networks."
        ),
    ),
)


def reword(refusal: Refusal, request: ModelRequest) -> None:
    """Give the refusal the kind and advice that fit a subscription."""
    if refusal.kind == "out_of_credit":
        wait_s = refusal.retry_after_s
        resets = phrase("The quota resets in {wait}.", wait=duration(wait_s)) if wait_s else ""
        refusal.code = "quota_exceeded"
        refusal.advise(
            joined((resets, phrase("See {url}, or set `fallbackModel`.", url=USAGE_PAGE)))
        )
    elif meaning := _meaning(refusal):
        refusal.status, refusal.kind, refusal.code = meaning.status, meaning.kind, meaning.code
        refusal.advise(meaning.advice)
        refusal.retryable = meaning.kind == "server"
    elif refusal.kind == "auth":
        refusal.advise(phrase("`ama auth status` shows which account is signed in."))
    elif refusal.kind == "bad_request" and request.model.id.lower() in refusal.evidence:
        refusal.advise(phrase("`ama models discover chatgpt` lists this plan's models."))


def _meaning(refusal: Refusal) -> _Meaning | None:
    if refusal.status == _EXPIRED.status:
        return _EXPIRED
    # A code inside a stream comes with no status, which counts as 500.
    candidates = (each for each in _MEANINGS if refusal.status in (each.status, 400, 500))
    return next((each for each in candidates if re.search(each.evidence, refusal.evidence)), None)


_ALL_PERCENT = 100


class ChatGptDecoder(ResponsesDecoder):
    def __init__(self, reply: ReplyDraft, model: Model) -> None:
        super().__init__(reply, model)
        self._quota = Quota(model.provider)

    def on_headers(self, status: int, headers: Mapping[str, str]) -> None:
        self._quota = quota_in_headers(self.model.provider, headers)
        if status < 300:
            self._report()

    def event(self, payload: Any) -> None:
        if payload.get("type") == "codex.rate_limits":
            self._quota = quota_in_event(self.model.provider, payload)
            self._report()
        else:
            super().event(payload)

    def on_refusal(self, refusal: Refusal, request: ModelRequest, now: float) -> None:

        if refusal.kind == "out_of_credit":
            self._note_spent(refusal, now)
        reword(refusal, request)

    def _note_spent(self, refusal: Refusal, now: float) -> None:
        quota = self._quota
        windows = filter(None, (quota.primary, quota.secondary))
        spent = [window for window in windows if window.used_percent >= _ALL_PERCENT]
        last_reset_ms = max((window.resets_at or 0 for window in spent), default=0)
        if resets_at := as_amount(refusal.error.get("resets_at")) or last_reset_ms / 1000:
            refusal.retry_after_s = max(0.0, resets_at - now)
        elif refusal.retry_after_s is not None:
            resets_at = now + refusal.retry_after_s
        if not spent:
            quota = replace(
                quota, primary=QuotaWindow(_ALL_PERCENT, round(resets_at * 1000) or None)
            )
        plan = as_text(refusal.error.get("plan_type")) or quota.plan_type
        self._quota = replace(quota, plan_type=plan)
        self._report()

    def _report(self) -> None:
        if self.reply.listener and (self._quota.primary or self._quota.secondary):
            self.reply.listener(self._quota)


def quota_in_headers(provider: str, headers: Mapping[str, str]) -> Quota:
    fields = ("used-percent", "reset-at", "window-minutes")
    windows = (
        _window(*(headers.get(f"x-codex-{name}-{field}") for field in fields)) for name in _WINDOWS
    )
    return Quota(provider, None, *windows)


def quota_in_event(provider: str, event: Json) -> Quota:
    rows = (as_object(as_object(event.get("rate_limits")).get(name)) for name in _WINDOWS)
    windows = (
        _window(row.get("used_percent"), row.get("reset_at"), row.get("window_minutes"))
        for row in rows
    )
    return Quota(provider, as_text(event.get("plan_type")) or None, *windows)


def quota_in_usage(provider: str, usage: Json) -> Quota:
    def window(name: str) -> QuotaWindow | None:
        row = as_object(as_object(usage.get("rate_limit")).get(f"{name}_window"))
        minutes = (as_amount(row.get("limit_window_seconds")) or 0) / 60
        return _window(row.get("used_percent"), row.get("reset_at"), minutes)

    return Quota(provider, as_text(usage.get("plan_type")) or None, *map(window, _WINDOWS))


def _window(used_percent: object, reset_at_s: object, minutes: object) -> QuotaWindow | None:
    used = as_amount(used_percent)
    if used is None:
        return None
    resets_at = round((as_amount(reset_at_s) or 0) * 1000)
    return QuotaWindow(used, resets_at or None, round(as_amount(minutes) or 0) or None)
