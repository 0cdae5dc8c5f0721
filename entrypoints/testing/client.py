import tempfile
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ama.domain.models.model import Model
from ama.domain.models.request import Credential
from ama.sdk.client import Client
from ama.testing.clock import FakeClock
from ama.testing.gateway import ScriptedGateway
from ama.testing.sessions import InMemorySessionStore

_LONGEST_RETRY_WAIT_S = 60


class _NoKeyNeeded:
    async def for_model(self, model: Model) -> Credential:
        return Credential()

    def require(self, model: Model) -> None:
        pass

    async def renew(self, model: Model, refused: Credential) -> None:
        return None


class FakeClient(Client):
    """A Client on which every model plays one script: hand it to the code under test.

        FakeClient({"steps": [{"toolCall": {"name": "weather"}}]}, "It is sunny.")

    A text is short for `{"text": ...}`. A call past the end of the script fails. The user's
    config, keys and sessions are out of its reach, and waits of up to a minute take no time.
    """

    def __init__(
        self,
        *responses: str | Mapping[str, Any],
        config: Mapping[str, Any] | None = None,
        cwd: str | Path | None = None,
    ) -> None:
        nowhere = str(Path(tempfile.gettempdir(), f"ama-{uuid.uuid4()}"))
        self.warnings: list[str] = []
        super().__init__(
            config={"defaultModel": "fake/echo", **(config or {})},
            cwd=cwd,
            env={"AMA_CONFIG_DIR": nowhere, "AMA_DATA_DIR": nowhere},
            on_warning=self.warnings.append,
        )
        script = [{"text": each} if isinstance(each, str) else each for each in responses]
        self.clock = FakeClock(skip_s=_LONGEST_RETRY_WAIT_S)
        self.sessions = InMemorySessionStore()
        gateway = ScriptedGateway({"responses": script, "whenExhausted": "error"}, self.clock)
        self.requests = gateway.requests
        self._container.shared.clock.override(self.clock)
        self._container.models.gateway.override(gateway)
        self._container.models.credentials.override(_NoKeyNeeded())
        self._container.agent.session_store.override(self.sessions)
