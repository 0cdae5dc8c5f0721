"""Watching the context: its images, how full it is, and a server that drops part of it."""

from ama.application.events import ContextPressure
from ama.application.loop.model_choice import ModelChoice
from ama.application.session.event_bus import EventBus
from ama.application.session.transcript import Transcript
from ama.domain.conversation.entries import ContextEdit
from ama.domain.conversation.messages import AssistantMessage, SystemMessage, text_of
from ama.domain.notice import Notice
from ama.domain.value import component

_THRESHOLDS = (90, 70)
_TRUNCATED_SHARE = 0.55
_TRUNCATED_TOKENS = 2000


@component
class ContextWatch:
    transcript: Transcript
    choice: ModelChoice
    bus: EventBus
    _announced: int = 0
    _warned_of_truncation: bool = False

    @property
    def percent(self) -> float | None:
        window = self.choice.model.context_window
        return round(100 * self.transcript.context.tokens / window, 1) if window else None

    @property
    def remaining_tokens(self) -> int | None:
        window = self.choice.model.context_window
        return max(0, window - self.transcript.context.tokens) if window else None

    @property
    def turns_left(self) -> int | None:
        remaining, growth = self.remaining_tokens, self.transcript.tally.growth_per_turn
        return int(remaining / growth) if remaining is not None and growth else None

    def fit_images(self) -> None:
        """Drop images past the model's limits. The edits are saved, so the prefix stays stable."""
        context, model = self.transcript.context, self.choice.model
        if not (context.has_images and model.accepts_images):
            return
        from ama.domain.images.limits import OMITTED_IMAGE, over_budget

        visible, edits = context.visible, []
        for position in over_budget([seen.message for seen in visible], model):
            entry, message = visible[position].entry, visible[position].message
            text = "" if isinstance(message, SystemMessage) else text_of(message.content)
            replacement = f"{text}\n{OMITTED_IMAGE}".strip()
            edits.append(ContextEdit(entry.id, replacement, "image_budget"))
        self.transcript.append_all(edits)

    def after_reply(self, reply: AssistantMessage, estimated_tokens: int) -> None:
        percent = self.percent or 0
        threshold = next((level for level in _THRESHOLDS if percent >= level), 0)
        if threshold > self._announced:
            remaining = self.remaining_tokens
            self.bus.emit(ContextPressure(percent, threshold, remaining, self.turns_left))
        self._announced = threshold
        self._check_truncation(reply, estimated_tokens)

    def _check_truncation(self, reply: AssistantMessage, sent_tokens: int) -> None:
        counted = reply.usage.prompt_tokens
        far_less = (
            0 < counted < min(_TRUNCATED_SHARE * sent_tokens, sent_tokens - _TRUNCATED_TOKENS)
        )
        if far_less and reply.api == "openai-completions" and not self._warned_of_truncation:
            self._warned_of_truncation = True
            self.bus.notify(Notice("prompt_truncated", {"counted": counted, "sent": sent_tokens}))
