"""Writes a Responses request as the ChatGPT backends want it."""

from urllib.parse import quote

from ama.adapters.wire import openai, remedies
from ama.adapters.wire.encoder import Encoded, effort, endpoint, write_body
from ama.adapters.wire.history import PieceCache, join_pieces
from ama.adapters.wire.responses.encoder import ResponsesWriter, fields_of
from ama.domain.models.request import ModelRequest

# The codex backend refuses a request whose instructions are absent or empty.
PLAIN_INSTRUCTIONS = "You are a coding agent. Follow the developer's and the user's messages."


def encode(request: ModelRequest, memo: PieceCache) -> Encoded:
    model, system = request.model, request.system if request.system.strip() else ""
    writer = ResponsesWriter(request)
    pieces = memo.pieces(request.messages, writer)
    if system and remedies.subjects(request, remedies.INSTRUCTIONS_AS_MESSAGE):
        pieces, system = [writer.system(system), *pieces], ""
    fields = fields_of(request) | {"instructions": system or PLAIN_INSTRUCTIONS}
    sampling = {**model.sampling_params, "store": False, "stream": True}
    body = write_body(request, fields, "input", join_pieces(pieces, writer), sampling)
    headers = openai.headers(request)
    if model.channel == "codex" and request.cache_key:
        headers["session-id"] = quote(request.cache_key, errors="replace")
    return Encoded(endpoint(model, "/responses"), headers, body, effort(request))
