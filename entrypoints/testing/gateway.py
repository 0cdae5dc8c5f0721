from collections.abc import Mapping, Sequence
from typing import Any

from ama.adapters.clock import SystemClock
from ama.adapters.wire.fake.gateway import FakeGateway
from ama.adapters.wire.fake.script import parse_script
from ama.application.ports.system import Clock
from ama.domain.models.request import ModelRequest


class ScriptedGateway(FakeGateway):
    """The fake provider, playing a script given as data and keeping the `requests` that it got.

    ScriptedGateway([{"steps": [{"toolCall": {"name": "read"}}]}, {"text": "Done."}])
    """

    def __init__(
        self, script: Sequence[Mapping[str, Any]] | dict[str, Any] = (), clock: Clock | None = None
    ) -> None:
        self.requests: list[ModelRequest] = []
        super().__init__(
            clock or SystemClock(),
            parse_script(script),
            lambda _, request: self.requests.append(request),
        )
