"""Putting a provider, one of its channels and a model's facts together as a `Model`."""

from collections.abc import Sequence
from dataclasses import replace

from ama.domain.errors import ModelError
from ama.domain.models.compat import CompatTable
from ama.domain.models.facts import (
    DEFAULT_MAX_TOKENS,
    NO_FACTS,
    Layer,
    ModelFacts,
    PriceList,
    Switches,
    merged,
    origins_of,
)
from ama.domain.models.model import Api, Compat, Model, ModelRef, PromptCache, Sibling
from ama.domain.models.provider import Channel, Provider
from ama.domain.phrase import either, phrase
from ama.domain.usage import Prices
from ama.domain.value import value


@value
class Maker:
    """The built-in provider whose model a relay serves."""

    id: str
    api: Api
    """The protocol to prefer for the model."""
    switches: Switches
    """What its catalog says about requests for the model."""


def assemble_model(
    provider: Provider,
    model_id: str,
    channel_name: str | None,
    layers: Sequence[Layer],
    table: CompatTable,
    *,
    in_catalog: bool,
    maker: Maker | None = None,
    sibling: tuple[str, PriceList | None] | None = None,
) -> Model:
    """The model on that channel, or on its preferred one. Raises ModelError if it is not there.

    `sibling` is the id and prices of the older model that the layers describe, if they do.
    """
    serving = _serving_channels(provider, merged(layers), in_catalog=in_catalog)
    channel = _chosen_channel(provider, model_id, serving, channel_name)
    if channel.declared and (by_channel := merged(layers, "config").by_channel):
        layers = [*layers, ("config", by_channel.get(channel.name, NO_FACTS))]
    facts, origins, written = merged(layers), origins_of(layers), merged(layers, "config")

    catalog_api = provider.catalog_api if in_catalog and not channel.declared else None
    api = written.api or catalog_api or channel.api
    url = (written.base_url or channel.base_url).rstrip("/")
    if not url:
        raise ModelError(
            phrase(
                "{provider} has no address. Set {url_variable} to that of your resource, or put "
                "it in providers.{provider}.baseUrl.",
                provider=provider.id,
                url_variable=provider.url_variable,
            ),
            code="address_missing",
        )
    # A relay's own models need not speak the dialect of the vendor whose id the relay borrows.
    dialect = table.dialect_of(provider.id if in_catalog or not provider.relay else None, url)
    of_maker: Switches = {}
    relayed = False
    if maker and dialect is None:
        dialect, of_maker, relayed = maker.id, maker.switches, True
    switches = {
        **table.switches(dialect, api, url, model_id, relayed=relayed),
        **of_maker,
        **(merged(layers, "catalog").compat or {}),
        **(merged(layers, "server").compat or {}),
        **channel.compat,
        **(written.compat or {}),
    }
    compat = Compat(**switches)

    if compat.supports_ollama_api and origins["context_window"] not in ("server", "config"):
        # Ollama loads a model with a window of its own, and silently cuts what is past it.
        facts = replace(facts, context_window=None, input_limit=None)
        origins["context_window"] = origins["input_limit"] = "default"

    def completed(listed: PriceList | None) -> Prices | None:
        if listed is None or provider.subscription:
            return None
        return listed.completed(
            provider.price_multiplier, long_write_factor=_long_write_factor(api, compat)
        )

    has_vendors_prices = provider.is_vendor and origins["prices"] != "config"
    if provider.price_multiplier != 1:
        origins["prices"] = "config"
    window, input_limit = facts.context_window, facts.input_limit
    return Model(
        provider.id,
        model_id,
        api,
        url,
        channel.declared_name,
        name=model_id if facts.name is None else facts.name,
        auth_header=channel.auth_header,
        headers={**channel.headers, **(written.headers or {})},
        compat=compat,
        context_window=window,
        input_limit=input_limit if input_limit and window and input_limit < window else None,
        max_tokens=facts.max_tokens or DEFAULT_MAX_TOKENS,
        reasoning=bool(facts.reasoning),
        accepts_images=bool(facts.accepts_images),
        thinking_map=facts.thinking_map or {},
        prices=completed(facts.prices),
        peak_hours=provider.peak_hours if has_vendors_prices else (),
        sibling=Sibling(sibling[0], completed(sibling[1])) if sibling else None,
        prompt_cache=PromptCache(**(facts.prompt_cache or {})),
        sampling_params=facts.sampling_params or {},
        subscription=provider.subscription,
        status=facts.status,
        calls_tools=facts.calls_tools is not False,
        channels=tuple(each.name for each in serving if each.declared),
        origins=origins,
    )


def _long_write_factor(api: Api, compat: Compat) -> float | None:
    """What a write for the long lifetime costs, as a multiple of input. None: as any write."""
    if api == "anthropic-messages" or compat.cache_control_format == "anthropic":
        return 2.0
    return 2.5 if api == "openai-responses" and compat.supports_explicit_prompt_cache_mode else None


def _serving_channels(provider: Provider, facts: ModelFacts, *, in_catalog: bool) -> list[Channel]:
    """The channels that serve a model, the preferred one first."""
    channels = provider.channels
    if named := [channels[name] for name in facts.channels or () if name in channels]:
        return named
    if not in_catalog and not provider.subscription:
        return [provider.default_channel]
    serving = [
        each for each in channels.values() if each.name not in (facts.without_channels or ())
    ]
    return sorted(serving, key=lambda each: each.api != facts.api) or [provider.default_channel]


def _chosen_channel(
    provider: Provider, model_id: str, serving: Sequence[Channel], name: str | None
) -> Channel:
    for channel in serving:
        if name in (None, channel.name):
            return channel
    refs = (str(ModelRef(provider.id, model_id, each.declared_name)) for each in serving)
    raise ModelError(
        phrase(
            "{provider}/{model} has no channel '{name}'. Use {refs}.",
            provider=provider.id,
            model=model_id,
            name=name,
            refs=either(refs),
        ),
        code="channel_not_mounted",
    )
