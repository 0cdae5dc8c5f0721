import re
from collections.abc import Mapping, Sequence
from dataclasses import field

from ama.application.keys.store_key import usable_key
from ama.application.ports.auth_store import AuthEntry
from ama.application.ports.notices import Warn
from ama.application.ports.relay_dialogue import RelayDialogue
from ama.domain.errors import ModelError
from ama.domain.models.keys import KeyLookup
from ama.domain.models.provider import Provider, Row
from ama.domain.relays.address import origin_of
from ama.domain.relays.channels import Channel
from ama.domain.value import value


@value
class KeyPlace:
    provider_fields: Row = field(default_factory=dict)
    channel_fields: Row = field(default_factory=dict)
    """For each new channel."""
    typed: str = field(default="", repr=False)
    """For auth.json."""


@value
class PlaceKey:
    """Decides which key a server gets and where it is kept, so that no other host gets it."""

    keys: KeyLookup
    stored: Mapping[str, AuthEntry]
    environ: Mapping[str, str]
    warn: Warn

    def __call__(
        self,
        provider: Provider,
        channels: Sequence[Channel],
        existing: Sequence[Channel],
        variable: str | None,
        user: RelayDialogue,
    ) -> KeyPlace:
        trusted = {origin_of(channel.base_url) for channel in existing}
        others = sorted({origin_of(c.base_url) for c in channels} - trusted) if existing else []
        # A key whose variable is unset today would go to the new host tomorrow.
        is_set_up = provider.id in self.stored or "apiKey" in provider.row
        has_key = is_set_up or self.keys.has_key(provider)
        if variable is not None:
            fields = {"apiKey": self._reference(variable)}
            if not (is_set_up or others):
                return KeyPlace(fields)
            if provider.id not in self.stored and provider.row.get("apiKey") == fields["apiKey"]:
                return KeyPlace()
            if any(channel in existing for channel in channels):
                self.warn(f"{provider.id}'s channels keep their key; ${variable} is for new ones.")
            return KeyPlace(channel_fields=fields)
        typed = "" if has_key or not provider.requires_key else user.ask_key(provider.id).strip()
        if others and (has_key or typed):
            # A typed key becomes the provider's, so its older hosts get it too.
            user.allow_key_reuse(provider.id, others if has_key else sorted(trusted))
        if typed:
            return KeyPlace(typed=usable_key(typed))
        return KeyPlace() if has_key or existing else KeyPlace({"requiresApiKey": False})

    def _reference(self, name: str) -> str:
        if re.fullmatch(r"[A-Za-z_]\w*", name) and self.environ.get(name, "").strip():
            return f"${name}"
        # What looks like no variable's name may be the key itself.
        which = name if re.fullmatch(r"[A-Z][A-Z0-9_]*", name) else "That variable"
        raise ModelError(
            f"{which} is not set. --key-env takes the name of an exported variable that "
            "holds the key, with no $ before it.",
            code="key_missing",
        )
