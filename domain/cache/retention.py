"""Whether long retention pays: every write costs more, and a pause no longer costs a rewrite."""

from collections.abc import Mapping
from dataclasses import field, replace

from ama.domain.usage import Rates
from ama.domain.value import value

HALF_LIFE_TOKENS = 100_000
"""Evidence counts half as much once this many more tokens have been written."""
_MEMORY_S = 14 * 86_400


@value
class RetentionHistory:
    """What the user's recent sessions have shown. Times are epoch seconds."""

    paused_tokens: float = 0.0
    """Tokens that waited through a pause which only long retention outlasts."""
    written_tokens: float = 0.0
    """Tokens that were written to the cache, or would have been under long retention."""
    updated_at: float = 0.0
    failed_at: Mapping[str, float] = field(default_factory=dict)
    """The endpoints on which long retention did not work, and when."""

    def recent(self, now: float) -> "RetentionHistory":
        """Without what is too old to go by: habits change, and relays are mended."""
        failed_at = {key: at for key, at in self.failed_at.items() if now - at < _MEMORY_S}
        kept = self if now - self.updated_at < _MEMORY_S else RetentionHistory()
        return replace(kept, failed_at=failed_at)

    def after_work(self, written_tokens: int, paused_tokens: int, now: float) -> "RetentionHistory":
        """With one more stretch of work, and the pause that ended it, if any."""
        weight = 0.5 ** (written_tokens / HALF_LIFE_TOKENS)
        return replace(
            self,
            paused_tokens=self.paused_tokens * weight + paused_tokens,
            written_tokens=self.written_tokens * weight + written_tokens,
            updated_at=now,
        )

    def after_failure(self, endpoint: str, now: float) -> "RetentionHistory":
        return replace(self, failed_at={**self.failed_at, endpoint: now})

    def favours_long(self, rates: Rates) -> bool:
        short_rate, long_rate = rates.write(long=False), rates.write(long=True)
        saved = self.paused_tokens * (short_rate - rates.cache_read)
        return saved > self.written_tokens * (long_rate - short_rate)
