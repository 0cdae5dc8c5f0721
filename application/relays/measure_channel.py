"""Running the checks of `ama models channel-probe` on one channel."""

from collections.abc import Awaitable, Iterable
from dataclasses import replace

from ama.application.call_model import CallModel, CallWatcher
from ama.application.ports.system import Clock
from ama.application.relays.check_model import ProbeCache
from ama.domain.conversation.messages import AssistantMessage, Message, Text, UserMessage
from ama.domain.conversation.repair import repair
from ama.domain.errors import ModelError
from ama.domain.models.failure import CallFailed, Remedy
from ama.domain.models.model import Model, ThinkingLevel, nearest_level
from ama.domain.models.request import ModelRequest
from ama.domain.notice import Notice
from ama.domain.phrase import phrase
from ama.domain.relays import channel_checks as checks
from ama.domain.relays.channel_checks import Item, Measurement
from ama.domain.relays.probing import minimal_request, price_of
from ama.domain.value import value

_ROUND_TRIP = 2


@value
class MeasureChannel:
    """Checks that a channel answers, calls tools, thinks and caches."""

    call_model: CallModel
    clock: Clock

    async def estimate(self, models: Iterable[Model]) -> tuple[int, float | None]:
        """The most requests that measuring these takes, and their likely cost in dollars."""
        keyed = [model for model in models if await self._has_key(model)]
        usd = price_of((model, usage) for model in keyed for usage in checks.likely_usage(model))
        return len(keyed) * checks.MAX_REQUESTS, usd

    async def _has_key(self, model: Model) -> bool:
        try:
            await self.call_model.credentials.for_model(model)
        except ModelError as error:
            if error.code != "key_missing":
                raise
            return False
        return True

    async def __call__(self, model: Model, gap_s: float) -> Measurement:
        run = _Run(self.call_model, model)
        items = await self._items(run, gap_s) if await self._has_key(model) else {}
        name = f"{model.provider}/{model.id}"
        return Measurement(name, model.channel, model.api, model.host, run.requests, items)

    async def _items(self, run: "_Run", gap_s: float) -> dict[str, Item]:
        items = dict.fromkeys(checks.ITEMS, Item("skipped"))
        items["check"] = await _or_failure(run.check())
        if items["check"].mark == "pass":
            items["tools"] = await _or_failure(run.tools())
            items["thinking"] = await _or_failure(run.thinking())
            items["cache"] = await _or_failure(run.cache(ProbeCache(run.send, self.clock), gap_s))
            items["ids"] = checks.judge_ids(run.model, run.replies)
        return items


async def _or_failure(step: Awaitable[Item]) -> Item:
    try:
        return await step
    except CallFailed as failure:
        return Item("fail", Notice("request_failed", {"error": failure.message}))


class _Run(CallWatcher):
    """One model's conversation, and the count of its requests."""

    def __init__(self, call_model: CallModel, model: Model) -> None:
        self.model = model
        self.requests = 0
        self.replies: list[AssistantMessage] = []
        self._call_model = call_model
        self._minimal = minimal_request(model, checks.reply_tokens(model))
        self._history: list[Message] = []

    def remedy_adopted(self, remedy: Remedy) -> None:
        self._count_request()

    async def send(self, request: ModelRequest) -> AssistantMessage:
        self._count_request()
        return await self._call_model(request, self)

    async def check(self) -> Item:
        return checks.judge_check(await self.send(self._minimal))

    async def tools(self) -> Item:
        # The one spare request is for a model that reads the two files one after the other.
        spare = checks.MAX_REQUESTS - self.requests - 2 * _ROUND_TRIP - checks.CACHE_REQUESTS
        turns = _ROUND_TRIP + max(0, spare)
        return checks.judge_tools(await self._converse(checks.TOOLS_PROMPT, "off", turns))

    async def thinking(self) -> Item:
        replies = await self._converse(checks.THINKING_PROMPT, "medium", _ROUND_TRIP)
        return checks.judge_thinking(self.model, replies)

    async def cache(self, probe_cache: ProbeCache, gap_s: float) -> Item:
        tokens = checks.cache_prefix_tokens(self.model)
        return checks.judge_cache(await probe_cache(self.model, tokens, gap_s))

    async def _converse(
        self, prompt: str, thinking: ThinkingLevel, max_turns: int
    ) -> list[AssistantMessage]:
        self._history.append(UserMessage((Text(prompt),)))
        request = replace(
            self._minimal,
            system=checks.SYSTEM,
            tools=(checks.READ,),
            thinking=nearest_level(self.model, thinking),
        )
        start = len(self.replies)
        for _ in range(max_turns):
            reply = await self.send(replace(request, messages=repair(self._history, self.model)))
            self.replies.append(reply)
            self._history += [reply, *map(checks.result_of, reply.tool_calls)]
            if not reply.tool_calls:
                break
        return self.replies[start:]

    def _count_request(self) -> None:
        if self.requests >= checks.MAX_REQUESTS:
            spent = phrase(
                "Resending refused requests used up all {limit}.", limit=checks.MAX_REQUESTS
            )
            raise CallFailed("bad_request", spent)
        self.requests += 1
