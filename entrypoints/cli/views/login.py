"""A login and its quota, for people and for programs."""

from ama.application.login.describe_login import LoginStatus
from ama.common.columns import ljust
from ama.common.language import tr
from ama.domain.login.errors import SIGN_IN_AGAIN
from ama.domain.models.keys import Login
from ama.domain.phrase import with_commas
from ama.domain.units import duration, seconds_until
from ama.domain.usage import Quota, QuotaWindow


def welcome(login: Login, model_id: str) -> str:
    kind = with_commas(filter(None, (login.flavor, login.plan_type)))
    if login.masked_email:
        greeting = tr(
            "Signed in to ChatGPT as {email} ({kind}).", email=login.masked_email, kind=kind
        )
    else:
        greeting = tr("Signed in to ChatGPT ({kind}).", kind=kind)
    steps = {
        tr("Start with:"): f"ama --model chatgpt/{model_id}",
        tr("The plan's models:"): "ama models discover chatgpt",
    }
    return "\n".join([greeting, *(f"  {ljust(label, 20)}{step}" for label, step in steps.items())])


def status_text(status: LoginStatus | None, now: float) -> str:
    if status is None:
        return tr("You are not signed in to ChatGPT. Run `ama auth login chatgpt`.")
    rows = [
        (tr("Flavor"), status.flavor),
        (tr("Plan"), status.plan_type or "?"),
        (tr("Account"), status.masked_email or "?"),
        (tr("Token"), _lifetime(status, now)),
        *((tr("Quota"), _window_text(window, now)) for window in _windows(status.quota).values()),
    ]
    return "\n".join(ljust(label, 9) + value for label, value in rows)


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
        return tr("refused by the issuer. {advice}", advice=SIGN_IN_AGAIN)
    left_s = seconds_until(status.expires_at, now)
    return (
        tr("valid for {time}", time=duration(left_s))
        if left_s > 0
        else tr("expired; the next request renews it")
    )


def _windows(quota: Quota | None) -> dict[str, QuotaWindow]:
    named = {"primary": quota.primary, "secondary": quota.secondary} if quota else {}
    return {name: window for name, window in named.items() if window}


def _window_text(window: QuotaWindow, now: float) -> str:
    text = tr("{percent:g}% used", percent=window.used_percent)
    if window.window_minutes:
        length = duration(window.window_minutes * 60)
        text = tr(
            "{percent:g}% used of the {length} window", percent=window.used_percent, length=length
        )
    if window.resets_at:
        left = duration(seconds_until(window.resets_at, now))
        text = tr("{used}, resets in {time}", used=text, time=left)
    return text
