"""A provider and its channels, after the user's config is merged over the built-in data."""

from collections.abc import Mapping
from dataclasses import field

from ama.domain.models.facts import ModelFacts, Switches
from ama.domain.models.model import Api, AuthHeader
from ama.domain.text import shown
from ama.domain.value import value

LONE_CHANNEL = "default"
"""The name of the only channel of a provider that declares none."""
INTL_SUFFIX = "-intl"
"""Ends the name of a channel at a Chinese vendor's international site."""


@value
class Channel:
    """One protocol at one address, with the request settings that it inherits from its provider."""

    name: str
    api: Api
    base_url: str
    """Empty if each model has an address of its own."""
    declared: bool = True
    """False for a protocol at the provider's own address, which a model selects by `api`."""
    key: str = field(default="", repr=False)
    """The channel's own key as the config gives it: the key, `$VARIABLE` or `!command`."""
    auth_header: AuthHeader | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    compat: Switches = field(default_factory=dict)

    @property
    def declared_name(self) -> str | None:
        """The name as it appears after the `@` of a model reference."""
        return self.name if self.declared else None

    @property
    def is_intl(self) -> bool:
        return self.name.endswith(INTL_SUFFIX)

    @property
    def shown_url(self) -> str:
        return shown(self.base_url) or "-"

    @property
    def endpoint(self) -> tuple[Api, str]:
        """Equal for channels that reach the same place."""
        optional = "/v1" if self.api == "anthropic-messages" else ""
        return self.api, self.base_url.rstrip("/").removesuffix(optional)


@value
class Provider:
    """A vendor, relay or local server."""

    id: str
    channels: Mapping[str, Channel]
    """By name, the default first. There is always at least one."""
    models: Mapping[str, ModelFacts] = field(default_factory=dict, repr=False)
    """The models that the config adds or replaces."""
    overrides: Mapping[str, ModelFacts] = field(default_factory=dict, repr=False)
    """The config's changes to single facts of known models."""
    key: str | None = field(default=None, repr=False)
    """As the config gives it: the key, `$VARIABLE` or `!command`."""
    key_variables: tuple[str, ...] = ()
    bearer_variables: tuple[str, ...] = ()
    """Those of `key_variables` that hold a bearer token, which is what relays hand out."""
    intl_variables: tuple[str, ...] = ()
    """Those of `key_variables` that hold a key of the international site."""
    url_variable: str | None = None
    """The variable that may give its address."""
    requires_key: bool = True
    subscription: bool = False
    """Paid for by a plan, and reached with a login instead of a key."""
    price_multiplier: float = 1
    peak_hours: tuple[int, ...] = ()
    """The weekday hours, in UTC, of its listed prices. At other times it bills half."""
    vendors: tuple[str, ...] = ()
    """Its names on models.dev. A second one is that of its international site."""
    uses_models_dev: bool = True
    catalog_api: Api | None = None
    """The protocol for the catalog's models when the provider is pointed at another address."""
    relay_api: Api | None = None
    """The protocol on which relays were measured to serve its models best, if not its own."""
    suggested_model: str | None = None
    builtin: bool = False
    configured: bool = False
    """The config mentions it."""
    relay: bool = False
    """A built-in provider that was pointed away from its vendor."""
    url_origin: str = "config"
    """Where the address comes from: `built-in`, `config`, `auth.json` or a `$VARIABLE`."""
    has_unused_url: bool = False
    """The config gives it an address beside channels, which have their own."""
    for_tests: bool = False
    hidden: bool = False
    """Left out of lists and of the choice of a default, but usable by name."""

    @property
    def is_vendor(self) -> bool:
        """Whether it is a built-in provider at its own address."""
        return self.builtin and not self.relay

    @property
    def default_channel(self) -> Channel:
        return next(iter(self.channels.values()))

    def channel(self, name: str | None) -> Channel:
        """The channel of that name, or the default one for None."""
        return self.channels[name] if name else self.default_channel

    def other_region(self, channel: Channel) -> Channel | None:
        """The channel to try at the vendor's other site, on the same protocol if it has one."""
        others = [each for each in self.channels.values() if each.is_intl != channel.is_intl]
        same_api = (each for each in others if each.api == channel.api)
        return next(same_api, others[0]) if others else None
