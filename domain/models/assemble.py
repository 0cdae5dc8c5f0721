"""Putting a provider, one of its channels and a model's facts together."""

from collections.abc import Sequence

from ama.domain.errors import ModelError
from ama.domain.models.compat import compat_from, inferred_switches
from ama.domain.models.facts import DEFAULT_MAX_TOKENS, Layer, merge_layers, prices_from
from ama.domain.models.model import AuthHeader, Model, ModelRef, PromptCache
from ama.domain.models.provider import Provider, Row, overlay

_AUTH_HEADERS = {
    "authorization-bearer": AuthHeader("Authorization", "Bearer "),
    "x-api-key": AuthHeader("x-api-key"),
    "x-goog-api-key": AuthHeader("x-goog-api-key"),
}


def mounted_channels(provider: Provider, facts: Row, *, in_catalog: bool) -> list[str | None]:
    """The channels that serve a model, the preferred one first."""
    if named := [name for name in facts.get("channels", ()) if name in provider.channels]:
        return named
    if not in_catalog and not provider.subscription:
        return [provider.default_channel]
    served = [name for name in provider.channels if name not in facts.get("withoutChannels", ())]
    wanted_api = facts.get("api")
    served.sort(key=lambda name: provider.channels[name]["api"] != wanted_api)
    return served or [provider.default_channel]


def assemble_model(
    provider: Provider,
    model_id: str,
    channel: str | None,
    layers: Sequence[Layer],
    compat_table: Row,
    *,
    in_catalog: bool,
) -> Model:
    facts, origins = merge_layers(layers)
    mounted = mounted_channels(provider, facts, in_catalog=in_catalog)
    if channel is None or (channel == "default" and mounted == [None]):
        channel = mounted[0]
    elif channel not in mounted:
        refs = (ModelRef(provider.id, model_id, each) for each in mounted)
        raise ModelError(
            f"{provider.id}/{model_id} has no channel '{channel}'. "
            f"Use {' or '.join(map(str, refs))}.",
            code="channel_not_mounted",
        )

    written = overlay(*(row for origin, row in layers if origin == "config"))
    known = overlay(*(row for origin, row in layers if origin == "catalog"))
    on_channel = written.get("byChannel", {}).get(channel, {})
    endpoint = overlay(provider.row, provider.channels[channel], written, on_channel)
    if channel is None and in_catalog and "api" not in written:
        endpoint["api"] = provider.row.get("catalogApi", endpoint["api"])
    api, url = endpoint["api"], endpoint["baseUrl"].rstrip("/")
    # A relay's own models need not speak the dialect of the vendor whose id the relay borrows.
    dialect = provider.id if in_catalog or not provider.relay else None
    inferred = inferred_switches(compat_table, dialect, api, url, model_id)
    compat = compat_from({**inferred, **known.get("compat", {}), **endpoint.get("compat", {})})

    if any(part in url for part in compat_table["ownWindowUrls"]):
        # Such a server loads a model with a window of its own, and silently cuts what is past it.
        for key in ("contextWindow", "inputLimit"):
            if origins[key] != "config":
                facts[key], origins[key] = None, "default"
    prices = prices_from(
        {} if provider.subscription else facts.get("cost", {}),
        multiplier=provider.row.get("priceMultiplier", 1),
        long_costs_more=api == "anthropic-messages" or compat.cache_control_format == "anthropic",
    )
    window, input_limit = facts.get("contextWindow"), facts.get("inputLimit")
    cache = overlay(facts, on_channel).get("promptCache", {})
    if "promptCache" in on_channel:
        origins["promptCache"] = "config"
    return Model(
        provider.id,
        model_id,
        api,
        url,
        channel,
        name=facts.get("name", model_id),
        auth_header=_auth_header(endpoint.get("authHeader")),
        headers=endpoint.get("headers", {}),
        compat=compat,
        context_window=window,
        input_limit=input_limit if input_limit and window and input_limit < window else None,
        max_tokens=facts.get("maxTokens", DEFAULT_MAX_TOKENS),
        reasoning=facts.get("reasoning", False),
        accepts_images="image" in facts.get("input", ()),
        thinking_map=facts.get("thinkingLevelMap", {}),
        prices=prices,
        prompt_cache=PromptCache(cache.get("short"), cache.get("long"), cache.get("minTokens")),
        sampling_params=facts.get("samplingParams", {}),
        subscription=provider.subscription,
        status=facts.get("status"),
        calls_tools=facts.get("toolCall", True),
        channels=tuple(filter(None, mounted)),
        origins=origins,
    )


def _auth_header(written: str | Row | None) -> AuthHeader | None:
    if written is None or isinstance(written, str):
        return _AUTH_HEADERS.get(written or "")
    return AuthHeader(written["header"], written.get("prefix", ""))
