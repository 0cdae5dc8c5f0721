"""A server's models, and what became of each, as a table and as JSON."""

import shutil
import sys
from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

from ama.cli.output import note, say, say_table, yes_no
from ama.cli.views.models import model_json, price_text
from ama.common.columns import wrap
from ama.common.language import tr, translate
from ama.domain.phrase import joined, phrase, plural, translatable, with_commas
from ama.domain.relays.discovery import ModelResult, ProbeReport
from ama.domain.units import tokens

_HEADINGS = translatable(
    (
        "MODEL",
        "CHANNELS",
        "CONTEXT",
        "OUTPUT",
        "IMAGES",
        "THINKS",
        "TOOLS",
        "$/M IN/OUT",
        "MATCH",
        "STATUS",
    )
)
_STATUSES = translatable(
    {
        "passed": "passed",
        "failed": "failed",
        "not probed": "not probed",
        "known": "known",
        "no tools": "no tools",
        "no channel": "no channel",
    }
)
_LEAST_NEEDED = ("MATCH", "OUTPUT", "TOOLS", "IMAGES", "THINKS", "CONTEXT", "$/M IN/OUT")
_SHOWN_IDS = 3


def wrapped(text: str) -> str:
    """The text broken between words to fit a terminal. A pipe gets it as it is."""
    if not sys.stdout.isatty():
        return text
    width = shutil.get_terminal_size().columns
    return "\n".join(wrap(translate(text), width))


def say_survey(report: ProbeReport, *, all_reasons: bool = True) -> None:
    """Without `all_reasons`, a channel's failure shows only if the model passed on none."""
    if report.findings:
        headings, *rows = _table(report.findings)
        say_table(headings, rows)
    for finding in report.findings:
        for channel, probe in finding.probes.items():
            if probe.reason and (all_reasons or finding.status != "passed"):
                outcome = f"{finding.model.id}@{channel} {tr(_STATUSES[probe.verdict])}"
                say(wrapped(joined((outcome, probe.reason), ": ")))
    if any(each.model.origins.get("prices") == "models.dev" for each in report.findings):
        note(phrase("Matched prices are the vendor's, from models.dev. A relay may charge others."))
    note_remarks(report)


def note_remarks(report: ProbeReport) -> None:
    listing = report.listing
    if listing.repeats:
        note(
            plural(
                "Ignored {count:,} repeated id.", "Ignored {count:,} repeated ids.", listing.repeats
            )
        )
    if listing.unusable:
        shown = with_commas(f"{model_id[:40]!a}" for model_id in listing.unusable[:_SHOWN_IDS])
        _warn(
            plural(
                "Left out {count:,} id that nobody could type: {ids}",
                "Left out {count:,} ids that nobody could type: {ids}",
                len(listing.unusable),
                ids=shown,
            )
        )
    if disputed := [
        each.model.id for each in report.findings if each.match and each.match.disputed
    ]:
        _warn(
            plural(
                "models.dev gives differing limits for {count:,} model ({ids}). "
                "The majority counts; `modelsDev` picks another.",
                "models.dev gives differing limits for {count:,} models ({ids}). "
                "The majority counts; `modelsDev` picks another.",
                len(disputed),
                ids=with_commas(disputed[:_SHOWN_IDS]),
            )
        )
    if report.probing_s is not None:
        verdicts = [probe.verdict for each in report.findings for probe in each.probes.values()]
        note(
            phrase(
                "Probing took {seconds:.1f} s: "
                "{passed} passed, {failed} failed, {rest} not probed.",
                seconds=report.probing_s,
                passed=verdicts.count("passed"),
                failed=verdicts.count("failed"),
                rest=verdicts.count("not probed"),
            )
        )
    if report.stopped_by:
        _warn(phrase("Probing stopped early. {reason}", reason=report.stopped_by))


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
    note(wrapped(phrase("warning: {text}", text=text)))


def _table(findings: Sequence[ModelResult]) -> list[tuple[str, ...]]:
    """The headings and rows. A narrow terminal gets the preferred channel, and fewer columns."""

    def columns_of(*, brief: bool) -> dict[str, tuple[str, ...]]:
        rows = (_row(finding, brief=brief) for finding in findings)
        return {column[0]: column for column in zip(_HEADINGS, *rows, strict=True)}

    def fits(columns: dict[str, tuple[str, ...]]) -> bool:
        shown = ((tr(heading), *map(translate, cells)) for heading, *cells in columns.values())
        width = sum(max(map(cell_len, column)) + 2 for column in shown) - 2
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
        *(yes_no(able) if described else "?" for able in abilities),
        price_text(model),
        _match_text(finding),
        _status_text(finding),
    ]


def _match_text(finding: ModelResult) -> str:
    if finding.described_by_server:
        return phrase("server")
    if finding.match is None:
        return phrase("unmatched")
    method = finding.match.method
    return phrase("{method}, normalized", method=method) if finding.match.normalized else method


def _status_text(finding: ModelResult) -> str:
    verdicts = {probe.verdict for probe in finding.probes.values()} - {"not probed"}
    if finding.status != "known" or not verdicts:
        return phrase(_STATUSES[finding.status])
    return phrase("known, passed") if "passed" in verdicts else phrase("known, failed")
