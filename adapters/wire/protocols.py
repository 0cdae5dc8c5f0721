from collections.abc import Callable

from ama.adapters.wire.decoder import Decoder
from ama.adapters.wire.encoder import Encoded
from ama.adapters.wire.history import PieceMemo
from ama.domain.models.model import Api, Model
from ama.domain.models.request import ModelRequest

Encode = Callable[[ModelRequest, PieceMemo], Encoded]


def protocol_of(model: Model) -> tuple[Encode, type[Decoder]]:
    if model.subscription and model.api == "openai-responses":
        from ama.adapters.wire.chatgpt.decoder import ChatGptDecoder
        from ama.adapters.wire.chatgpt.encoder import encode

        return encode, ChatGptDecoder
    return protocol_for(model.api)


def protocol_for(api: Api) -> tuple[Encode, type[Decoder]]:
    """A protocol's code loads when it is first spoken."""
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
