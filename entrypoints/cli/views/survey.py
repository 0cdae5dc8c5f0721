"""A server's models, and what became of each, as a table and as JSON."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

from ama.cli.output import note, say, say_table
from ama.cli.views.models import model_json, price_text
from ama.domain.relays.discovery import ModelResult, ProbeReport
from ama.domain.units import counted, tokens

_HEADINGS = (
    *("MODEL", "CHANNELS", "CONTEXT", "OUTPUT", "IMAGES", "THINKS", "TOOLS", "$/M IN/OUT"),
    *("MATCH", "STATUS"),
)
_LEAST_NEEDED = ("MATCH", "OUTPUT", "TOOLS", "IMAGES", "THINKS", "CONTEXT", "$/M IN/OUT")
_SHOWN_IDS = 3


def wrapped(text: str) -> str:
    """The text broken between words to fit a terminal. A pipe gets it as it is."""
    if not sys.stdout.isatty():
        return text
    width = shutil.get_terminal_size().columns
    return textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)


def say_survey(report: ProbeReport, *, all_reasons: bool = True) -> None:
    """Without `all_reasons`, a channel's failure shows only if the model passed on none."""
    if report.findings:
        headings, *rows = _table(report.findings)
        say_table(headings, rows)
    for finding in report.findings:
        for channel, probe in finding.probes.items():
            if probe.reason and (all_reasons or finding.status != "passed"):
                say(wrapped(f"{finding.model.id}@{channel} {probe.verdict}: {probe.reason}"))
    if any(each.model.origins.get("prices") == "models.dev" for each in report.findings):
        note("Matched prices are the vendor's, from models.dev. A relay may charge others.")
    note_remarks(report)


def note_remarks(report: ProbeReport) -> None:
    listing = report.listing
    if listing.repeats:
        note(f"Ignored {counted(listing.repeats, 'repeated id')}.")
    if listing.unusable:
        shown = ", ".join(f"{model_id[:40]!a}" for model_id in listing.unusable[:_SHOWN_IDS])
        _warn(f"Left out {counted(len(listing.unusable), 'id')} that nobody could type: {shown}")
    if disputed := [
        each.model.id for each in report.findings if each.match and each.match.disputed
    ]:
        _warn(
            f"models.dev gives differing limits for {counted(len(disputed), 'model')} "
            f"({', '.join(disputed[:_SHOWN_IDS])}). The majority counts; `modelsDev` picks another."
        )
    if report.probing_s is not None:
        verdicts = [probe.verdict for each in report.findings for probe in each.probes.values()]
        totals = (f"{verdicts.count(each)} {each}" for each in ("passed", "failed", "not probed"))
        note(f"Probing took {report.probing_s:.1f} s: {', '.join(totals)}.")
    if report.stopped_by:
        _warn(f"Probing stopped early. {report.stopped_by}")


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


def _warn(text: str) -> None:
    note(wrapped(f"warning: {text}"))


def _table(findings: Sequence[ModelResult]) -> list[tuple[str, ...]]:
    """The headings and rows. A narrow terminal gets the preferred channel, and fewer columns."""

    def columns_of(*, brief: bool) -> dict[str, tuple[str, ...]]:
        rows = (_row(finding, brief=brief) for finding in findings)
        return {column[0]: column for column in zip(_HEADINGS, *rows, strict=True)}

    def fits(columns: dict[str, tuple[str, ...]]) -> bool:
        width = sum(max(map(cell_len, column)) + 2 for column in columns.values()) - 2
        return not sys.stdout.isatty() or width <= shutil.get_terminal_size().columns

    columns = columns_of(brief=False)
    if not fits(columns):
        columns = columns_of(brief=True)
    for heading in _LEAST_NEEDED:
        if not fits(columns):
            del columns[heading]
    return list(zip(*columns.values(), strict=True))


def _row(finding: ModelResult, *, brief: bool) -> list[str]:
    names = [channel.name for channel in finding.channels]
    model = finding.model
    described = bool(finding.match or finding.described_by_server or model.context_window)
    abilities = (model.accepts_images, model.reasoning, model.calls_tools)
    return [
        model.id,
        f"{names[0]} +{len(names) - 1}" if brief and len(names) > 1 else ",".join(names) or "-",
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
