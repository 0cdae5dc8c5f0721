"""Asking a local server which models it has, quickly enough for start-up."""

from collections.abc import Sequence

from ama.adapters.wire.http import Http
from ama.domain.errors import AmaError

TIMEOUT_S = 1.5


async def local_model_ids(http: Http, base_url: str) -> Sequence[str]:
    try:
        reply = await http.request("GET", f"{base_url}/models", timeout_s=TIMEOUT_S)
        ids = [entry["id"] for entry in reply.json()["data"]]
    except (AmaError, ValueError, KeyError, TypeError):
        return []
    ids = [model_id for model_id in ids if isinstance(model_id, str) and model_id]
    if not ids:
        return []
    from ama.adapters.ollama import Ollama
    from ama.domain.relays.discovery import ServedModel

    # Ollama refuses a request with tools for a model that has none, so those come last.
    models = await Ollama(http, base_url, {}).describe_all([ServedModel(each) for each in ids])
    return [each.id for each in sorted(models, key=lambda each: not each.calls_tools)]
