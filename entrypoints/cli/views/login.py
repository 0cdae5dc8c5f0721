"""A login and its quota, for people and for programs."""

from ama.application.login.describe_login import LoginStatus
from ama.domain.login.errors import SIGN_IN_AGAIN
from ama.domain.models.keys import Login
from ama.domain.models.quota import Quota, QuotaWindow
from ama.domain.units import duration, seconds_until


def welcome(login: Login, model_id: str) -> str:
    who = f" as {login.masked_email}" if login.masked_email else ""
    kind = ", ".join(filter(None, (login.flavor, login.plan_type)))
    return (
        f"Signed in to ChatGPT{who} ({kind}).\n"
        f"  Start with:         ama --model chatgpt/{model_id}\n"
        "  The plan's models:  ama models discover chatgpt"
    )


def status_text(status: LoginStatus | None, now: float) -> str:
    if status is None:
        return "You are not signed in to ChatGPT. Run `ama auth login chatgpt`."
    rows = [
        ("Flavor", status.flavor),
        ("Plan", status.plan_type or "?"),
        ("Account", status.masked_email or "?"),
        ("Token", _lifetime(status, now)),
        *(("Quota", _window_text(window, now)) for window in _windows(status.quota).values()),
    ]
    return "\n".join(f"{label:<9}{value}" for label, value in rows)


def status_json(status: LoginStatus | None) -> dict[str, object]:
    if status is None:
        return {"signedIn": False}
    quota = {
        name: {
            "usedPercent": window.used_percent,
            "resetsAt": window.resets_at,
            "windowMinutes": window.window_minutes,
        }
        for name, window in _windows(status.quota).items()
    }
    return {
        "signedIn": True,
        "flavor": status.flavor,
        "planType": status.plan_type,
        "email": status.masked_email,
        "expiresAt": status.expires_at,
        "needsLogin": status.needs_login,
        "quota": quota or None,
    }


def _lifetime(status: LoginStatus, now: float) -> str:
    if status.needs_login:
        return f"refused by the issuer. {SIGN_IN_AGAIN}"
    left_s = seconds_until(status.expires_at, now)
    return f"valid for {duration(left_s)}" if left_s > 0 else "expired; the next request renews it"


def _windows(quota: Quota | None) -> dict[str, QuotaWindow]:
    named = {"primary": quota.primary, "secondary": quota.secondary} if quota else {}
    return {name: window for name, window in named.items() if window}


def _window_text(window: QuotaWindow, now: float) -> str:
    text = f"{window.used_percent:g}% used"
    if window.window_minutes:
        text += f" of the {duration(window.window_minutes * 60)} window"
    if window.resets_at:
        text += f", resets in {duration(seconds_until(window.resets_at, now))}"
    return text
