"""A server's models, and what became of each, as a table and as JSON."""

from typing import Any

from ama.cli.output import note, say, say_table, warn
from ama.cli.views.models import model_json, price_text
from ama.domain.relays.discovery import ModelResult, ProbeReport
from ama.domain.units import counted, tokens

_HEADINGS = (
    *("MODEL", "CHANNELS", "CONTEXT", "OUTPUT", "IMAGES", "THINKS", "TOOLS", "$/M IN/OUT"),
    *("MATCH", "STATUS"),
)
_SHOWN_IDS = 3


def say_survey(report: ProbeReport) -> None:
    if report.findings:
        say_table(_HEADINGS, map(_row, report.findings))
    for finding in report.findings:
        for channel, probe in finding.probes.items():
            if probe.reason:
                say(f"{finding.model.id}@{channel} {probe.verdict}: {probe.reason}")
    if any(finding.match and finding.model.prices for finding in report.findings):
        note("Matched prices are the vendor's, from models.dev. A relay may charge others.")
    note_remarks(report)


def note_remarks(report: ProbeReport) -> None:
    listing = report.listing
    if listing.repeats:
        note(f"Ignored {counted(listing.repeats, 'repeated id')}.")
    if listing.unusable:
        shown = ", ".join(f"{model_id[:40]!a}" for model_id in listing.unusable[:_SHOWN_IDS])
        warn(f"Left out {counted(len(listing.unusable), 'id')} that nobody could type: {shown}")
    if disputed := [
        each.model.id for each in report.findings if each.match and each.match.disputed
    ]:
        warn(
            f"models.dev gives differing limits for {counted(len(disputed), 'model')} "
            f"({', '.join(disputed[:_SHOWN_IDS])}). The majority counts; `modelsDev` picks another."
        )
    if report.probing_s is not None:
        verdicts = [probe.verdict for each in report.findings for probe in each.probes.values()]
        totals = (f"{verdicts.count(each)} {each}" for each in ("passed", "failed", "not probed"))
        note(f"Probing took {report.probing_s:.1f} s: {', '.join(totals)}.")
    if report.stopped_by:
        warn(f"Probing stopped early. {report.stopped_by}")


def finding_json(finding: ModelResult) -> dict[str, Any]:
    return {
        **model_json(finding.model),
        "api": finding.channels[0].api if finding.channels else None,
        "channel": finding.channels[0].name if finding.channels else None,
        "channels": [channel.name for channel in finding.channels],
        "match": _match_text(finding),
        "result": finding.status,
        "probes": {
            channel: {"verdict": probe.verdict, "reason": probe.reason}
            for channel, probe in finding.probes.items()
        },
    }


def _row(finding: ModelResult) -> list[str]:
    model = finding.model
    described = bool(finding.match or finding.described_by_server or model.context_window)
    abilities = (model.accepts_images, model.reasoning, model.calls_tools)
    return [
        model.id,
        ",".join(channel.name for channel in finding.channels) or "-",
        tokens(model.context_window),
        tokens(model.max_tokens),
        *(("yes" if able else "no") if described else "?" for able in abilities),
        price_text(model),
        _match_text(finding),
        _status_text(finding),
    ]


def _match_text(finding: ModelResult) -> str:
    if finding.described_by_server:
        return "server"
    if finding.match is None:
        return "unmatched"
    return finding.match.method + (", normalized" if finding.match.normalized else "")


def _status_text(finding: ModelResult) -> str:
    verdicts = {probe.verdict for probe in finding.probes.values()} - {"not probed"}
    if finding.status != "known" or not verdicts:
        return finding.status
    return "known, passed" if "passed" in verdicts else "known, failed"
