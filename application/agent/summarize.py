"""Getting a usable summary as cheaply as the cache allows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ama.application.agent.build_request import Requests
from ama.application.agent.bus import EventBus
from ama.application.agent.transcript import Transcript
from ama.application.call_model import CallModel, CallWatcher
from ama.domain.conversation.context import Visible
from ama.domain.conversation.entries import SideUsage
from ama.domain.conversation.messages import (
    AssistantMessage,
    Message,
    SystemMessage,
    Text,
    UserMessage,
)
from ama.domain.conversation.repair import repair
from ama.domain.conversation.size import text_tokens
from ama.domain.conversation.summary import (
    STANDALONE_SYSTEM_PROMPT,
    SUMMARY_TOKENS,
    as_transcript,
    flaw_in,
    summary_instruction,
)
from ama.domain.models.failure import CallFailed
from ama.domain.models.request import ModelRequest
from ama.domain.models.thinking import budget_tokens, nearest_level
from ama.domain.settings import RetrySettings
from ama.domain.text import clip_middle

_SHRINK_ATTEMPTS = 4
_WINDOW_SHARE = 0.8


@dataclass(eq=False, repr=False)
class Summarize(CallWatcher):
    call_model: CallModel
    requests: Requests
    transcript: Transcript
    bus: EventBus
    retry: RetrySettings

    async def __call__(
        self, part: Sequence[Visible], focus: str | None, *, from_cache: bool
    ) -> AssistantMessage:
        """`from_cache`, for the start of the context, continues the last request if it can."""
        turn = self.requests.next()
        instruction = summary_instruction(focus)
        cached = self.requests.cache.readable_messages(turn) if from_cache else None
        if cached is not None:
            # What came later may not fit the window, so it goes along only if it is summarized.
            holds_part = _said(cached) >= _said(repair((s.message for s in part), turn.model))
            messages = cached if holds_part else turn.messages
            try:
                return await self._continuation(turn, messages, instruction)
            except CallFailed as failure:
                self.bus.warn(f"Summarizing again, without the cache: {failure.message}")
        return await self._standalone(turn, part, instruction)

    async def _continuation(
        self, turn: ModelRequest, messages: Sequence[Message], instruction: str
    ) -> AssistantMessage:
        # Tools, thinking and tool choice stay as they were: a change to any voids the cache.
        ask = UserMessage((Text(instruction),))
        return await self._ask(replace(turn, messages=(*messages, ask), retention="short"))

    async def _standalone(
        self, turn: ModelRequest, part: Sequence[Visible], instruction: str
    ) -> AssistantMessage:
        model = turn.model
        text = as_transcript(seen.message for seen in part)
        max_chars = len(text)
        if window := model.context_window:
            room = (window - min(SUMMARY_TOKENS, window // 4)) * _WINDOW_SHARE
            max_chars = min(max_chars, int(len(text) * room / max(1, text_tokens(text))))
        attempts_left = _SHRINK_ATTEMPTS
        while True:
            prompt = f"<conversation>\n{clip_middle(text, max_chars)}\n</conversation>\n\n"
            request = ModelRequest(
                model,
                (UserMessage((Text(prompt + instruction),)),),
                system=STANDALONE_SYSTEM_PROMPT,
                thinking=nearest_level(model, "off"),
                retention="none",
                remedies=turn.remedies,
                edit_payload=turn.edit_payload,
            )
            try:
                return await self._ask(request)
            except CallFailed as failure:
                attempts_left -= 1
                if failure.kind != "overflow" or not attempts_left:
                    raise
                max_chars //= 2

    async def _ask(self, request: ModelRequest) -> AssistantMessage:
        model = request.model
        answer_tokens = min(SUMMARY_TOKENS, (model.context_window or 4 * SUMMARY_TOKENS) // 4)
        max_tokens = min(model.max_tokens, answer_tokens + budget_tokens(model, request.thinking))
        request = replace(request, purpose="summary", max_tokens=max_tokens)
        reply = await self.call_model(request, self, self.retry)
        if flaw := flaw_in(reply):
            self.attempt_lost(reply)
            raise CallFailed("bad_reply", flaw)
        return reply

    def attempt_lost(self, reply: AssistantMessage) -> None:
        if reply.usage.is_billed:
            self.transcript.append(SideUsage("summary", reply.provider, reply.model, reply.usage))


def _said(messages: Sequence[Message]) -> int:
    return sum(not isinstance(message, SystemMessage) for message in messages)
