"""llmock: all four protocols, scripted faults, and a verdict on how the client retried."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import httpx

from tests.real.servers.install import installed, make_venv
from tests.real.servers.process import HOST, serving
from tests.support.ports import free_port

PACKAGE = "llmock==0.2.2"
_ROOTS = {"anthropic-messages": "/anthropic/v1", "google-generative-ai": "/gemini/v1beta"}


@dataclass(frozen=True)
class Llmock:
    url: str

    def base_url(self, protocol: str) -> str:
        return self.url + _ROOTS.get(protocol, "/v1")

    def scenario(self, *behaviours: dict[str, Any]) -> None:
        """Queue faults such as these:

        {"type": "fail", "status": 429, "retry_after": 1, "times": 2}
        {"type": "stream_fault", "kind": "truncate", "after_chunks": 3}
        """
        self._admin("POST", "scenario", {"behaviors": behaviours})

    def requests(self) -> list[dict[str, Any]]:
        return self._admin("GET", "requests")["requests"]

    def verdict(self) -> dict[str, Any]:
        return self._admin("GET", "verdict")

    def reset(self) -> None:
        self._admin("POST", "reset")

    def _admin(self, method: str, name: str, body: Any = None) -> Any:
        response = httpx.request(method, f"{self.url}/_llmock/{name}", json=body, trust_env=False)
        return response.raise_for_status().json()


@contextmanager
def serve_llmock(*options: str) -> Iterator[Llmock]:
    """`options` go to `llmock serve`, such as "--context-window", "2000"."""
    venv = installed("llmock", PACKAGE, lambda folder: make_venv(folder, PACKAGE))
    port = free_port()
    command = [venv / "bin" / "llmock", "serve", "--host", HOST, "--port", port, *options]
    with serving(command, port, "/health") as url:
        yield Llmock(url)
