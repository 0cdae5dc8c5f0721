"""Reading an address that a user pasted, and working out the channels to try there."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from urllib.parse import urlsplit

from ama.domain.config import CHANNEL_NAME
from ama.domain.errors import UsageError
from ama.domain.models.model import Api
from ama.domain.models.provider import Channel, Provider
from ama.domain.phrase import phrase, with_commas
from ama.domain.text import is_url

_ENDPOINT = r"/((chat/)?completions|responses|messages|models(/[^/]+:\w+Content)?)$"
_VERSION = r"/v\d+\w*$"
SHORT_NAMES: dict[Api, str] = {
    "openai-completions": "chat",
    "openai-responses": "responses",
    "anthropic-messages": "messages",
    "google-generative-ai": "gemini",
}
RELAY_APIS: tuple[Api, ...] = ("openai-completions", "openai-responses", "anthropic-messages")


def base_url_of(pasted: str) -> str:
    """The address less a trailing slash and the path of any one endpoint."""
    text = pasted.strip()
    # No message repeats the address before this check: it may hold a key.
    if re.search(r"[?#]|^[^/]*(//)?[^/]*@", text):
        raise UsageError(
            phrase(
                "The address holds a user, a password or a query. Give it without them, as in "
                "https://relay.example/v1; the key comes from stdin or --key-env."
            )
        )
    if not is_url(text):
        guess = f"https://{text}" if "://" not in text and "." in text else ""
        example = guess if is_url(guess) else "https://relay.example/v1"
        raise UsageError(
            phrase("The address is no http(s) URL. Write it as {example}", example=example)
        )
    url = urlsplit(text)
    return f"{url.scheme}://{url.netloc}{re.sub(_ENDPOINT, '', url.path.rstrip('/'))}"


def spellings_of(base_url: str, api: Api) -> list[str]:
    """The addresses to try: as given, then with the version that people often leave out."""
    if re.search(_VERSION, urlsplit(base_url).path) or api == "anthropic-messages":
        return [base_url]
    return [base_url, base_url + ("/v1beta" if api == "google-generative-ai" else "/v1")]


def origin_of(url: str) -> str:
    """The scheme, host and port, which is what a key is tied to."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"


def api_named(text: str) -> Api:
    for api, short in SHORT_NAMES.items():
        if text in (api, short):
            return api
    raise UsageError(
        phrase(
            "'{text}' is no protocol. Use one of: {choices}.",
            text=text,
            choices=with_commas(SHORT_NAMES),
        )
    )


def parse_channels(texts: Sequence[str]) -> list[Channel]:
    channels: dict[str, Channel] = {}
    for text in texts:
        parts = re.fullmatch(f"({CHANNEL_NAME})=([\\w-]+)@(.+)", text.strip())
        if not parts:
            raise UsageError(
                phrase(
                    "Write a channel as NAME=API@URL, such as "
                    "chat=openai-completions@https://relay.example/v1."
                )
            )
        if parts[1] in channels:
            raise UsageError(phrase("Two channels are named '{name}'. Rename one.", name=parts[1]))
        channels[parts[1]] = Channel(parts[1], api_named(parts[2]), base_url_of(parts[3]))
    return list(channels.values())


def readings_of(named: list[Channel], existing: Sequence[Channel]) -> list[list[Channel]]:
    """The ways to read typed channels: as typed, then with a version added to the address.

    A reading that matches the saved channels is the only one.
    """
    url = listing_channel(named).base_url
    versioned = [
        replace(each, base_url=spellings_of(url, each.api)[-1]) if each.base_url == url else each
        for each in named
    ]
    typed, mended = (sum(each in existing for each in reading) for reading in (named, versioned))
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
    """The name, protocol and address of each channel that has an address, the default first."""
    return [Channel(c.name, c.api, c.base_url) for c in provider.channels.values() if c.base_url]


def reachable_channels(provider: Provider) -> list[Channel]:
    """The channels of a provider that has a server to ask."""
    channels = [channel for channel in channels_of(provider) if channel.api in SHORT_NAMES]
    if not channels:
        raise UsageError(
            phrase(
                "{provider} has no server of its own to ask. `ama models list {provider}` shows "
                "its models.",
                provider=provider.id,
            )
        )
    if provider.default_channel.declared:
        return channels
    return [replace(each, name=SHORT_NAMES[each.api], declared=False) for each in channels]


def protocols_of(provider: Provider) -> list[Channel]:
    """One channel for each protocol that the provider's server may speak, its own first."""
    own = reachable_channels(provider)
    if provider.subscription:
        return own[:1]
    if provider.default_channel.declared:
        first_of = {channel.api: channel for channel in reversed(own)}
        return [channel for channel in own if first_of[channel.api] is channel]
    api, url = own[0].api, own[0].base_url
    others = RELAY_APIS if api in RELAY_APIS and not provider.is_vendor else ()
    return [
        Channel(SHORT_NAMES[each], each, url, declared=False)
        for each in dict.fromkeys((api, *others))
    ]


def beside(existing: Sequence[Channel], wanted: Sequence[Channel], *, named: bool) -> list[Channel]:
    """Fit the wanted channels in beside the existing ones. `named`: the user chose the names."""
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
                phrase(
                    "The channel '{channel}' exists with another protocol or address. Choose "
                    "another name, or change it with `ama config edit`.",
                    channel=channel.name,
                )
            )
        else:
            names = (f"{channel.name}-{number}" for number in count(2))
            fitted.append(replace(channel, name=next(n for n in names if n not in taken)))
    return fitted


def by_preference(channels: Sequence[Channel], prefer: Sequence[str]) -> list[Channel]:
    """Sort channels by `prefer`, which names channels or protocols. The rest keep their order."""
    known = {*SHORT_NAMES.values(), *(channel.name for channel in channels)}
    if unknown := [name for name in prefer if name not in known]:
        choices = with_commas(channel.name for channel in channels)
        raise UsageError(
            phrase(
                "--prefer: there is no channel '{name}'. Choose from {choices}.",
                name=unknown[0],
                choices=choices,
            )
        )

    def rank(channel: Channel) -> int:
        names = (channel.name, SHORT_NAMES.get(channel.api))
        return next((prefer.index(name) for name in names if name in prefer), len(prefer))

    return sorted(channels, key=rank)


def listing_channel(channels: Sequence[Channel]) -> Channel:
    """The channel on which to ask for the list of models."""
    return next((each for each in channels if each.api.startswith("openai")), channels[0])
