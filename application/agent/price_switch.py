"""What leaving the cache behind would cost, before a model or thinking level is changed."""

from typing import Literal

from ama.application.agent.session import Session
from ama.domain.cache.miss import needs_consent
from ama.domain.models.model import Model
from ama.domain.value import value


@value
class Rebill:
    tokens: int
    usd: float | None
    needs_consent: bool


def price_switch(session: Session, model: Model) -> Rebill | Literal["no_loss", "cold"]:
    """`cold`: there was a cache, or may have been, but none is known to be live."""
    cache = session.cache
    last, now = cache.ledger.last, cache.clock.now()
    goes_back_to_cache = model.ref != session.model.ref and cache.ledger.is_live(model, now)
    if last is None or goes_back_to_cache:
        return "no_loss"
    if now > last.expires_at or last.record.state == "silent":
        return "cold"
    tokens, usd = cache.reread(model)
    return Rebill(tokens, usd, needs_consent(tokens, usd))
