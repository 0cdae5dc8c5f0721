from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dependency_injector import providers

from ama.application.ports.clock import Clock
from ama.application.ports.gateway import ModelGateway
from ama.application.ports.retrier import Retrier
from ama.container.base import BaseWiring
from ama.container.config import ConfigWiring
from ama.container.launch import Launch
from ama.domain.secrets import Secrets
from ama.domain.settings import Settings

if TYPE_CHECKING:
    from ama.adapters.wire.http import Http


def _named_file(launch: Launch, variable: str) -> Path | None:
    name = launch.environ.get(variable)
    return Path(launch.cwd, name) if name else None


def _http(launch: Launch, client: Any) -> "Http":
    from ama.adapters.wire.http import Http

    return Http(launch.environ, client)


def _http_gateway(
    launch: Launch, http: "Http", settings: Settings, clock: Clock, secrets: Secrets
) -> ModelGateway:
    from ama.adapters.wire.gateway import HttpGateway

    log = None
    if path := _named_file(launch, "AMA_WIRE_LOG"):
        from ama.adapters.wire.log import WireLog

        log = WireLog(path, secrets, clock, launch.warn)
    return HttpGateway(http, settings.request, clock, secrets, log)


def _fake_gateway(launch: Launch, clock: Clock) -> ModelGateway:
    from ama.adapters.wire.fake.gateway import FakeGateway, record_to

    script = None
    if path := _named_file(launch, "AMA_FAKE_SCRIPT"):
        from ama.adapters.wire.fake.script import load_script

        script = load_script(path)
    record = _named_file(launch, "AMA_FAKE_RECORD")
    return FakeGateway(clock, script, record_to(record) if record else None)


def _gateway(real: Callable[[], ModelGateway], fake: Callable[[], ModelGateway]) -> ModelGateway:
    from ama.adapters.wire.router import RoutingGateway

    return RoutingGateway(real, fake)


def _retrier() -> Retrier:
    from ama.adapters.wire.retrier import TenacityRetrier

    return TenacityRetrier()


class WireWiring(ConfigWiring):
    # Override it with an `httpx.AsyncClient` of your own; ama uses it and leaves it open.
    http_client: providers.Object[Any] = providers.Object(None)
    http = providers.Singleton(_http, BaseWiring.launch, http_client)
    http_gateway = providers.Singleton(
        _http_gateway,
        BaseWiring.launch,
        http,
        ConfigWiring.settings,
        BaseWiring.clock,
        BaseWiring.secrets,
    )
    fake_gateway = providers.Singleton(_fake_gateway, BaseWiring.launch, BaseWiring.clock)
    gateway = providers.Singleton(_gateway, http_gateway.provider, fake_gateway.provider)
    retrier = providers.Singleton(_retrier)
