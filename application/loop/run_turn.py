"""Getting one reply: make room, send, and recover by retry, compaction or another model."""

import asyncio

from ama.application.cache.compactor import Compactor
from ama.application.cache.keeper import CacheKeeper
from ama.application.call_model import CallModel
from ama.application.events import QuotaUpdate, TurnEnd
from ama.application.loop.context_watch import ContextWatch
from ama.application.loop.model_choice import ModelChoice, should_fail_over
from ama.application.loop.requests import Requests
from ama.application.loop.turn_watcher import TurnWatcher
from ama.application.session.event_bus import EventBus
from ama.application.session.transcript import Transcript
from ama.domain.conversation.messages import AssistantMessage
from ama.domain.errors import AmaError
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Model, ModelRef
from ama.domain.models.request import usual_output_limit
from ama.domain.phrase import joined, phrase
from ama.domain.settings import RetrySettings
from ama.domain.value import component

_MAX_SHRINKS = 12
"""Each about halves the conversation, so this is enough for any window."""


@component
class RunTurn:
    call_model: CallModel
    transcript: Transcript
    requests: Requests
    choice: ModelChoice
    cache: CacheKeeper
    compactor: Compactor
    context_watch: ContextWatch
    bus: EventBus
    retry: RetrySettings
    quota: QuotaUpdate | None = None
    _watcher: TurnWatcher | None = None

    @property
    def is_retrying(self) -> bool:
        return self._watcher is not None and self._watcher.backoff is not None

    def abort_retry(self) -> bool:
        backoff = self._watcher and self._watcher.backoff
        return bool(backoff and backoff.cancel())

    async def __call__(self) -> AssistantMessage:
        """Get and save one reply. Raises CallFailed once nothing is left to try."""
        tried: set[ModelRef] = set()
        shrinks, before_shrinking = 0, None
        await self._make_room()
        while True:
            self.context_watch.fit_images()
            watcher = self._watch()
            model = watcher.request.model
            tried.add(model.ref)
            try:
                reply = await self._send(watcher)
            except CallFailed as failure:
                if self.choice.model.ref != model.ref:  # The user has moved on meanwhile.
                    watcher.hide_attempt("retry")
                    await self._make_room()
                elif failure.kind == "overflow":
                    watcher.hide_attempt("overflow")
                    shrinks += 1
                    before_shrinking = before_shrinking or self.transcript.tree.leaf_id
                    if not await self._shrink(shrinks):
                        raise self._give_up(failure, before_shrinking) from None
                elif should_fail_over(failure) and await self.choice.fall_back(failure, tried):
                    watcher.hide_attempt("retry")
                    await self._make_room()
                else:
                    raise
            else:
                if shrinks or not _ran_out_of_window(reply, model):
                    return reply
                shrinks += 1
                if not await self.compactor.recover(first=True, refused=False):
                    return reply
                watcher.hide_attempt("overflow")
                self.bus.emit(TurnEnd(reply))
            watcher.start_over()

    async def _make_room(self) -> None:
        # The server's own window and levels count for compaction, and for what a face shows.
        self.choice.model = self.call_model.as_served(self.choice.model)
        await self.compactor.make_room()

    async def _shrink(self, attempt: int) -> bool:
        return attempt <= _MAX_SHRINKS and await self.compactor.recover(
            first=attempt == 1, refused=True
        )

    def _give_up(self, overflow: CallFailed, before_shrinking: str | None) -> CallFailed:
        """Take back the cuts that did not help, and return the error to raise."""
        if self.transcript.tree.leaf_id != before_shrinking:
            self.transcript.move_to(before_shrinking)
        advice = (
            phrase(
                "Compacting cannot help here, so the history stays: the instructions and the "
                "latest prompt leave no room. Shorten the prompt or AGENTS.md, or choose a larger "
                "model."
            )
            if self.compactor.enabled
            else phrase("Automatic compaction is off.")
        )
        message = joined((overflow.message, advice))
        return CallFailed("overflow", message, code=overflow.code, status=overflow.status)

    def _watch(self) -> TurnWatcher:
        self._watcher = TurnWatcher(
            self.requests.next(),
            self.retry.max_retries,
            self.transcript,
            self.requests,
            self.choice,
            self.cache,
            self.bus,
            self._note_quota,
            self.compactor.prunable_tokens,
        )
        return self._watcher

    async def _send(self, watcher: TurnWatcher) -> AssistantMessage:
        request = watcher.request
        self.transcript.log.save()
        self.cache.before_request()
        estimate = self.transcript.context.estimated_tokens
        try:
            reply = watcher.save(await self.call_model(request, watcher, self.retry))
        except (AmaError, asyncio.CancelledError) as error:
            watcher.end_retries(str(error) or "aborted")
            raise
        watcher.end_retries(None)
        self.context_watch.after_reply(reply, estimate)
        return reply

    def _note_quota(self, quota: QuotaUpdate) -> None:
        self.quota = quota
        self.bus.emit(quota)


def _ran_out_of_window(reply: AssistantMessage, model: Model) -> bool:
    """Whether the window cut the reply short, rather than the model's own output limit."""
    usage, window = reply.usage, model.context_window
    crowded = window is None or usage.total_tokens > window // 2
    cut_early = reply.stop_reason == "length" and usage.output < usual_output_limit(model)
    return cut_early and crowded and not reply.tool_calls
