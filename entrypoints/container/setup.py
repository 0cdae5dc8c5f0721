from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from dependency_injector import containers, providers
from dependency_injector.providers import DependenciesContainer, Factory, Singleton

from ama.adapters.catalog.bundled import REFRESH_FILE
from ama.adapters.catalog.models_dev import ModelsDev
from ama.adapters.config import jsonc
from ama.adapters.config.effective import effective_settings
from ama.adapters.config.paths import create_config_folder
from ama.adapters.config.provider_patch import ConfigPatchWriter
from ama.adapters.config.text_editor import open_in_editor
from ama.adapters.model_lists import HttpModelLists
from ama.application.call_model import CallModel
from ama.application.keys import ListKeys, RemoveKey, StoreKey
from ama.application.models.listing import ListChannels, ListProviders
from ama.application.models.refresh_metadata import RefreshMetadata
from ama.application.models.registry import Registry
from ama.application.ports.keys import Credentials
from ama.application.ports.setup import ModelLists
from ama.application.relays.add_provider import AddProvider, PlaceKey, SurveyWith
from ama.application.relays.check_model import CheckModel, ProbeCache, SaveCacheFacts
from ama.application.relays.extend_provider import (
    DiscoverModels,
    ExtendProvider,
    RefreshProvider,
    SavePatch,
)
from ama.application.relays.measure_channel import MeasureChannel
from ama.application.relays.probe_channels import ProbeChannels, ProbeModel
from ama.application.relays.remove_provider import RemoveProvider
from ama.application.relays.survey_models import FetchModels, SurveyModels
from ama.common.language import translate
from ama.domain.models.keys import KeyLookup, StoredCredential


def _survey_models(registry: Registry, lists: ModelLists, call: CallModel) -> SurveyModels:
    probe_channels = ProbeChannels(ProbeModel(call, call.clock), call.clock)
    return SurveyModels(registry, FetchModels(lists, call.credentials), probe_channels)


def _survey_with(
    lists: ModelLists,
    call: CallModel,
    find_key: Callable[..., Credentials],
    stored: Mapping[str, StoredCredential],
    environ: Mapping[str, str],
) -> SurveyWith:
    def survey(registry: Registry, unsaved: Mapping[str, StoredCredential]) -> SurveyModels:
        keys = KeyLookup({**stored, **unsaved}, environ, environ)
        credentials = find_key(registry=registry, read_keys=lambda: keys, given={})
        return _survey_models(registry, lists, replace(call, credentials=credentials))

    return survey


def _read_json(cwd: str, name: str) -> object:
    return jsonc.read(Path(cwd, name))


class Setup(containers.DeclarativeContainer):
    """The commands that set ama up and check it: config, keys, relays and probes."""

    shared = DependenciesContainer()
    config = DependenciesContainer()
    models = DependenciesContainer()

    loaded_config = Singleton(effective_settings, config.layers)
    # Calling one of these three does the work.
    create_config_folder = providers.Callable(create_config_folder, config.paths, translate)
    open_in_editor = providers.Callable(open_in_editor, environ=shared.environ)
    read_json = providers.Callable(_read_json, config.folder)

    store_key = Factory(StoreKey, config.auth_store)
    remove_key = Factory(RemoveKey, config.auth_store)
    list_keys = Factory(ListKeys, config.auth_stores)

    list_providers = Factory(ListProviders, models.registry, models.keys)
    list_channels = Factory(ListChannels, models.resolve_model)
    models_dev = Factory(
        ModelsDev,
        shared.http,
        shared.environ.provided.get.call("AMA_MODELS_DEV_URL"),
        Factory(Path, config.paths.provided.data_dir, REFRESH_FILE),
    )
    refresh_metadata = Factory(RefreshMetadata, models.catalog, models_dev, shared.clock)

    model_lists = Singleton(
        HttpModelLists,
        shared.http,
        shared.clock,
        shared.secrets,
        config.settings.provided.chatgpt.client_version,
    )
    survey_models = Factory(_survey_models, models.registry, model_lists, models.call_model)
    survey_with = Factory(
        _survey_with,
        model_lists,
        models.call_model,
        models.find_key.provider,
        config.stored_keys,
        config.key_environ,
    )
    save_patch = Factory(
        SavePatch,
        Factory(ConfigPatchWriter, config.config_editor, models.configured_providers),
        config.auth_store,
        config.initialize.provider,
    )
    extend_provider = Factory(ExtendProvider, save_patch)
    add_provider = Factory(
        AddProvider,
        models.registry,
        Factory(PlaceKey, models.keys, config.stored_keys, config.key_environ, shared.notify),
        config.settings.provided.default_model,
        survey_with,
        extend_provider,
    )
    refresh_provider = Factory(
        RefreshProvider, models.resolve_model, survey_models, extend_provider
    )
    discover_models = Factory(DiscoverModels, models.resolve_model, survey_models, save_patch)
    remove_provider = Factory(
        RemoveProvider, config.config_editor, config.auth_store, models.catalog
    )

    check_model = Factory(CheckModel, models.call_model, shared.clock)
    probe_cache = Factory(ProbeCache, models.call_model, shared.clock)
    save_cache_facts = Factory(SaveCacheFacts, config.config_editor, config.initialize.provider)
    measure_channel = Factory(MeasureChannel, models.call_model, shared.clock)
