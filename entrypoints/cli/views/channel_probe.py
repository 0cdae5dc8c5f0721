"""The results of `channel-probe`: as a table, as Markdown, and to and from JSON."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ama.cli.output import say, say_table
from ama.domain.errors import UsageError
from ama.domain.relays.channel_checks import ITEMS, Item, Measurement, recommended

_SIGNS = {"pass": "✓", "warn": "⚠", "fail": "✗", "skipped": "-"}
_HEADINGS = ("Model", "Protocol", "Host", *map(str.capitalize, ITEMS), "Requests", "Verdict")
_MAX_CELL_CHARS = 32


def gate_json(measurements: Sequence[Measurement]) -> dict[str, Any]:
    results = [{**asdict(each), "verdict": each.verdict} for each in measurements]
    return {"results": results, "recommended": [each.ref for each in recommended(measurements)]}


def measurements_in(saved: Any, source: str) -> list[Measurement]:
    from pydantic import TypeAdapter

    try:
        return TypeAdapter(list[Measurement]).validate_python(saved["results"])
    except (ValueError, KeyError, TypeError):
        raise UsageError(
            f"{source} holds no measurements. "
            "Save some with `ama models channel-probe MODEL --json > FILE`."
        ) from None


def say_gate(measurements: Sequence[Measurement], *, markdown: bool = False) -> None:
    rows = [_row(each) for each in measurements]
    if markdown:
        for row in (_HEADINGS, ["---"] * len(_HEADINGS), *rows):
            say(f"| {' | '.join(map(_as_markdown, row))} |")
    else:
        say_table([heading.upper() for heading in _HEADINGS], rows)
    say()
    for line in _remarks(measurements):
        say(f"- {_as_markdown(line)}" if markdown else line)


def _remarks(measurements: Sequence[Measurement]) -> list[str]:
    lines = [
        f"{each.ref}, {name}: {item.detail}"
        for each in measurements
        for name, item in each.items.items()
        if len(item.detail) > _MAX_CELL_CHARS
    ]
    for best in recommended(measurements):
        lacking = f"the best measured; it falls short on {', '.join(best.shortfalls)}"
        lines.append(f"Recommended: {best.ref} ({lacking if best.shortfalls else 'it passes'}).")
    return lines


def _row(each: Measurement) -> list[str]:
    cells = (_cell(each.items.get(name, Item("skipped"))) for name in ITEMS)
    return [each.ref, each.api, each.host, *cells, str(each.requests), each.verdict]


def _cell(item: Item) -> str:
    detail = item.detail if len(item.detail) <= _MAX_CELL_CHARS else ""
    return f"{_SIGNS[item.mark]} {detail}".rstrip()


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\|`*_<\[]", r"\\\g<0>", " ".join(text.split()))
