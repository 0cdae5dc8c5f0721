"""Getting a usable summary as cheaply as the cache allows."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from ama.application.call_model import CallModel, CallWatcher
from ama.application.loop.requests import Requests
from ama.application.session.event_bus import EventBus
from ama.application.session.transcript import Transcript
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
from ama.domain.conversation.size import clip_to_tokens, message_tokens, text_tokens
from ama.domain.conversation.summary import (
    STANDALONE_SYSTEM_PROMPT,
    as_transcript,
    flaw_in,
    longest_summary_tokens,
    summary_instruction,
    summary_tokens,
)
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import nearest_level
from ama.domain.models.request import ModelRequest
from ama.domain.notice import Notice
from ama.domain.settings import RetrySettings
from ama.domain.value import component

_SHRINK_ATTEMPTS = 4
_WINDOW_SHARE = 0.8
_THINKING_TOKENS = 16_384
"""Room for thinking first, which some models do whatever level is asked for."""


@component
class Summarize(CallWatcher):
    call_model: CallModel
    requests: Requests
    transcript: Transcript
    bus: EventBus
    retry: RetrySettings

    async def __call__(
        self, part: Sequence[Visible], focus: str | None, *, from_cache: bool
    ) -> AssistantMessage:
        """The reply that holds the summary. Raises CallFailed.

        With `from_cache`, `part` is the start of the context, and the last request is continued.
        """
        turn = self.requests.next()
        instruction = summary_instruction(turn.model, focus)
        cached = self.requests.cache.view.cached_messages(turn) if from_cache else None
        if cached is not None:
            # What came later may not fit the window, so it goes along only if it is summarized.
            needed = _count_sent(repair((s.message for s in part), turn.model))
            ends = range(len(turn.messages))
            end = bisect_left(ends, needed, key=lambda at: _count_sent(turn.messages[:at]))
            request = _continuation(turn, (*cached, *turn.messages[len(cached) : end]), instruction)
            try:
                if _output_limit(request) >= summary_tokens(turn.model) // 2:
                    return await self._ask(request)
            except CallFailed as failure:
                self.bus.notify(Notice("summary_retried", {"error": failure.message}))
        return await self._standalone(turn, part, instruction)

    async def _standalone(
        self, turn: ModelRequest, part: Sequence[Visible], instruction: str
    ) -> AssistantMessage:
        model = turn.model
        text = as_transcript(seen.message for seen in part)
        max_tokens = text_tokens(text)
        if window := model.context_window:
            room = min(window - min(_THINKING_TOKENS, window // 3), model.input_limit or window)
            max_tokens = min(max_tokens, int(room * _WINDOW_SHARE))
        attempts_left = _SHRINK_ATTEMPTS
        while True:
            prompt = f"<conversation>\n{clip_to_tokens(text, max_tokens)}\n</conversation>\n\n"
            request = ModelRequest(
                model,
                (UserMessage((Text(prompt + instruction),)),),
                system=STANDALONE_SYSTEM_PROMPT,
                thinking=nearest_level(model, "off"),
                retention="none",
                wants_flex=turn.wants_flex,
                remedies=turn.remedies,
                edit_payload=turn.edit_payload,
            )
            try:
                return await self._ask(request)
            except CallFailed as failure:
                attempts_left -= 1
                if failure.kind != "overflow" or not attempts_left:
                    raise
                max_tokens //= 2

    async def _ask(self, request: ModelRequest) -> AssistantMessage:
        request = replace(request, purpose="summary", max_tokens=_output_limit(request))
        reply = await self.call_model(request, self, self.retry)
        if flaw := flaw_in(reply, request.model):
            self.attempt_lost(reply)
            raise CallFailed("bad_reply", flaw)
        text = clip_to_tokens(reply.text, longest_summary_tokens(request.model))
        return replace(reply, content=(Text(text),))

    def attempt_lost(self, reply: AssistantMessage) -> None:
        if reply.usage.is_billed:
            self.transcript.append(SideUsage("summary", reply.provider, reply.model, reply.usage))


def _continuation(
    turn: ModelRequest, messages: Sequence[Message], instruction: str
) -> ModelRequest:
    # Tools and thinking stay as they were: a change to either voids the cache.
    left_out = sum(map(message_tokens, turn.messages[len(messages) :]))
    size = (turn.prompt_tokens or 0) - left_out + text_tokens(instruction)
    ask = UserMessage((Text(instruction),))
    return replace(turn, messages=(*messages, ask), prompt_tokens=size, retention="short")


def _output_limit(request: ModelRequest) -> int:
    most = request.within_window().max_tokens or request.model.max_tokens
    return min(most, longest_summary_tokens(request.model) + _THINKING_TOKENS)


def _count_sent(messages: Sequence[Message]) -> int:
    return sum(not isinstance(message, SystemMessage) for message in messages)
