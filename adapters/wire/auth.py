from ama.domain.models.credential import Credential
from ama.domain.models.model import Api, AuthHeader

_BEARER = AuthHeader("authorization", "Bearer ")
_USUAL = {
    "anthropic-messages": AuthHeader("x-api-key"),
    "google-generative-ai": AuthHeader("x-goog-api-key"),
}


def auth_headers(
    api: Api, credential: Credential, auth_header: AuthHeader | None = None
) -> dict[str, str]:
    """The headers, named in lower case, that present `credential` to an endpoint."""
    headers = {name.lower(): value for name, value in credential.headers.items()}
    if credential.secret:
        style = auth_header or _USUAL.get(api, _BEARER)
        headers[style.header.lower()] = style.prefix + credential.secret
    return headers
