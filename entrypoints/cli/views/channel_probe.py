"""The results of `channel-probe`: as a table, as Markdown, and to and from JSON."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ama.cli.output import say, say_table
from ama.domain.errors import UsageError
from ama.domain.phrase import joined, phrase, translatable, with_commas
from ama.domain.relays.channel_checks import ITEMS, Item, Measurement, recommended

_SIGNS = {"pass": "✓", "warn": "⚠", "fail": "✗", "skipped": "-"}
_HEADINGS = translatable(
    (
        "MODEL",
        "PROTOCOL",
        "HOST",
        "CHECK",
        "TOOLS",
        "THINKING",
        "CACHE",
        "IDS",
        "REQUESTS",
        "VERDICT",
    )
)
_VERDICTS = translatable({"pass": "pass", "fail": "fail", "no key": "no key"})
_MAX_CELL_CHARS = 32


def measurements_json(measurements: Sequence[Measurement]) -> dict[str, Any]:
    results = [{**asdict(each), "verdict": each.verdict} for each in measurements]
    return {"results": results, "recommended": [each.ref for each in recommended(measurements)]}


def measurements_in(saved: Any, source: str) -> list[Measurement]:
    from pydantic import TypeAdapter

    try:
        return TypeAdapter(list[Measurement]).validate_python(saved["results"])
    except (ValueError, KeyError, TypeError):
        raise UsageError(
            phrase(
                "{source} holds no measurements. Save some with `ama models channel-probe "
                "MODEL --json > FILE`.",
                source=source,
            )
        ) from None


def say_measurements(measurements: Sequence[Measurement], *, markdown: bool = False) -> None:
    rows = [_row(each) for each in measurements]
    if markdown:
        for row in (map(str.capitalize, _HEADINGS), ["---"] * len(_HEADINGS), *rows):
            say(f"| {' | '.join(map(_as_markdown, row))} |")
    else:
        say_table(_HEADINGS, rows)
    say()
    for line in _remarks(measurements):
        say(f"- {_as_markdown(line)}" if markdown else line)


def _remarks(measurements: Sequence[Measurement]) -> list[str]:
    lines = [
        joined((f"{each.ref}, {name}", item.detail), ": ")
        for each in measurements
        for name, item in each.items.items()
        if len(item.detail) > _MAX_CELL_CHARS
    ]
    for best in recommended(measurements):
        if lacks := with_commas(best.shortfalls):
            lines.append(
                phrase(
                    "Recommended: {model} (the best measured; it falls short on {lacks}).",
                    model=best.ref,
                    lacks=lacks,
                )
            )
        else:
            lines.append(phrase("Recommended: {model} (it passes).", model=best.ref))
    return lines


def _row(each: Measurement) -> list[str]:
    cells = (_cell(each.items.get(name, Item("skipped"))) for name in ITEMS)
    verdict = phrase(_VERDICTS[each.verdict])
    return [each.ref, each.api, each.host, *cells, str(each.requests), verdict]


def _cell(item: Item) -> str:
    detail = item.detail if len(item.detail) <= _MAX_CELL_CHARS else ""
    return joined((_SIGNS[item.mark], detail))


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\|`*_<\[]", r"\\\g<0>", " ".join(text.split()))
