"""Asking Ollama about a model. Its OpenAI-style list gives only the ids."""

import re
from collections.abc import Mapping
from dataclasses import replace

from ama.adapters.wire.http import Http
from ama.adapters.wire.payload import Json, as_object, as_text, count_at
from ama.adapters.wire.protocols import auth_headers
from ama.adapters.wire.routes import may_charge
from ama.domain.models.facts import FREE, NO_FACTS, ModelFacts
from ama.domain.models.failure import CallFailed
from ama.domain.models.model import Model
from ama.domain.models.request import Credential
from ama.domain.relays.discovery import ServedModel
from ama.domain.text import host_of
from ama.domain.value import value

TIMEOUT_S = 2
LOAD_TIMEOUT_S = 300
"""As long as Ollama itself waits for a model to load."""
_LEVELS = {"off": "none", "minimal": None}
_COMPAT = {"supports_ollama_api": True, "supports_reasoning_effort": True}


@value
class Ollama:
    """One server's own API."""

    http: Http
    base_url: str
    headers: Mapping[str, str]

    async def describe_all(self, models: list[ServedModel]) -> list[ServedModel]:
        """The models as Ollama describes them, or as they were if the server is something else."""
        if not all(":" in served.id for served in models):  # Each of Ollama's ids has a tag.
            return models
        described: list[ServedModel] = []
        for served in models:
            found = await self.describe(served.id)
            if found is None and not described:
                return models
            described.append(found or served)
        return described

    async def describe(self, model_id: str, *, load: bool = False) -> ServedModel | None:
        """What the server says of a model. None if it has no such model, or is not Ollama.

        The window depends on the server's settings and memory, so it is sure only once loaded.
        """
        shown = await self._ask("show", {"model": model_id})
        abilities = shown.get("capabilities")
        if not isinstance(abilities, list):
            return None
        is_remote = bool(shown.get("remote_host"))
        window = _trained_window(shown) if is_remote else await self._loaded_window(model_id)
        if window is None and load and not is_remote:
            await self._ask("generate", {"model": model_id}, LOAD_TIMEOUT_S)
            window = await self._loaded_window(model_id)
        facts = ModelFacts(
            context_window=window or _set_window(shown),
            reasoning="thinking" in abilities,
            accepts_images="vision" in abilities,
            calls_tools="tools" in abilities,
            prices=None if is_remote or may_charge(host_of(self.base_url), self.headers) else FREE,
            thinking_map=_LEVELS,
            compat=_COMPAT,
        )
        return ServedModel(model_id, None, facts, "tools" in abilities, self_hosted=not is_remote)

    async def _loaded_window(self, model_id: str) -> int | None:
        running = (await self._ask("ps")).get("models")
        names = (model_id.lower(), f"{model_id.lower()}:latest")
        for entry in map(as_object, running if isinstance(running, list) else ()):
            if as_text(entry.get("name")).lower() in names:
                return count_at(entry, "context_length") or None
        return None

    async def _ask(self, path: str, body: Json | None = None, timeout_s: float = TIMEOUT_S) -> Json:
        """The reply, or nothing. If the server is at fault, the model call that follows says so."""
        url = f"{self.base_url.removesuffix('/v1')}/api/{path}"
        try:
            reply = await self.http.request(
                "POST" if body else "GET", url, headers=self.headers, json=body, timeout_s=timeout_s
            )
            return as_object(reply.json()) if reply.status == 200 else {}
        except (CallFailed, ValueError):
            return {}


async def served_facts(http: Http, model: Model, key: Credential, *, load: bool) -> ModelFacts:
    """The `ServedFacts` port."""
    headers = {**model.headers, **auth_headers("openai-completions", key, model.auth_header)}
    served = await Ollama(http, model.base_url, headers).describe(model.id, load=load)
    if served is None:
        return NO_FACTS
    return replace(served.facts, max_tokens=served.output_limit)


def _trained_window(shown: Json) -> int | None:
    info = as_object(shown.get("model_info"))
    window = info.get(f"{info.get('general.architecture')}.context_length")
    return window if isinstance(window, int) and window > 0 else None


def _set_window(shown: Json) -> int | None:
    """The window in the model's Modelfile, which Ollama caps at the trained one."""
    found = re.search(r"^num_ctx +([1-9]\d*)", as_text(shown.get("parameters")), re.MULTILINE)
    return min(int(found[1]), _trained_window(shown) or int(found[1])) if found else None
