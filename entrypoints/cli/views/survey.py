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
    if report.results:
        headings, *rows = _table(report.results)
        say_table(headings, rows)
    for result in report.results:
        for channel, probe in result.probes.items():
            if probe.reason and (all_reasons or result.status != "passed"):
                outcome = f"{result.model.id}@{channel} {tr(_STATUSES[probe.verdict])}"
                say(wrapped(joined((outcome, probe.reason), ": ")))
    if any(each.model.origins.get("prices") == "models.dev" for each in report.results):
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
    if disputed := [each.model.id for each in report.results if each.match and each.match.disputed]:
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
        verdicts = [probe.verdict for each in report.results for probe in each.probes.values()]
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


def result_json(result: ModelResult) -> dict[str, Any]:
    return {
        **model_json(result.model),
        "api": result.channels[0].api if result.channels else None,
        "channel": result.channels[0].name if result.channels else None,
        "channels": [channel.name for channel in result.channels],
        "match": _match_text(result),
        "result": result.status,
        "probes": {
            channel: {"verdict": probe.verdict, "reason": probe.reason}
            for channel, probe in result.probes.items()
        },
    }


def _warn(text: str) -> None:
    note(wrapped(phrase("warning: {text}", text=text)))


def _table(results: Sequence[ModelResult]) -> list[tuple[str, ...]]:
    """The headings and rows. A narrow terminal gets the preferred channel, and fewer columns."""

    def columns_of(*, brief: bool) -> dict[str, tuple[str, ...]]:
        rows = (_row(result, brief=brief) for result in results)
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


def _row(result: ModelResult, *, brief: bool) -> list[str]:
    names = [channel.name for channel in result.channels]
    model = result.model
    described = bool(result.match or result.described_by_server or model.context_window)
    abilities = (model.accepts_images, model.reasoning, model.calls_tools)
    return [
        model.id,
        f"{names[0]} +{len(names) - 1}" if brief and len(names) > 1 else ",".join(names) or "-",
        tokens(model.context_window),
        tokens(model.max_tokens),
        *(yes_no(able) if described else "?" for able in abilities),
        price_text(model),
        _match_text(result),
        _status_text(result),
    ]


def _match_text(result: ModelResult) -> str:
    if result.described_by_server:
        return phrase("server")
    if result.match is None:
        return phrase("unmatched")
    method = result.match.method
    return phrase("{method}, normalized", method=method) if result.match.normalized else method


def _status_text(result: ModelResult) -> str:
    verdicts = {probe.verdict for probe in result.probes.values()} - {"not probed"}
    if result.status != "known" or not verdicts:
        return phrase(_STATUSES[result.status])
    return phrase("known, passed") if "passed" in verdicts else phrase("known, failed")
