from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from dependency_injector import providers

from ama.application.call_model import CallModel
from ama.application.models.registry import Registry
from ama.application.ports.auth_store import AuthEntry
from ama.application.ports.clock import Clock
from ama.application.ports.credentials import Credentials
from ama.application.ports.model_lists import ModelLists
from ama.application.relays.add_provider import AddProvider, SurveyWith
from ama.application.relays.check_model import CheckModel
from ama.application.relays.discover_models import DiscoverModels
from ama.application.relays.extend_provider import ExtendProvider
from ama.application.relays.fetch_models import FetchModels
from ama.application.relays.list_channels import ListChannels
from ama.application.relays.measure_channel import MeasureChannel
from ama.application.relays.place_key import PlaceKey
from ama.application.relays.probe_cache import ProbeCache
from ama.application.relays.probe_channels import ProbeChannels
from ama.application.relays.probe_model import ProbeModel
from ama.application.relays.refresh_provider import RefreshProvider
from ama.application.relays.remove_provider import RemoveProvider
from ama.application.relays.save_addition import SaveAddition
from ama.application.relays.save_cache_facts import SaveCacheFacts
from ama.application.relays.survey_models import SurveyModels
from ama.container.base import BaseWiring
from ama.container.calls import CallsWiring
from ama.container.config import ConfigWiring
from ama.container.launch import Launch
from ama.container.models import ModelsWiring
from ama.container.wire import WireWiring
from ama.domain.models.keys import KeyLookup
from ama.domain.secrets import Secrets
from ama.domain.settings import Settings

if TYPE_CHECKING:
    from ama.adapters.wire.http import Http


def _model_lists(http: "Http", clock: Clock, secrets: Secrets, settings: Settings) -> ModelLists:
    from ama.adapters.listing.http_lists import HttpModelLists

    return HttpModelLists(http, clock, secrets, settings.chatgpt.client_version)


def _survey_models(registry: Registry, lists: ModelLists, call: CallModel) -> SurveyModels:
    probe_channels = ProbeChannels(ProbeModel(call, call.clock), call.clock)
    return SurveyModels(registry, FetchModels(lists, call.credentials), probe_channels)


def _survey_with(
    lists: ModelLists,
    call: CallModel,
    find_key: Callable[..., Credentials],
    stored: Mapping[str, AuthEntry],
    environ: Mapping[str, str],
) -> SurveyWith:
    def survey(registry: Registry, unsaved: Mapping[str, AuthEntry]) -> SurveyModels:
        keys = KeyLookup({**stored, **unsaved}, environ, environ)
        credentials = find_key(registry=registry, read_keys=lambda: keys, given={})
        return _survey_models(registry, lists, replace(call, credentials=credentials))

    return survey


def _read_json(launch: Launch, name: str) -> object:
    from ama.adapters.config import jsonc

    return jsonc.read(Path(launch.cwd, name))


class RelaysWiring(CallsWiring):
    model_lists = providers.Singleton(
        _model_lists, WireWiring.http, BaseWiring.clock, BaseWiring.secrets, ConfigWiring.settings
    )
    survey_models = providers.Factory(
        _survey_models, ModelsWiring.registry, model_lists, CallsWiring.call_model
    )
    survey_with = providers.Factory(
        _survey_with,
        model_lists,
        CallsWiring.call_model,
        ModelsWiring.find_key.provider,
        ModelsWiring.stored_keys,
        ConfigWiring.environ,
    )
    save_addition = providers.Factory(
        SaveAddition,
        ConfigWiring.config_editor,
        ConfigWiring.auth_store,
        ModelsWiring.registry,
        ConfigWiring.initialize.provider,
    )
    extend_provider = providers.Factory(ExtendProvider, save_addition)
    place_key = providers.Factory(
        PlaceKey,
        ModelsWiring.keys,
        ModelsWiring.stored_keys,
        ConfigWiring.environ,
        BaseWiring.launch.provided.warn,
    )
    add_provider = providers.Factory(
        AddProvider,
        ModelsWiring.registry,
        place_key,
        ConfigWiring.settings.provided.default_model,
        survey_with,
        extend_provider,
    )
    refresh_provider = providers.Factory(
        RefreshProvider, ModelsWiring.resolve_model, survey_models, extend_provider
    )
    discover_models = providers.Factory(
        DiscoverModels, ModelsWiring.resolve_model, survey_models, save_addition
    )
    remove_provider = providers.Factory(
        RemoveProvider, ConfigWiring.config_editor, ConfigWiring.auth_store, ModelsWiring.catalog
    )
    list_channels = providers.Factory(ListChannels, ModelsWiring.resolve_model)
    check_model = providers.Factory(CheckModel, CallsWiring.call_model, BaseWiring.clock)
    probe_cache = providers.Factory(ProbeCache, CallsWiring.call_model, BaseWiring.clock)
    save_cache_facts = providers.Factory(
        SaveCacheFacts, ConfigWiring.config_editor, ConfigWiring.initialize.provider
    )
    measure_channel = providers.Factory(MeasureChannel, CallsWiring.call_model, BaseWiring.clock)
    # Calling it does the work.
    read_json = providers.Callable(_read_json, BaseWiring.launch)
