"""What is to become of each model that a server lists."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from ama.domain.models.matching import Match
from ama.domain.models.model import Model
from ama.domain.models.provider import Provider, Row
from ama.domain.relays.channels import Channel
from ama.domain.relays.listing import Listing, Offer
from ama.domain.relays.probing import Probe, Verdict

Status = Literal[Verdict, "known", "no tools", "no channel"]


class Finding(NamedTuple):
    model: Model
    status: Status
    """`known`: ama has the model already, and it stays as it is."""
    channels: Sequence[Channel]
    """The preferred one first."""
    match: Match | None
    server_facts: Row
    """What the server said of a model that models.dev does not know."""
    probes: Mapping[str, Probe]
    """By channel."""

    @property
    def is_new(self) -> bool:
        return self.status in ("passed", "not probed")


class Survey(NamedTuple):
    listing: Listing
    findings: Sequence[Finding]
    probing_s: float | None = None
    """None if nothing was probed."""
    stopped_by: str = ""
    """The server's words, if they ended probing early."""

    def with_status(self, *statuses: Status) -> list[Finding]:
        return [finding for finding in self.findings if finding.status in statuses]

    @property
    def nothing_answered(self) -> bool:
        probes = (probe for finding in self.findings for probe in finding.probes.values())
        return self.probing_s is not None and all(probe.verdict != "passed" for probe in probes)


def worth_trying(offer: Offer, channels: Sequence[Channel]) -> list[Channel]:
    return [channel for channel in channels if offer.apis is None or channel.api in offer.apis]


def mounted(
    offer: Offer, channels: Sequence[Channel], probes: Mapping[str, Probe], fallback: Channel
) -> tuple[Status, list[Channel]]:
    """Where probes say that it works; failing that, where the server does; else on `fallback`."""
    possible = worth_trying(offer, channels)
    if not possible:
        return "no channel", []
    verdicts = {name: probe.verdict for name, probe in probes.items()}
    if passed := [channel for channel in possible if verdicts.get(channel.name) == "passed"]:
        return "passed", passed
    untried = [channel for channel in possible if verdicts.get(channel.name) != "failed"]
    if not untried:
        return "failed", []
    if offer.apis is None:
        untried = [fallback if fallback in untried else untried[0]]
    return "not probed", untried


def route_to(channels: Sequence[Channel]) -> dict[str, Any]:
    """The fields that put a model on these channels."""
    if channels[0].declared:
        return {"channels": [channel.name for channel in channels]}
    return {"api": channels[0].api}


def full_entry(finding: Finding) -> dict[str, Any]:
    return {"id": finding.model.id, **route_to(finding.channels), **finding.server_facts}


def brief_entry(finding: Finding, provider: Provider) -> dict[str, Any]:
    """The model on its preferred channel alone, less what it would inherit anyway."""
    channel, usual = finding.channels[0], provider.default_channel
    inherited = channel.name == usual if usual else channel.api == provider.channels[None]["api"]
    route = {} if inherited else route_to([channel])
    return {"id": finding.model.id, **route, **finding.server_facts}
