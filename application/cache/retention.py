"""`cache.retention: "auto"`: short, until the user's pauses show that long pays."""

from ama.application.ports.sessions import RetentionStore
from ama.application.ports.system import Clock
from ama.domain.cache.endpoint import endpoint_key
from ama.domain.cache.ledger import LastRequest, Ledger
from ama.domain.cache.record import ASSUMED_TTL_S, CacheRecord, Retention
from ama.domain.cache.retention import HALF_LIFE_TOKENS, RetentionHistory
from ama.domain.models.model import Model
from ama.domain.models.request import ModelRequest
from ama.domain.notice import Notice, Notify
from ama.domain.usage import Usage
from ama.domain.value import component


@component
class AutoRetention:
    """Chooses a retention from the user's history, and checks that a long one is honoured.

    What a stretch of work writes is counted when the user next speaks, together with the pause.
    Counted sooner, it would end long retention just before the pause that pays for it.
    """

    ledger: Ledger
    store: RetentionStore | None
    """None for a session that leaves nothing on disk."""
    clock: Clock
    notify: Notify
    _history: RetentionHistory | None = None
    _written_tokens: int = 0

    def choose(self, model: Model, prompt_tokens: int, *, after_pause: bool) -> Retention:
        endpoint, now = self.ledger.endpoints.of(model), self.clock.now()
        prices = model.cache_prices
        if model.subscription or prices is None or not endpoint.keeps_long:
            return "short"
        history = self._history = self._history or self._load()
        if endpoint_key(model) in history.failed_at:
            endpoint.long_chances = 0
        if endpoint.state == "silent" or not endpoint.long_chances:
            return "short"
        if after_pause and (last := self.ledger.last):
            paused = self._paused_tokens(model, last, prompt_tokens, now)
            history = history.after_work(self._written_tokens, paused, now)
        return "long" if history.favours_long(prices.at(prompt_tokens)) else "short"

    def learn(
        self,
        request: ModelRequest,
        record: CacheRecord,
        usage: Usage,
        earlier: LastRequest | None,
        sent_at: float,
    ) -> None:
        """Take in a reply. `earlier` is the request before its own."""
        model = request.model
        if record.long_ttl_s is None:
            return
        size, paused = usage.prompt_tokens, 0
        if earlier and record.after_pause:
            paused = self._paused_tokens(model, earlier, size, sent_at)
        if (earlier and record.after_pause) or self._written_tokens > HALF_LIFE_TOKENS:
            self._save(self._load().after_work(self._written_tokens, paused, sent_at))
            self._written_tokens = 0
        self._written_tokens += size - max(paused, usage.cache_read)
        if request.retention == "long" and record.retention != "long":
            self._give_up(model, Notice("long_retention_not_taken", {"model": str(model.ref)}))
        elif earlier and self._was_put_to_test(model, earlier, record, sent_at):
            self._judge(model, record, usage)

    def _give_up(self, model: Model, why: Notice) -> None:
        """Use short retention on this endpoint, in later sessions too."""
        self.ledger.endpoints.of(model).long_chances = 0
        self._save(self._load().after_failure(endpoint_key(model), self.clock.now()))
        self.notify(why)

    def _was_put_to_test(
        self, model: Model, earlier: LastRequest, record: CacheRecord, sent_at: float
    ) -> bool:
        return (
            earlier.record.retention == "long"
            and earlier.prefix.model == model.ref
            and self._needs_long(model, sent_at - earlier.renewed_at)
            and not record.reset
            and not (record.miss and record.miss.change)
        )

    def _judge(self, model: Model, record: CacheRecord, usage: Usage) -> None:
        endpoint = self.ledger.endpoints.of(model)
        if record.miss:
            endpoint.long_chances -= 1
            if not endpoint.long_chances:
                self._give_up(model, Notice("long_retention_not_kept", {"model": str(model.ref)}))
        elif usage.cache_read:
            endpoint.trust_long()

    def _paused_tokens(self, model: Model, last: LastRequest, size: int, now: float) -> int:
        return min(last.prompt_tokens, size) if self._needs_long(model, now - last.sent_at) else 0

    def _needs_long(self, model: Model, gap_s: float) -> bool:
        endpoint = self.ledger.endpoints.of(model)
        short_s = max(endpoint.ttl_s("short") or ASSUMED_TTL_S, endpoint.longest_kept_s)
        return short_s < gap_s < (endpoint.ttl_s("long") or 0)

    def _load(self) -> RetentionHistory:
        """Read anew for each change, as other sessions add to it too."""
        stored = self.store.load() if self.store else None
        return (stored or self._history or RetentionHistory()).recent(self.clock.now())

    def _save(self, history: RetentionHistory) -> None:
        self._history = history
        if self.store:
            self.store.save(history)
