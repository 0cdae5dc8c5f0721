"""The channels on which a server's models may be tried."""

import re
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from ama.domain.config import CHANNEL_NAME
from ama.domain.errors import UsageError
from ama.domain.models.model import Api
from ama.domain.models.provider import Provider, Row
from ama.domain.relays.address import base_url_of, spellings_of

SHORT_NAMES: dict[Api, str] = {
    "openai-completions": "chat",
    "openai-responses": "responses",
    "anthropic-messages": "messages",
    "google-generative-ai": "gemini",
}
RELAY_APIS: tuple[Api, ...] = ("openai-completions", "openai-responses", "anthropic-messages")
LONE_CHANNEL = "default"
"""The name of a provider's own `api` and `baseUrl`, where it has no `channels`."""


class Channel(NamedTuple):
    name: str
    api: Api
    base_url: str
    declared: bool = True
    """False for a protocol at the provider's own address, which a model selects by `api`."""

    @property
    def row(self) -> Row:
        return {"api": self.api, "baseUrl": self.base_url}

    @property
    def endpoint(self) -> tuple[Api, str]:
        """Equal for channels that reach the same place."""
        optional = "/v1" if self.api == "anthropic-messages" else ""
        return self.api, self.base_url.rstrip("/").removesuffix(optional)


def api_named(text: str) -> Api:
    for api, short in SHORT_NAMES.items():
        if text in (api, short):
            return api
    raise UsageError(f"'{text}' is no protocol. Use one of: {', '.join(SHORT_NAMES)}.")


def parse_channels(texts: Sequence[str]) -> list[Channel]:
    channels: dict[str, Channel] = {}
    for text in texts:
        parts = re.fullmatch(f"({CHANNEL_NAME})=([\\w-]+)@(.+)", text.strip())
        if not parts:
            raise UsageError(
                "Write a channel as NAME=API@URL, such as "
                "chat=openai-completions@https://relay.example/v1."
            )
        if parts[1] in channels:
            raise UsageError(f"Two channels are named '{parts[1]}'. Rename one.")
        channels[parts[1]] = Channel(parts[1], api_named(parts[2]), base_url_of(parts[3]))
    return list(channels.values())


def readings_of(named: list[Channel], existing: Sequence[Channel]) -> list[list[Channel]]:
    """As typed, then with a version on the address that lists models; or as saved before."""
    url = listing_channel(named).base_url
    versioned = [
        each._replace(base_url=spellings_of(url, each.api)[-1]) if each.base_url == url else each
        for each in named
    ]
    typed, mended = (len({*existing} & {*reading}) for reading in (named, versioned))
    if named == versioned or typed > mended:
        return [named]
    return [versioned] if mended > typed else [named, versioned]


def derived_channels(base_url: str, apis: Sequence[Api]) -> list[Channel]:
    root = base_url.removesuffix("/v1")
    return [
        Channel(SHORT_NAMES[api], api, root if api == "anthropic-messages" else base_url)
        for api in apis
    ]


def channels_of(provider: Provider) -> list[Channel]:
    """The default first."""
    return [
        Channel(name or LONE_CHANNEL, row["api"], provider.base_url(name))
        for name, row in provider.channels.items()
        if provider.base_url(name)
    ]


def reachable_channels(provider: Provider) -> list[Channel]:
    """The channels of a provider that has a server to ask."""
    channels = [channel for channel in channels_of(provider) if channel.api in SHORT_NAMES]
    if not channels:
        raise UsageError(
            f"{provider.id} has no server of its own to ask. "
            f"`ama models list {provider.id}` shows its models."
        )
    if provider.default_channel:
        return channels
    return [each._replace(name=SHORT_NAMES[each.api], declared=False) for each in channels]


def protocols_of(provider: Provider) -> list[Channel]:
    """One channel for each protocol that the provider's server may speak, its own first."""
    own = reachable_channels(provider)
    if provider.subscription:
        return own[:1]
    if provider.default_channel:
        first_of = {channel.api: channel for channel in reversed(own)}
        return [channel for channel in own if first_of[channel.api] is channel]
    api, url = own[0].api, own[0].base_url
    is_vendor = provider.builtin and not provider.relay
    others = RELAY_APIS if api in RELAY_APIS and not is_vendor else ()
    return [
        Channel(SHORT_NAMES[each], each, url, declared=False)
        for each in dict.fromkeys((api, *others))
    ]


def beside(existing: Sequence[Channel], wanted: Sequence[Channel], *, named: bool) -> list[Channel]:
    """The wanted channels, none of which redefines one that exists. `named`: by the user."""
    taken = {channel.name: channel for channel in existing}
    fitted = []
    for channel in wanted:
        same = [each for each in existing if each.endpoint == channel.endpoint]
        if twin := next((each for each in same if each.name == channel.name or not named), None):
            fitted.append(twin)
        elif channel.name not in taken:
            fitted.append(channel)
        elif named:
            raise UsageError(
                f"The channel '{channel.name}' exists with another protocol or address. "
                "Choose another name, or change it with `ama config edit`."
            )
        else:
            names = (f"{channel.name}-{number}" for number in count(2))
            fitted.append(channel._replace(name=next(n for n in names if n not in taken)))
    return fitted


def by_preference(channels: Sequence[Channel], prefer: Sequence[str]) -> list[Channel]:
    """`prefer` names channels or protocols. The others follow, in the order that they had."""
    known = {*SHORT_NAMES.values(), *(channel.name for channel in channels)}
    if unknown := [name for name in prefer if name not in known]:
        choices = ", ".join(channel.name for channel in channels)
        raise UsageError(f"--prefer: there is no channel '{unknown[0]}'. Choose from {choices}.")

    def rank(channel: Channel) -> int:
        names = (channel.name, SHORT_NAMES.get(channel.api))
        return next((prefer.index(name) for name in names if name in prefer), len(prefer))

    return sorted(channels, key=rank)


def listing_channel(channels: Sequence[Channel]) -> Channel:
    return next((each for each in channels if each.api.startswith("openai")), channels[0])
