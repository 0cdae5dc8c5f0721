"""Reads a ChatGPT backend's reply, and what it says of the plan's quota."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ama.adapters.wire.chatgpt.quota import quota_in_event, quota_in_headers
from ama.adapters.wire.failures import Refusal
from ama.adapters.wire.payload import as_amount, as_text
from ama.adapters.wire.responses.decoder import ResponsesDecoder
from ama.domain.conversation.draft import ReplyDraft
from ama.domain.models.model import Model
from ama.domain.models.quota import Quota, QuotaWindow
from ama.domain.models.request import ModelRequest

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

    def on_refusal(self, refusal: Refusal, request: ModelRequest, sent: bytes, now: float) -> None:
        from ama.adapters.wire.chatgpt.refusals import reword

        if refusal.kind == "out_of_credit":
            self._note_spent(refusal, now)
        reword(refusal, request, sent)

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
