"""Writes a Responses request as the ChatGPT backends want it."""

from urllib.parse import quote

from ama.adapters.wire.encoder import Encoded
from ama.adapters.wire.history import PieceCache
from ama.adapters.wire.responses import encoder as responses
from ama.domain.models.request import ModelRequest


def encode(request: ModelRequest, memo: PieceCache) -> Encoded:
    model = request.model
    sampling = {**model.sampling_params, "store": False, "stream": True}
    encoded = responses.encode(request, memo, sampling)
    if model.channel == "codex" and request.cache_key:
        encoded.headers["session-id"] = quote(request.cache_key, errors="replace")
    return encoded
