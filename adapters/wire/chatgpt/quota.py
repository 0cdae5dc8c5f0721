"""Reads how much of a plan is spent: from headers, a stream event or the usage endpoint."""

from collections.abc import Mapping

from ama.adapters.wire.payload import Json, as_amount, as_object, as_text
from ama.domain.models.quota import Quota, QuotaWindow

_WINDOWS = ("primary", "secondary")


def quota_in_headers(provider: str, headers: Mapping[str, str]) -> Quota:
    fields = ("used-percent", "reset-at", "window-minutes")
    windows = (
        _window(*(headers.get(f"x-codex-{name}-{field}") for field in fields)) for name in _WINDOWS
    )
    return Quota(provider, None, *windows)


def quota_in_event(provider: str, event: Json) -> Quota:
    rows = (as_object(as_object(event.get("rate_limits")).get(name)) for name in _WINDOWS)
    windows = (
        _window(row.get("used_percent"), row.get("reset_at"), row.get("window_minutes"))
        for row in rows
    )
    return Quota(provider, as_text(event.get("plan_type")) or None, *windows)


def quota_in_usage(provider: str, usage: Json) -> Quota:
    def window(name: str) -> QuotaWindow | None:
        row = as_object(as_object(usage.get("rate_limit")).get(f"{name}_window"))
        minutes = (as_amount(row.get("limit_window_seconds")) or 0) / 60
        return _window(row.get("used_percent"), row.get("reset_at"), minutes)

    return Quota(provider, as_text(usage.get("plan_type")) or None, *map(window, _WINDOWS))


def _window(used_percent: object, reset_at_s: object, minutes: object) -> QuotaWindow | None:
    used = as_amount(used_percent)
    if used is None:
        return None
    resets_at = round((as_amount(reset_at_s) or 0) * 1000)
    return QuotaWindow(used, resets_at or None, round(as_amount(minutes) or 0) or None)
