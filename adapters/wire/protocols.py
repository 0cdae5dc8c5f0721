"""The protocols: the code that speaks each, loaded on first use, and the header for its key."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ama.application.ports.models import ModelGateway
from ama.domain.conversation.draft import ReplyDraft
from ama.domain.models.model import Api, AuthHeader, Model
from ama.domain.models.request import Credential, ModelRequest

if TYPE_CHECKING:
    from ama.adapters.wire.decoder import Decoder
    from ama.adapters.wire.encoder import Encoded
    from ama.adapters.wire.history import PieceCache

_BEARER = AuthHeader("authorization", "Bearer ")
_KEY_HEADERS = {
    "anthropic-messages": AuthHeader("x-api-key"),
    "google-generative-ai": AuthHeader("x-goog-api-key"),
}

Codec = tuple[Callable[[ModelRequest, "PieceCache"], "Encoded"], type["Decoder"]]


class RoutingGateway:
    """Sends a request to the real or the fake gateway, and builds only the one that is used."""

    def __init__(self, real: Callable[[], ModelGateway], fake: Callable[[], ModelGateway]) -> None:
        self._real = real
        self._fake = fake

    async def send(self, request: ModelRequest, credential: Credential, reply: ReplyDraft) -> None:
        gateway = self._fake() if request.model.api == "fake" else self._real()
        await gateway.send(request, credential, reply)


def protocol_of(model: Model) -> Codec:
    if model.subscription and model.api == "openai-responses":
        from ama.adapters.wire.responses.chatgpt import ChatGptDecoder, encode

        return encode, ChatGptDecoder
    return protocol_for(model.api)


def protocol_for(api: Api) -> Codec:
    match api:
        case "openai-completions":
            from ama.adapters.wire.chat.decoder import ChatDecoder
            from ama.adapters.wire.chat.encoder import encode

            return encode, ChatDecoder
        case "openai-responses":
            from ama.adapters.wire.responses.decoder import ResponsesDecoder
            from ama.adapters.wire.responses.encoder import encode

            return encode, ResponsesDecoder
        case "anthropic-messages":
            from ama.adapters.wire.messages.decoder import MessagesDecoder
            from ama.adapters.wire.messages.encoder import encode

            return encode, MessagesDecoder
        case "google-generative-ai":
            from ama.adapters.wire.gemini.decoder import GeminiDecoder
            from ama.adapters.wire.gemini.encoder import encode

            return encode, GeminiDecoder
    raise ValueError(f"{api} is not spoken over HTTP")


def auth_headers(
    api: Api, credential: Credential, auth_header: AuthHeader | None = None
) -> dict[str, str]:
    """The headers, named in lower case, that present `credential` to an endpoint."""
    headers = {name.lower(): value for name, value in credential.headers.items()}
    if credential.secret:
        usual = _BEARER if credential.is_bearer else _KEY_HEADERS.get(api, _BEARER)
        style = auth_header or usual
        headers[style.header.lower()] = style.prefix + credential.secret
    return headers
