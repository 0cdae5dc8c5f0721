"""The results of `channel-probe`: as a table, as Markdown, and to and from JSON."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ama.cli.output import say, say_table
from ama.common.presenter import word
from ama.domain.errors import UsageError
from ama.domain.phrase import joined, phrase, translatable, with_commas
from ama.domain.relays.channel_checks import ITEMS, Item, Measurement, recommended

DETAILS = translatable(
    {
        "request_failed": "{error}",
        "no_text": "the reply has no text",
        "no_tool_call": "no tool was called",
        "no_passphrase": "the answer lacks the passphrase",
        "no_thinking": "no thinking blocks",
        "reasoning_off": "no thinking blocks (`reasoning` is off for this model)",
        "thinking_unsigned": "{unsigned}/{count} thinking blocks unsigned",
        "thinking_not_replayed": "no tool was called, so no thinking was sent back",
        "cache_read": "{read} / {prefix}",
        "bad_call_ids": "call ids are repeated or missing",
    }
)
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
    results = [
        {
            **asdict(each),
            "items": {name: _item_json(item) for name, item in each.items.items()},
            "verdict": each.verdict,
        }
        for each in measurements
    ]
    return {"results": results, "recommended": [each.ref for each in recommended(measurements)]}


def _item_json(item: Item) -> dict[str, Any]:
    return {"mark": item.mark, "detail": _detail(item), "code": item.detail and item.detail.code}


def _saved_item(saved: Any) -> dict[str, Any]:
    """It keeps its saved words, as a file of another version may hold no code, or a new one."""
    detail = {"code": saved.get("code") or "message", "fields": {"saved": saved.get("detail")}}
    return {"mark": saved["mark"], "detail": detail if saved.get("detail") else None}


def _detail(item: Item) -> str:
    if item.detail is None:
        return ""
    return str(item.detail.fields.get("saved") or word(item.detail, DETAILS))


def measurements_in(saved: Any, source: str) -> list[Measurement]:
    from pydantic import TypeAdapter

    try:
        results = [
            {**each, "items": {name: _saved_item(item) for name, item in each["items"].items()}}
            for each in saved["results"]
        ]
        return TypeAdapter(list[Measurement]).validate_python(results)
    except (ValueError, KeyError, TypeError, AttributeError):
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
        joined((f"{each.ref}, {name}", detail), ": ")
        for each in measurements
        for name, item in each.items.items()
        if len(detail := _detail(item)) > _MAX_CELL_CHARS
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
    detail = _detail(item)
    return joined((_SIGNS[item.mark], detail if len(detail) <= _MAX_CELL_CHARS else ""))


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\|`*_<\[]", r"\\\g<0>", " ".join(text.split()))
