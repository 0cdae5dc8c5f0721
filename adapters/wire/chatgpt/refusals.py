"""What a ChatGPT backend's refusal means, where that differs from what an API key's would."""

import re

from ama.adapters.wire import remedies
from ama.adapters.wire.failures import Refusal
from ama.adapters.wire.payload import as_text, load
from ama.domain.login.errors import SIGN_IN_AGAIN
from ama.domain.models.failure import FailureKind, Remedy
from ama.domain.models.request import ModelRequest
from ama.domain.notice import Notice
from ama.domain.units import duration
from ama.domain.value import value

USAGE_PAGE = "https://chatgpt.com/settings/usage"
_ESSENTIAL_FIELDS = {"input", "instructions", "model", "store", "stream", "tools"}


@value
class _Meaning:
    evidence: str
    status: int
    """The HTTP status. An error inside a stream has none, and is given this one."""
    kind: FailureKind
    code: str
    advice: str


_EXPIRED = _Meaning("_invalid_user", 401, "auth", "auth_expired", SIGN_IN_AGAIN)
_MEANINGS = (
    _EXPIRED,
    _Meaning("chatpass_v2_", 403, "auth", "auth_expired", f"The grant is faulty. {SIGN_IN_AGAIN}"),
    _Meaning(
        "_user_not_eligible",
        403,
        "auth",
        "not_eligible",
        "This account's plan cannot be used from other apps, and a new login will not change "
        "that. Use another account or provider.",
    ),
    _Meaning(
        "_route_not_supported",
        403,
        "bad_request",
        "bad_request",
        "A plan does not cover this kind of request. Use another provider.",
    ),
    _Meaning(
        "_unsupported_capability",
        400,
        "bad_request",
        "bad_request",
        "A plan does not cover that. `ama models discover chatgpt` lists its models.",
    ),
    _Meaning(
        '^{"message":"a web page',
        403,
        "server",
        "server",
        "A firewall turned the request away, and the login is fine. Try again, or change networks.",
    ),
)


def reword(refusal: Refusal, request: ModelRequest, sent: bytes) -> None:
    """Give the refusal the kind, advice and remedy that fit a subscription."""
    if refusal.kind == "out_of_credit":
        wait_s = refusal.retry_after_s
        resets = f"The quota resets in {duration(wait_s)}. " if wait_s else ""
        refusal.code = "quota_exceeded"
        refusal.message = f"{refusal.headline} {resets}See {USAGE_PAGE}, or set `fallbackModel`."
    elif meaning := _meaning(refusal):
        refusal.status, refusal.kind, refusal.code = meaning.status, meaning.kind, meaning.code
        refusal.message = f"{refusal.headline} {meaning.advice}"
        refusal.retryable = meaning.kind == "server"
    elif refusal.kind == "auth":
        refusal.message = f"{refusal.headline} `ama auth status` shows which account is signed in."
    elif refusal.kind == "bad_request" and request.model.id.lower() in refusal.evidence:
        refusal.message = (
            f"{refusal.headline} `ama models discover chatgpt` lists this plan's models."
        )
    if refusal.kind == "bad_request" and refusal.remedy is None:
        remedy = _move_instructions(refusal) or _omit_field(refusal, request, sent)
        refusal.remedy = None if remedy in request.remedies else remedy


def _meaning(refusal: Refusal) -> _Meaning | None:
    if refusal.status == _EXPIRED.status:
        return _EXPIRED
    # A code inside a stream comes with no status, which counts as 500.
    candidates = (each for each in _MEANINGS if refusal.status in (each.status, 400, 500))
    return next((each for each in candidates if re.search(each.evidence, refusal.evidence)), None)


def _move_instructions(refusal: Refusal) -> Remedy | None:
    if "instructions are not valid" not in refusal.evidence:
        return None
    advice = Notice("instructions_refused")
    return Remedy(remedies.INSTRUCTIONS_AS_MESSAGE, per_session=True, advice=advice)


def _omit_field(refusal: Refusal, request: ModelRequest, sent: bytes) -> Remedy | None:
    name = as_text(refusal.error.get("param"))
    is_optional = name in load(sent).keys() - _ESSENTIAL_FIELDS
    if "_unsupported_capability" not in refusal.evidence or not is_optional:
        return None
    advice = Notice("field_refused", {"model": str(request.model.ref), "field": name})
    return Remedy(remedies.OMIT_FIELDS, name, advice=advice)
