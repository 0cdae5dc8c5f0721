"""What is to be added to a provider. Nothing that it has already is ever changed."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any

from ama.domain.errors import AmaError
from ama.domain.models.provider import DEFAULT_API, Row
from ama.domain.relays.address import origin_of
from ama.domain.relays.channels import LONE_CHANNEL
from ama.domain.value import value


@value
class Addition:
    provider_id: str
    fields: Row = field(default_factory=dict)
    channels: Mapping[str, Row] = field(default_factory=dict)
    """The preferred one first."""
    models: Sequence[Row] = ()
    key: str = field(default="", repr=False)
    """For auth.json."""
    default_model: str | None = None
    key_origins: frozenset[str] | None = None
    """Where the provider's key may go, if this addition has a say in that."""

    def missing_from(self, row: Row) -> dict[str, Any]:
        """The part that the provider's row lacks, in the same shape."""
        if self._clashes_with(row):
            raise changed_meanwhile(self.provider_id)
        present = row.get("channels", {})
        channels = {name: each for name, each in self.channels.items() if name not in present}
        missing = {key: value for key, value in self.fields.items() if key not in row}
        if channels and not present and "baseUrl" in row:
            # Beside `channels` a provider's own address no longer counts, so it becomes the first.
            own = {"api": row.get("api", DEFAULT_API), "baseUrl": row["baseUrl"]}
            channels = {LONE_CHANNEL: own, **channels}
        if channels:
            missing["channels"] = channels
        if channels and not present and "defaultChannel" not in row:
            missing["defaultChannel"] = next(iter(channels))
        ids = {model["id"] for model in row.get("models", ())}
        if models := [model for model in self.models if model["id"] not in ids]:
            missing["models"] = models
        return missing

    def added_to(self, row: Row) -> Row:
        missing = self.missing_from(row)
        channels = {**row.get("channels", {}), **missing.get("channels", {})}
        models = [*row.get("models", ()), *missing.get("models", ())]
        return {**row, **missing, "channels": channels, "models": models}

    def _clashes_with(self, row: Row) -> bool:
        present = row.get("channels", {})
        origins = {origin_of(e["baseUrl"]) for e in present.values() or [row] if "baseUrl" in e}
        if self.key_origins is not None and not origins <= self.key_origins:
            return True
        return any(
            present[name].get(key) != value
            for name in self.channels.keys() & present.keys()
            for key, value in self.channels[name].items()
        )


def changed_meanwhile(provider_id: str) -> AmaError:
    message = f"{provider_id} was changed while this command ran. Nothing was saved; run it again."
    return AmaError(message, code="conflict")
