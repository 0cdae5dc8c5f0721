"""Checking the signature and the claims of an OpenID id_token."""

import jwt

from ama.adapters.wire.payload import Json
from ama.domain.login.errors import SIGN_IN_AGAIN, LoginFailed
from ama.domain.login.flavor import Flavor
from ama.domain.phrase import phrase

CLOCK_SKEW_S = 60
_FAULTS: dict[type[Exception], str] = {
    jwt.InvalidSignatureError: phrase("its signature is not the issuer's"),
    jwt.InvalidAlgorithmError: phrase("its signature is not RS256"),
    jwt.InvalidIssuerError: phrase("it names another issuer"),
    jwt.InvalidAudienceError: phrase("its audience is another client"),
    jwt.ExpiredSignatureError: phrase("it has expired, or this machine's clock is wrong"),
}


def verify_id_token(id_token: str, key_set: Json, flavor: Flavor, nonce: str) -> None:
    try:
        claims = jwt.decode(
            id_token,
            _signing_key(id_token, key_set),
            algorithms=["RS256"],
            audience=flavor.client_id,
            issuer=[flavor.issuer, f"{flavor.issuer}/"],
            leeway=CLOCK_SKEW_S,
            options={"require": ["iss", "aud", "exp", "sub"], "verify_iat": False},
        )
    except jwt.PyJWTError as error:
        raise _invalid(
            _FAULTS.get(type(error), phrase("it cannot be checked ({error})", error=error))
        ) from None
    if claims.get("nonce") != nonce:
        raise _invalid(phrase("its nonce belongs to another login"))


def _signing_key(id_token: str, key_set: Json) -> jwt.PyJWK:
    key_id = jwt.get_unverified_header(id_token).get("kid")
    for key in jwt.PyJWKSet.from_dict(key_set).keys:
        if key.key_type == "RSA" and key_id in (None, key.key_id):
            return key
    raise _invalid(phrase("its signature is by a key that the issuer does not publish"))


def _invalid(fault: str) -> LoginFailed:
    message = phrase(
        "The id_token was refused: {fault}. Nothing was stored. {sign_in_again}",
        fault=fault,
        sign_in_again=SIGN_IN_AGAIN,
    )
    return LoginFailed(message, code="login_token_invalid")
