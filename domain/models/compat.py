"""Working out an endpoint's `Compat` switches from a table of known hosts and model names."""

import re
from collections.abc import Mapping, Sequence

from ama.domain.models.facts import Switches
from ama.domain.models.model import Api
from ama.domain.text import host_of
from ama.domain.value import value


@value
class CompatRule:
    """Switches that apply when all the conditions hold. An empty condition always holds."""

    switches: Switches
    api: Api | None = None
    dialect: str | None = None
    hosts: Sequence[str] = ()
    host_parts: Sequence[str] = ()
    model: str = ""
    """A regular expression, searched for in the lower-case id."""
    relayed: bool = False
    """Only where the dialect is that of the model's maker, and not of the server."""

    def applies(self, api: Api, dialect: str | None, host: str, model_id: str) -> bool:
        return (
            self.api in (None, api)
            and self.dialect in (None, dialect)
            and (not self.hosts or host in self.hosts)
            and (not self.host_parts or any(part in host for part in self.host_parts))
            and (not self.model or re.search(self.model, model_id.lower()) is not None)
        )


@value
class CompatTable:
    """What ama knows about how servers depart from their protocols."""

    dialects: Mapping[str, Sequence[str]]
    """For each vendor with a dialect of its own, the parts of an address that identify it."""
    rules: Sequence[CompatRule]

    def dialect_of(self, provider_id: str | None, url: str) -> str | None:
        """The provider's dialect if it has one, else that of the vendor at this address."""
        if provider_id in self.dialects:
            return provider_id
        by_url = (name for name, parts in self.dialects.items() if any(p in url for p in parts))
        return next(by_url, None)

    def switches(
        self, dialect: str | None, api: Api, url: str, model_id: str, *, relayed: bool
    ) -> Switches:
        """Apply the rules in order."""
        host = host_of(url)
        rules = (rule for rule in self.rules if relayed or not rule.relayed)
        applying = (rule for rule in rules if rule.applies(api, dialect, host, model_id))
        return {name: setting for rule in applying for name, setting in rule.switches.items()}
