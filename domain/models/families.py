"""Model families: ids that differ only in their version, as `gpt-6.1-sol` and `gpt-6.2-sol` do."""

import re
from collections.abc import Iterable

from ama.domain.value import value

_DATE = re.compile(r"-(\d{4}-\d\d-\d\d|\d{8}|\d{6}|\d{4})$")
# Fireworks writes 5.3 as `5p3`. A number that a letter follows is a size, as in `qwen3-8b`.
_VERSIONED = re.compile(r"(\D+)(\d{1,2})(?:[.p-](\d{1,2}))?((?:[-:].*)?)")


@value
class _Name:
    """An id taken apart: `gpt-6.2-sol` has the line `gpt-` and the variant `-sol`."""

    id: str
    line: str
    version: tuple[int, int]
    variant: str


class Families:
    """Finds the known model that a new one is most like."""

    def __init__(self, known_ids: Iterable[str]) -> None:
        """Of models with the same version, the earlier in `known_ids` is preferred."""
        self._ids = dict.fromkeys(known_ids)
        self._lines: dict[str, list[_Name]] = {}
        for name in filter(None, map(_parsed, self._ids)):
            self._lines.setdefault(name.line, []).append(name)

    def sibling_of(self, model_id: str) -> str | None:
        """The nearest older model of the family. None if the id looks more like a slip."""
        if (undated := _DATE.sub("", model_id)) in self._ids:
            return undated
        new = _parsed(model_id)
        if new is None:
            return None
        line = self._lines.get(new.line, [])
        family = [name for name in line if name.variant == new.variant]
        if any(name.version == new.version for name in family):
            return None  # A known model in another spelling.
        if not family and all(name.version < new.version for name in line):
            family = line  # A new generation may bring new variants.
        older = [name for name in family if name.version < new.version]
        return max(older, key=lambda name: name.version).id if older else None


def _parsed(model_id: str) -> _Name | None:
    parts = _VERSIONED.fullmatch(_DATE.sub("", model_id.lower()))
    if parts is None:
        return None
    line, major, minor, variant = parts.groups()
    return _Name(model_id, line, (int(major), int(minor or 0)), variant)
