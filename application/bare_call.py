"""One model call with no session around it."""

import os
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import field
from functools import partial

from ama.application.call_model import CallModel, CallWatcher
from ama.application.load_images import LoadImages
from ama.application.loop.requests import edited_payload
from ama.application.ports.models import ModelResolver
from ama.domain.conversation.messages import AssistantMessage, Message, ToolSpec, UserMessage
from ama.domain.conversation.repair import repair
from ama.domain.conversation.stream import BlockEvent, Delta, StreamEvent, StreamListener
from ama.domain.conversation.tally import Tally
from ama.domain.errors import UsageError
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Model, ThinkingLevel, nearest_level
from ama.domain.models.request import ModelRequest, PayloadEditor
from ama.domain.notice import Notice, Notify
from ama.domain.phrase import phrase
from ama.domain.settings import ServiceTier, Settings
from ama.domain.value import component, value

Emit = Callable[[BlockEvent], None]


class _Watcher(CallWatcher):
    def __init__(self, emit: Emit | None) -> None:
        self.tally = Tally()
        self._emit = emit
        self._delivered = False

    def attempt_started(self, request: ModelRequest) -> StreamListener | None:
        return partial(self._forward, self._emit) if self._emit else None

    def attempt_lost(self, reply: AssistantMessage) -> None:
        self.tally.add(reply)

    def wants_retry(self, failure: CallFailed) -> bool:
        """What the caller has read cannot be taken back."""
        return not self._delivered

    def _forward(self, emit: Emit, event: StreamEvent) -> None:
        if type(event) is Delta or isinstance(event, BlockEvent):
            self._delivered = True
            emit(event)


@value
class BareRequest:
    model: Model
    messages: Sequence[Message]
    system: str = ""
    images: Sequence[str | os.PathLike[str] | bytes] = ()
    """They join the last message if that is the user's."""
    tools: tuple[ToolSpec, ...] = ()
    thinking: ThinkingLevel | None = None
    service_tier: ServiceTier | None = None
    max_tokens: int | None = None
    cache_key: str | None = None
    payload_editors: list[PayloadEditor] = field(default_factory=list)


@component
class BareCall:
    resolve: ModelResolver
    default_model: Callable[[], Awaitable[Model]]
    call_model: CallModel
    load_images: LoadImages
    settings: Settings
    notify: Notify

    async def model(self, reference: str | None) -> Model:
        return self.resolve(reference) if reference else await self.default_model()

    async def __call__(
        self, asked: BareRequest, emit: Emit | None
    ) -> tuple[AssistantMessage, Counter[str]]:
        """Returns the reply, and the tokens and cost of every attempt at it."""
        watcher = _Watcher(emit)
        reply = await self.call_model(await self._request(asked), watcher, self.settings.retry)
        watcher.tally.add(reply)
        return reply, watcher.tally.own

    async def _request(self, asked: BareRequest) -> ModelRequest:
        model, messages, editors = asked.model, list(asked.messages), asked.payload_editors
        if images := await self.load_images(asked.images, model):
            last = messages.pop() if messages and messages[-1].role == "user" else None
            words = last.content if isinstance(last, UserMessage) else ()
            messages.append(UserMessage(words + images))
        if not (history := repair(messages, model)):
            raise UsageError(phrase("The prompt is empty. Give some text, or a list of messages."))
        wants_flex = (asked.service_tier or self.settings.request.service_tier) == "flex"
        if wants_flex and not model.compat.supports_flex_tier:
            self.notify(Notice("flex_not_offered", {"model": str(model.ref)}))
        return ModelRequest(
            model=model,
            messages=history,
            system=asked.system,
            tools=asked.tools,
            thinking=nearest_level(model, asked.thinking or self.settings.thinking_level),
            max_tokens=asked.max_tokens,
            retention=self.settings.cache.fixed_retention,
            cache_key=asked.cache_key,
            wants_flex=wants_flex,
            edit_payload=partial(edited_payload, editors, self.notify) if editors else None,
        )
