from ama.domain.models.failure import CallFailed
from ama.domain.settings import RetrySettings

_JITTER_SHARE = 0.25
_LONGEST_ASKED_WAIT_S = 120.0


def retry_delay_s(
    settings: RetrySettings, failures: int, failure: CallFailed, jitter: float
) -> float | None:
    """The wait after that many failures; None to give up. `jitter` is from 0 to 1."""
    if not (settings.enabled and failure.retryable) or failures > settings.max_retries:
        return None
    longest_s = settings.max_delay_ms / 1000
    if (asked_s := failure.retry_after_s) is not None:
        return asked_s if asked_s <= max(longest_s, _LONGEST_ASKED_WAIT_S) else None
    doubled_s: float = settings.base_delay_ms / 1000 * 2 ** min(failures - 1, 30)
    return min(doubled_s, longest_s) * (1 - _JITTER_SHARE * jitter)
