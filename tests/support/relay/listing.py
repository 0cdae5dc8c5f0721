"""Model lists, in three vendors' shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tests.support.relay.behaviour import Behaviour
from tests.support.relay.request import CHAT, GEMINI, MESSAGES, RESPONSES, Request
from tests.support.relay.script import Fault

_HINTS = {CHAT: "openai", RESPONSES: "openai-response", MESSAGES: "anthropic", GEMINI: "gemini"}

Models = Sequence[tuple[str, Behaviour]]


@dataclass(frozen=True)
class Listing:
    """How `GET /v1/models` answers. `/v1beta/models` always has Gemini's shape and key header."""

    style: Literal["openai", "anthropic"] = "openai"
    auth: Literal["either", "bearer", "x-api-key"] = "either"
    hints: bool = False  # give `supported_endpoint_types`, from each model's `protocols`
    max_page: int = 1000
    fault: Fault | None = None  # the answer instead; `Fault(200, {...})` gives any body

    @property
    def key_headers(self) -> tuple[str, ...]:
        only = {"bearer": ("authorization",), "x-api-key": ("x-api-key",)}
        return only.get(self.auth, ("authorization", "x-api-key"))

    def page(self, request: Request, models: Models) -> dict[str, Any]:
        if request.protocol == GEMINI:
            return self._gemini_page(request.query, models)
        if self.style == "anthropic":
            return self._anthropic_page(request.query, models)
        fields = {"object": "model", "created": 0, "owned_by": "relay"}
        return {"object": "list", "data": [fields | self._entry(*model) for model in models]}

    def _entry(self, name: str, behaviour: Behaviour) -> dict[str, Any]:
        hints = {"supported_endpoint_types": [_HINTS[api] for api in behaviour.protocols]}
        return {"id": name, **(hints if self.hints else {}), **behaviour.listed}

    def _anthropic_page(self, query: dict[str, str], models: Models) -> dict[str, Any]:
        names = [name for name, _ in models]
        start = names.index(query["after_id"]) + 1 if "after_id" in query else 0
        end = start + min(int(query.get("limit", 20)), self.max_page)
        fields = {"type": "model", "created_at": "2026-01-01T00:00:00Z"}
        data = [fields | {"display_name": m[0]} | self._entry(*m) for m in models[start:end]]
        first, last = (data[0]["id"], data[-1]["id"]) if data else (None, None)
        return {"data": data, "has_more": end < len(models), "first_id": first, "last_id": last}

    def _gemini_page(self, query: dict[str, str], models: Models) -> dict[str, Any]:
        start = int(query.get("pageToken", 0))
        end = start + min(int(query.get("pageSize", 50)), self.max_page)
        entries = [
            {
                "name": f"models/{name}",
                "supportedGenerationMethods": [
                    "generateContent" if GEMINI in behaviour.protocols else "embedContent"
                ],
                **behaviour.listed,
            }
            for name, behaviour in models[start:end]
        ]
        return {"models": entries, **({"nextPageToken": str(end)} if end < len(models) else {})}
