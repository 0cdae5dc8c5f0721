"""What a newer copy of models.dev changes."""

from collections.abc import Mapping
from typing import Any

from ama.domain.models.provider import Row
from ama.domain.value import value

Vendors = Mapping[str, Mapping[str, Row]]
"""models.dev entries by vendor, then by id."""

_WATCHED = ("contextWindow", "maxTokens", "cost", "status")


@value
class Changes:
    added: list[str]
    removed: list[str]
    changed: dict[str, dict[str, tuple[Any, Any]]]
    """By model and field, the value before and after."""

    def lines(self) -> list[str]:
        return [
            *(f"added    {name}" for name in self.added),
            *(f"removed  {name}" for name in self.removed),
            *(
                f"changed  {name}: "
                + ", ".join(f"{field} {old} -> {new}" for field, (old, new) in fields.items())
                for name, fields in self.changed.items()
            ),
        ]

    def totals(self) -> str:
        return f"{len(self.added)} added, {len(self.removed)} removed, {len(self.changed)} changed"


def changes_between(old: Vendors, new: Vendors) -> Changes:
    before, after = _by_name(old), _by_name(new)
    changed = {
        name: {
            field: (before[name].get(field), after[name].get(field))
            for field in {**before[name], **after[name]}
            if before[name].get(field) != after[name].get(field)
        }
        for name in sorted(before.keys() & after.keys())
        if before[name] != after[name]
    }
    return Changes(sorted(after.keys() - before), sorted(before.keys() - after), changed)


def _by_name(vendors: Vendors) -> dict[str, Row]:
    return {
        f"{vendor}/{model_id}": _watched(entry)
        for vendor, models in vendors.items()
        for model_id, entry in models.items()
    }


def _watched(entry: Row) -> Row:
    watched = {field: entry[field] for field in _WATCHED if field in entry}
    prices = watched.pop("cost", {})
    return {**watched, **{f"cost.{name}": price for name, price in prices.items()}}
