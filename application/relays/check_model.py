"""Checking one model: whether it answers, and whether it reports its cache."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from ama.application.call_model import CallModel
from ama.application.ports.config_editor import ConfigEditor
from ama.application.ports.system import Clock
from ama.domain.conversation.messages import AssistantMessage
from ama.domain.models.facts import NO_FACTS, ModelFacts
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.relays.probing import CacheTrial, cache_request, minimal_request
from ama.domain.value import value


@value
class Checked:
    """A model's reply to a minimal request, and how long it took."""

    reply: AssistantMessage
    seconds: float


@value
class CheckModel:
    """Sends a model one minimal request, without retries. Raises CallFailed."""

    call_model: CallModel
    clock: Clock

    async def __call__(self, model: Model) -> Checked:
        sent_at = self.clock.now()
        reply = await self.call_model(minimal_request(model))
        return Checked(reply, self.clock.now() - sent_at)


@value
class ProbeCache:
    """Sends one prefix twice, to see whether the endpoint reports cache use."""

    call_model: Callable[[ModelRequest], Awaitable[AssistantMessage]]
    clock: Clock

    async def __call__(self, model: Model, tokens: int, gap_s: float) -> CacheTrial:
        request = cache_request(model, tokens)
        first = await self.call_model(request)
        await self.clock.sleep(gap_s)
        second = await self.call_model(request)
        return CacheTrial(model, first.usage, second.usage)


@value
class SaveCacheFacts:
    """Saves a cache probe's result in the config, for the model and channel that it probed."""

    editor: ConfigEditor
    initialize: Callable[[], None]

    def __call__(self, trial: CacheTrial, ttl_s: float | None) -> ModelFacts:
        """What was saved: a clear verdict, and the lifetime of a cache that may be there."""
        facts = NO_FACTS
        if trial.verdict != "inconclusive":
            facts = replace(facts, compat={"cache_reporting": trial.verdict})
        if ttl_s is not None and trial.verdict != "silent":
            facts = replace(
                facts, prompt_cache={"short": int(ttl_s) if ttl_s == int(ttl_s) else ttl_s}
            )
        if facts != NO_FACTS:
            self.initialize()
            self.editor.set_cache_facts(trial.model.ref, facts)
        return facts
