"""The one road for every model call: credentials, remedies, retries, masking and cost."""

import asyncio
from dataclasses import field, replace
from functools import partial

from ama.application.budget import Budget
from ama.application.ports.keys import Credentials
from ama.application.ports.models import Corrections, ModelGateway, Retrier
from ama.application.ports.system import Clock, now_ms
from ama.domain.conversation.draft import ReplyDraft
from ama.domain.conversation.messages import AssistantMessage
from ama.domain.conversation.stream import StreamListener, masked_block, masking
from ama.domain.models.billing import most_it_may_cost, priced, unreported_tokens, with_lifetime
from ama.domain.models.failure import CallFailed, Correction, Remedy
from ama.domain.models.model import Model, ModelRef
from ama.domain.models.request import ModelRequest, corrected_model
from ama.domain.secrets import Secrets
from ama.domain.settings import Limits, RetrySettings
from ama.domain.usage import Usage
from ama.domain.value import component

NO_RETRY = RetrySettings(enabled=False)
_MAX_REMEDIES = 6


class CallWatcher:
    """Follows one call through its attempts. Override what you need."""

    def attempt_started(self, request: ModelRequest) -> StreamListener | None:
        return None

    def attempt_lost(self, reply: AssistantMessage) -> None:
        """It failed or was cancelled. Record its usage if that `is_billed`."""

    def remedy_adopted(self, remedy: Remedy) -> None: ...

    def wants_retry(self, failure: CallFailed) -> bool:
        return True

    def retry_planned(self, failures: int, failure: CallFailed, delay_s: float) -> None: ...

    async def wait_to_retry(self, clock: Clock, delay_s: float) -> None:
        await clock.sleep(delay_s)


@component
class CallModel:
    """Sends a request until it is answered, and prices and charges every attempt."""

    gateway: ModelGateway
    credentials: Credentials
    retrier: Retrier
    clock: Clock
    secrets: Secrets
    corrections: Corrections
    _budget: Budget = field(default_factory=lambda: Budget(Limits()))
    _last_usage: dict[ModelRef, Usage] = field(default_factory=dict)
    """What each endpoint last reported; empty for one that replies without usage."""

    def charging(self, budget: Budget) -> "CallModel":
        """A CallModel that spends from this budget, and shares all that is known of endpoints."""
        return replace(self, _budget=budget)

    def as_served(self, model: Model) -> Model:
        """The model with the limits and levels that its server is known to have."""
        return corrected_model(model, self._learnt(model))

    async def __call__(
        self,
        request: ModelRequest,
        watcher: CallWatcher | None = None,
        retry: RetrySettings = NO_RETRY,
    ) -> AssistantMessage:
        """A complete, priced reply. Raises CallFailed or CostLimitReached."""
        watch = watcher or CallWatcher()
        adopted: list[Remedy] = []

        async def attempt() -> AssistantMessage:
            async with self._budget.reserve(
                lambda: most_it_may_cost(request, self._last_usage.get(request.model.ref))
            ):
                return await self._attempt(request, watch, adopted)

        def before_sleep(failures: int, failure: CallFailed, delay_s: float) -> None:
            self._budget.require_money_left()
            watch.retry_planned(failures, failure, delay_s)

        return await self.retrier(
            attempt,
            retry,
            wants_retry=watch.wants_retry,
            before_sleep=before_sleep,
            sleep=partial(watch.wait_to_retry, self.clock),
        )

    async def _attempt(
        self, request: ModelRequest, watcher: CallWatcher, adopted: list[Remedy]
    ) -> AssistantMessage:
        """A renewed login or a remedy resends within one attempt: neither is worth showing."""
        model = request.model
        renewed = in_flight = False
        listener = watcher.attempt_started(request)
        draft, sent_at = ReplyDraft(), now_ms(self.clock)
        try:
            credential = await self.credentials.for_model(model)
            while True:
                sent = self._corrected(request, adopted)
                # Only now are the keys known that must be masked.
                draft, sent_at = ReplyDraft(masking(listener, self.secrets)), now_ms(self.clock)
                try:
                    in_flight = True
                    await self.gateway.send(sent, credential, draft)
                    self._remember(model, adopted)
                    return self._settle(draft, sent, sent_at, billed=True)
                except CallFailed as failure:
                    in_flight = False
                    remedy = failure.remedy
                    if remedy and not draft.progress and _is_untried(remedy, sent, adopted):
                        adopted.append(remedy)
                        watcher.remedy_adopted(remedy)
                    elif failure.status == 401 and not renewed:
                        renewed = True
                        if (fresh := await self.credentials.renew(model, credential)) is None:
                            raise
                        credential = fresh
                    else:
                        raise
        except CallFailed as failure:
            self.secrets.mask_error(failure)
            wait_s = failure.retry_after_s
            lost = replace(
                self._settle(draft, request, sent_at, billed=failure.may_be_billed),
                stop_reason="error",
                error_message=str(failure),
                retry_after_ms=None if wait_s is None else round(wait_s * 1000),
            )
            watcher.attempt_lost(lost)
            raise
        except asyncio.CancelledError:
            cut = self._settle(draft, request, sent_at, billed=in_flight)
            watcher.attempt_lost(replace(cut, stop_reason="aborted"))
            raise

    def _learnt(self, model: Model) -> list[Remedy]:
        return [each.remedy for each in self.corrections.current() if each.is_for(model)]

    def _corrected(self, request: ModelRequest, adopted: list[Remedy]) -> ModelRequest:
        outdated = {remedy.target for remedy in adopted if remedy.is_lasting}
        learnt = (each for each in self._learnt(request.model) if each.target not in outdated)
        return request.corrected({*learnt, *adopted})

    def _remember(self, model: Model, worked: list[Remedy]) -> None:
        for remedy in worked:
            if remedy.is_lasting:
                self.corrections.add(Correction.of(model, remedy, self.clock.now()))

    def _settle(
        self, draft: ReplyDraft, request: ModelRequest, sent_at: int, *, billed: bool
    ) -> AssistantMessage:
        """Price the attempt and charge it. One that brought content was billed in any case."""
        reply, model = draft.message(request, sent_at), request.model
        usage, last = reply.usage, self._last_usage.get(model.ref)
        if billed or draft.progress:
            usage = replace(usage, estimated=unreported_tokens(request, draft, last))
        usage = priced(with_lifetime(usage, request), model, last, sent_at)
        self._budget.spent_usd += usage.usd or 0.0
        if usage.prompt_tokens:
            self._last_usage[model.ref] = usage
        elif not reply.failed:
            self._last_usage.setdefault(model.ref, Usage())
        content = tuple(masked_block(block, self.secrets) for block in reply.content)
        return replace(reply, usage=usage, content=content)


def _is_untried(remedy: Remedy, sent: ModelRequest, adopted: list[Remedy]) -> bool:
    """A call changes each thing once, or twice where only one of the changes would last."""
    tried = [each.is_lasting for each in adopted if each.target == remedy.target]
    is_new = remedy not in sent.remedies and remedy.is_lasting not in tried
    return is_new and len(adopted) < _MAX_REMEDIES
