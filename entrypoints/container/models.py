from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from dependency_injector import containers, providers
from dependency_injector.providers import (
    DependenciesContainer,
    Dependency,
    Factory,
    Provider,
    Singleton,
)

from ama.adapters.catalog.local import local_model_ids
from ama.adapters.catalog.providers import ConfiguredProviders
from ama.adapters.config.layers import Layer, literal_keys
from ama.adapters.corrections_file import FILE_NAME, CorrectionsFile
from ama.adapters.wire.http import Http
from ama.adapters.wire.protocols import RoutingGateway
from ama.adapters.wire.retrier import TenacityRetrier
from ama.application.call_model import CallModel
from ama.application.models.advice import AdvisingGateway
from ama.application.models.choose_default_model import ChooseDefaultModel
from ama.application.models.credentials import FindKey, MaskHeldKeys, RouteCredentials
from ama.application.models.listing import ListModels
from ama.application.models.registry import Registry
from ama.application.models.resolve_model import AskServer, ResolveModel
from ama.application.ports.keys import Credentials
from ama.application.ports.models import ModelGateway
from ama.application.ports.system import Clock
from ama.container.startup import StartupOptions
from ama.domain.config import Paths
from ama.domain.models.facts import ModelFacts
from ama.domain.models.keys import KeyLookup
from ama.domain.models.model import Model
from ama.domain.models.request import Credential
from ama.domain.secrets import Secrets
from ama.domain.settings import Settings


def _corrections(startup: StartupOptions, paths: Paths, clock: Clock) -> CorrectionsFile:
    return CorrectionsFile(paths.data_dir / FILE_NAME, clock.now, startup.warn)


def _written_keys(startup: StartupOptions, layers: Sequence[Layer]) -> list[str]:
    in_config = (key for each in layers for key in literal_keys(each.values.get("providers", {})))
    return [*in_config, startup.api_key or ""]


def _given_keys(startup: StartupOptions, resolver: Callable[[], ResolveModel]) -> Mapping[str, str]:
    key, model = startup.api_key, startup.model
    return {resolver()(model).provider: key} if key and model else {}


async def _run_key_command(command: str, environ: Mapping[str, str]) -> str:
    from ama.adapters.auth.key_command import run_key_command

    return await run_key_command(command, environ)


async def _served_facts(http: Http, model: Model, key: Credential, *, load: bool) -> ModelFacts:
    from ama.adapters.ollama import served_facts

    return await served_facts(http, model, key, load=load)


def _named_file(startup: StartupOptions, variable: str) -> Path | None:
    name = startup.environ.get(variable)
    return Path(startup.cwd, name) if name else None


def _http_gateway(
    startup: StartupOptions, http: Http, settings: Settings, clock: Clock, secrets: Secrets
) -> ModelGateway:
    from ama.adapters.wire.gateway import HttpGateway

    log = None
    if path := _named_file(startup, "AMA_WIRE_LOG"):
        from ama.adapters.wire.log import WireLog

        log = WireLog(path, secrets, clock, startup.warn)
    return HttpGateway(http, settings.request, clock, secrets, log)


def _fake_gateway(startup: StartupOptions, clock: Clock) -> ModelGateway:
    from ama.adapters.wire.fake.gateway import FakeGateway, record_to

    script = None
    if path := _named_file(startup, "AMA_FAKE_SCRIPT"):
        from ama.adapters.wire.fake.script import load_script

        script = load_script(path)
    record = _named_file(startup, "AMA_FAKE_RECORD")
    return FakeGateway(clock, script, record_to(record) if record else None)


class Models(containers.DeclarativeContainer):
    """Finding a model and its key, and calling it."""

    shared = DependenciesContainer()
    config = DependenciesContainer()
    logins: Dependency[Any] = Dependency()
    """Returns the login area's credentials. A user with only keys never loads that area."""

    catalog = config.catalog
    keys = Factory(KeyLookup, config.stored_keys, shared.environ, config.key_environ)
    rows = (catalog.provided.provider_rows.call(), config.provider_rows, config.stored_keys)
    # The model of `--api-key` is found first, as that key decides its provider's default region.
    plain_registry = Factory(
        Registry, Factory(ConfiguredProviders, *rows, config.key_environ), catalog
    )
    given_keys = Singleton(
        _given_keys, shared.startup, Factory(ResolveModel, plain_registry, keys).provider
    )
    configured_providers = Singleton(ConfiguredProviders, *rows, config.key_environ, given_keys)
    registry = Singleton(Registry, configured_providers, catalog)
    resolve_model = Singleton(ResolveModel, registry, keys)
    # With the keys of this moment: the user may have stored one, or signed in, since the start.
    list_models = Factory(ListModels, Factory(ResolveModel, registry, keys))
    choose_default_model = Singleton(
        ChooseDefaultModel,
        config.settings.provided.default_model,
        resolve_model,
        registry,
        resolve_model.provided.keys,
        Factory(partial, local_model_ids, shared.http),
    )

    mask_held_keys = Factory(
        MaskHeldKeys,
        shared.secrets,
        configured_providers,
        keys.provider,
        providers.Callable(_written_keys, shared.startup, config.layers),
    )
    # Called with another `registry` and `given`, it serves a provider that is not saved yet.
    find_key = Factory(
        FindKey,
        registry=registry,
        read_keys=keys.provider,
        run=_run_key_command,
        secrets=shared.secrets,
    )
    credentials: Provider[Credentials] = Singleton(
        RouteCredentials, Factory(find_key, given=given_keys), logins
    )

    complete_model = Factory(
        AskServer, registry, credentials, Factory(partial, _served_facts, shared.http)
    )

    http_gateway = Singleton(
        _http_gateway, shared.startup, shared.http, config.settings, shared.clock, shared.secrets
    )
    fake_gateway = Singleton(_fake_gateway, shared.startup, shared.clock)
    advising_gateway = Singleton(AdvisingGateway, http_gateway, resolve_model)
    gateway = Singleton(RoutingGateway, advising_gateway.provider, fake_gateway.provider)
    corrections = Singleton(_corrections, shared.startup, config.paths, shared.clock)
    call_model = Singleton(
        CallModel,
        gateway,
        credentials,
        Singleton(TenacityRetrier),
        shared.clock,
        shared.secrets,
        corrections,
    )
