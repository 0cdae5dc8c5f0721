"""Reading the token endpoint's answer. No signature is checked here."""

import base64

from ama.adapters.wire.payload import Json, as_amount, as_object, as_text, load
from ama.domain.login.login import Tokens

TOKEN_FIELDS = ("access_token", "refresh_token", "id_token")
USUAL_LIFETIME_S = 3600
_AUTH_CLAIM = "https://api.openai.com/auth"
_PROFILE_CLAIM = "https://api.openai.com/profile"


def tokens_in(reply: Json, now: float, *, subject_is_account: bool) -> Tokens:
    access_token, refresh_token, id_token = (as_text(reply.get(name)) for name in TOKEN_FIELDS)
    claims = _claims(id_token)
    auth, profile = as_object(claims.get(_AUTH_CLAIM)), as_object(claims.get(_PROFILE_CLAIM))
    account = claims.get("sub") if subject_is_account else auth.get("chatgpt_account_id")
    return Tokens(
        access_token or None,
        refresh_token or None,
        id_token or None,
        expires_at=round(_expiry(reply, access_token, now) * 1000) if access_token else None,
        scope=as_text(reply.get("scope")) or None,
        account_id=as_text(account) or None,
        plan_type=as_text(auth.get("chatgpt_plan_type")) or None,
        email=as_text(claims.get("email")) or as_text(profile.get("email")) or None,
    )


def _expiry(reply: Json, access_token: str, now: float) -> float:
    if (lifetime_s := as_amount(reply.get("expires_in"))) is not None:
        return now + lifetime_s
    return as_amount(_claims(access_token).get("exp")) or now + USUAL_LIFETIME_S


def _claims(token: str) -> Json:
    """Empty for a token that is no JWT. By hand, to keep PyJWT's import out of a refresh."""
    try:
        return as_object(load(base64.urlsafe_b64decode(token.split(".")[1] + "==")))
    except (IndexError, ValueError):
        return {}
