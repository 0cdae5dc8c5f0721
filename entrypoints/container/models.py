from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from dependency_injector import providers

from ama.application.models.find_key import FindKey
from ama.application.models.registry import Registry
from ama.application.models.resolve_model import ResolveModel
from ama.application.models.route_credentials import RouteCredentials
from ama.application.ports.auth_store import AuthEntry, AuthStore
from ama.application.ports.catalog import Catalog
from ama.application.ports.clock import Clock
from ama.application.ports.credentials import Credentials
from ama.container.base import BaseWiring
from ama.container.config import ConfigWiring
from ama.container.launch import Launch
from ama.container.wire import WireWiring
from ama.domain.config import Paths
from ama.domain.models.keys import KeyLookup
from ama.domain.secrets import Secrets
from ama.domain.settings import Settings

if TYPE_CHECKING:
    from ama.adapters.wire.http import Http
    from ama.application.login.keep_fresh import KeepLoginFresh
    from ama.application.models.choose_default_model import ChooseDefaultModel
    from ama.application.models.diagnose import Diagnose
    from ama.application.models.list_models import ListModels
    from ama.application.models.list_providers import ListProviders
    from ama.application.models.refresh_metadata import RefreshMetadata
    from ama.application.ports.local_models import LocalModels
    from ama.application.ports.login import Issuer
    from ama.domain.login.flavor import Flavors


def _catalog(launch: Launch, paths: Paths) -> Catalog:
    from ama.adapters.catalog.bundled import REFRESH_FILE, BundledCatalog

    return BundledCatalog(paths.data_dir / REFRESH_FILE, launch.warn)


def _stored(stores: Sequence[AuthStore]) -> Mapping[str, AuthEntry]:
    return {name: entry for store in reversed(stores) for name, entry in store.entries().items()}


def _keys(launch: Launch, stored: Mapping[str, AuthEntry], environ: Mapping[str, str]) -> KeyLookup:
    return KeyLookup(stored, launch.environ, environ)


def _registry(
    launch: Launch,
    paths: Paths,
    catalog: Catalog,
    settings: Settings,
    stored: Mapping[str, AuthEntry],
    environ: Mapping[str, str],
    secrets: Secrets,
) -> Registry:
    if launch.auth_file and not (named := paths.auth_files[0]).exists():
        launch.warn(f"{named} does not exist, so your usual keys apply. Check --auth-file.")
    # Every run resolves a model before it starts a tool that could print one of these.
    keys = _keys(launch, stored, environ)
    for key in (*keys.secrets(catalog.providers()), *keys.secrets(settings.providers)):
        secrets.add(key)
    secrets.add((launch.api_key or "").strip())
    return Registry(catalog, settings.providers, stored, environ)


async def _run_key_command(command: str, environ: Mapping[str, str]) -> str:
    from ama.adapters.auth.key_command import run_key_command

    return await run_key_command(command, environ)


def _given_keys(launch: Launch, resolve: ResolveModel) -> Mapping[str, str]:
    key, model = launch.api_key, launch.model
    return {resolve(model).provider: key} if key and model else {}


def _flavors(settings: Settings, catalog: Catalog, environ: Mapping[str, str]) -> "Flavors":
    from ama.adapters.oauth.flavors import load_flavors
    from ama.domain.login.flavor import PROVIDER

    return load_flavors(settings.chatgpt, catalog.providers()[PROVIDER], environ)


def _issuer(http: "Http", clock: Clock, secrets: Secrets) -> "Issuer":
    from ama.adapters.oauth.issuer import HttpIssuer

    return HttpIssuer(http, clock, secrets)


def _keep_login_fresh(
    stores: Sequence[AuthStore], flavors: "Flavors", issuer: "Issuer", clock: Clock
) -> "KeepLoginFresh":
    from ama.application.login.keep_fresh import KeepLoginFresh

    return KeepLoginFresh(stores, flavors, issuer, clock)


def _logins(keep_fresh: "KeepLoginFresh", flavors: "Flavors") -> Credentials:
    from ama.application.login.present_login import PresentLogin

    return PresentLogin(keep_fresh, flavors)


def _local_models(http: "Http") -> "LocalModels":
    async def ask(base_url: str) -> Sequence[str]:
        from ama.adapters.catalog.local import local_model_ids

        return await local_model_ids(http, base_url)

    return ask


def _choose_default_model(
    settings: Settings, resolve: ResolveModel, local_models: "LocalModels"
) -> "ChooseDefaultModel":
    from ama.application.models.choose_default_model import ChooseDefaultModel

    return ChooseDefaultModel(
        settings.default_model, resolve, resolve.registry, resolve.keys, local_models
    )


def _list_models(resolve: ResolveModel) -> "ListModels":
    from ama.application.models.list_models import ListModels

    return ListModels(resolve)


def _list_providers(registry: Registry, keys: KeyLookup) -> "ListProviders":
    from ama.application.models.list_providers import ListProviders

    return ListProviders(registry, keys)


def _diagnose(
    settings: Settings,
    resolve: ResolveModel,
    listing: "ListProviders",
    choose: "ChooseDefaultModel",
    http: "Http",
) -> "Diagnose":
    from ama.application.models.diagnose import Diagnose

    return Diagnose(settings, resolve, listing, choose, http.check_route)


def _refresh_metadata(
    launch: Launch, paths: Paths, http: "Http", clock: Clock
) -> "RefreshMetadata":
    from ama.adapters.catalog.bundled import REFRESH_FILE
    from ama.adapters.catalog.refresh import ModelsDev
    from ama.application.models.refresh_metadata import RefreshMetadata

    url = launch.environ.get("AMA_MODELS_DEV_URL")
    source = ModelsDev(http, url, paths.data_dir / REFRESH_FILE)
    return RefreshMetadata(_catalog(launch, paths), source, clock)


class ModelsWiring(WireWiring):
    catalog = providers.Singleton(_catalog, BaseWiring.launch, ConfigWiring.paths)
    stored_keys = providers.Callable(_stored, ConfigWiring.auth_stores)
    keys = providers.Callable(_keys, BaseWiring.launch, stored_keys, ConfigWiring.environ)
    registry = providers.Singleton(
        _registry,
        BaseWiring.launch,
        ConfigWiring.paths,
        catalog,
        ConfigWiring.settings,
        stored_keys,
        ConfigWiring.environ,
        BaseWiring.secrets,
    )
    resolve_model = providers.Singleton(ResolveModel, registry, keys)
    # Called with another `registry` and `given`, it serves a provider that is not saved yet.
    find_key = providers.Factory(
        FindKey,
        registry=registry,
        read_keys=keys.provider,
        run=_run_key_command,
        secrets=BaseWiring.secrets,
    )
    given_keys = providers.Callable(_given_keys, BaseWiring.launch, resolve_model)
    flavors = providers.Singleton(_flavors, ConfigWiring.settings, catalog, ConfigWiring.environ)
    issuer = providers.Singleton(_issuer, WireWiring.http, BaseWiring.clock, BaseWiring.secrets)
    keep_login_fresh = providers.Singleton(
        _keep_login_fresh, ConfigWiring.auth_stores, flavors, issuer, BaseWiring.clock
    )
    logins = providers.Singleton(_logins, keep_login_fresh, flavors)
    credentials: providers.Provider[Credentials] = providers.Singleton(
        RouteCredentials, providers.Factory(find_key, given=given_keys), logins.provider
    )
    local_models = providers.Singleton(_local_models, WireWiring.http)
    choose_default_model = providers.Singleton(
        _choose_default_model, ConfigWiring.settings, resolve_model, local_models
    )
    # With the keys of this moment: the user may have stored one, or signed in, since the start.
    list_models = providers.Factory(_list_models, providers.Factory(ResolveModel, registry, keys))
    list_providers = providers.Factory(_list_providers, registry, keys)
    diagnose = providers.Factory(
        _diagnose,
        ConfigWiring.settings,
        resolve_model,
        list_providers,
        choose_default_model,
        WireWiring.http,
    )
    refresh_metadata = providers.Factory(
        _refresh_metadata, BaseWiring.launch, ConfigWiring.paths, WireWiring.http, BaseWiring.clock
    )
