"""Editing JSON text in place, so that every byte outside the edit stays as it was."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from ama.adapters.config import jsonc
from ama.domain.errors import ConfigError
from ama.domain.phrase import phrase
from ama.domain.text import well_formed
from ama.domain.value import value

Step = str | int
Addition = tuple[str | None, Any]
"""A value with its key, or with None inside an array."""


@value
class JsonEdit:
    """One change to a JSON document. Missing parents are created."""

    action: Literal["set", "extend", "remove"]
    """`extend` adds the items of `content` to an array."""
    path: tuple[Step, ...]
    content: Any = None


@value
class _Member:
    step: Step
    start: int
    value_start: int
    end: int


@value
class _Container:
    opening: int
    closing: int
    members: list[_Member]


def _one_line(value: Any) -> str:
    return well_formed(json.dumps(value, ensure_ascii=False))


def _labelled(name: str | None, rendered: str) -> str:
    return rendered if name is None else f"{_one_line(name)}: {rendered}"


def _additions(value: Any) -> list[Addition]:
    return list(value.items()) if isinstance(value, Mapping) else [(None, item) for item in value]


class _Document:
    """Valid JSON with an object at the top. Each method returns the edited text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.uncommented = jsonc.without_comments(text)
        self.plain = jsonc.without_trailing_commas(self.uncommented)
        self.newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
        first_key = re.search(r'[\r\n]([ \t]+)"', self.plain)
        self.indent_unit = self._indent_at(first_key.end(1)) if first_key else ""

    def apply(self, edit: JsonEdit) -> str:
        at = self.plain.index("{")
        for depth, step in enumerate(edit.path, start=1):
            if self.plain[at] != ("[" if isinstance(step, int) else "{"):
                return self._absent(edit)
            parent = self._container(at)
            # Of two equal keys the last counts, as it does for the parser.
            member = next((m for m in reversed(parent.members) if m.step == step), None)
            if member is None:
                return self._create(parent, edit, edit.path[depth - 1 :])
            at = member.value_start
        assert member is not None, "an edit names at least one key"
        if edit.action == "remove":
            text = self._remove(parent, member)
            repeated = sum(other.step == member.step for other in parent.members) > 1
            return _Document(text).apply(edit) if repeated else text
        if edit.action == "set":
            rendered = self._render(edit.content, self._own_line_indent(member))
            return self.text[:at] + rendered + self.text[member.end :]
        if self.plain[at] != "[":
            return self._absent(edit)
        return self._append(self._container(at), _additions(edit.content))

    def _absent(self, edit: JsonEdit) -> str:
        if edit.action == "remove":
            return self.text
        raise ConfigError(
            phrase("There is no place for {path} in the file.", path=jsonc.json_path(edit.path))
        )

    def _create(self, parent: _Container, edit: JsonEdit, missing: Sequence[Step]) -> str:
        if edit.action == "remove" or any(isinstance(step, int) for step in missing):
            return self._absent(edit)
        value = edit.content
        for step in reversed(missing):
            value = {step: value}
        return self._append(parent, _additions(value))

    def _container(self, opening: int) -> _Container:
        decode = json.JSONDecoder().raw_decode
        next_token = re.compile(r"[^\s,:]").search

        def after(position: int) -> int:
            token = next_token(self.plain, position)
            assert token, "valid JSON closes what it opens"
            return token.start()

        members: list[_Member] = []
        start = after(opening + 1)
        while self.plain[start] not in "]}":
            step: Step = len(members)
            value_start = start
            if self.plain[opening] == "{":
                step, key_end = decode(self.plain, start)
                value_start = after(key_end)
            _, end = decode(self.plain, value_start)
            members.append(_Member(step, start, value_start, end))
            start = after(end)
        return _Container(opening, start, members)

    def _line_start(self, position: int) -> int:
        return max(self.text.rfind(end, 0, position) for end in "\r\n") + 1

    def _indent_at(self, position: int) -> str:
        line = self.text[self._line_start(position) : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _own_line_indent(self, member: _Member) -> str | None:
        """None if the member shares its line with what comes before."""
        before = self.plain[self._line_start(member.start) : member.start]
        return None if before.strip() else self._indent_at(member.start)

    def _lines(self, additions: Sequence[Addition], indent: str) -> str:
        """An array's items take one line each, which keeps a list of models readable."""
        return ",".join(
            self.newline + indent + _labelled(name, self._render(value, name and indent))
            for name, value in additions
        )

    def _render(self, value: Any, indent: str | None) -> str:
        of_objects = isinstance(value, list | tuple) and any(isinstance(v, Mapping) for v in value)
        if indent is None or not value or not (of_objects or isinstance(value, Mapping)):
            return _one_line(value)
        opening, closing = "[]" if of_objects else "{}"
        lines = self._lines(_additions(value), indent + self.indent_unit)
        return f"{opening}{lines}{self.newline}{indent}{closing}"

    def _append(self, parent: _Container, additions: Sequence[Addition]) -> str:
        text, last = self.text, parent.members[-1] if parent.members else None
        if not additions:
            return text
        outer = self._indent_at(parent.opening)
        if last:
            indent = self._own_line_indent(last)
        else:
            indent = outer + self.indent_unit if self.indent_unit else None
        if indent is None:
            at = last.end if last else parent.opening + 1
            items = ", ".join(_labelled(name, _one_line(value)) for name, value in additions)
            return text[:at] + (", " if last else "") + items + text[at:]
        # New lines go after any comment, so that it stays with what it describes.
        head = text[: parent.closing].rstrip()
        tail = text[len(head) :]
        lines = self._lines(additions, indent)
        if last is None:
            return (
                head
                + lines
                + (self.newline + outer if tail[0] == text[parent.closing] else "")
                + tail
            )
        if "," in self.uncommented[last.end : parent.closing]:
            return f"{head}{lines},{tail}"
        return f"{head[: last.end]},{head[last.end :]}{lines}{tail}"

    def _remove(self, parent: _Container, member: _Member) -> str:
        index = parent.members.index(member)
        later = parent.members[index + 1 :]
        comma = self.uncommented.find(",", member.end, later[0].start if later else parent.closing)
        if comma < 0 and index:
            comma = self.uncommented.index(",", parent.members[index - 1].end)
        before, after = self.text[: member.start], self.text[member.end :]
        if comma >= member.end:
            after = self.text[member.end : comma] + self.text[comma + 1 :].lstrip(" \t")
        elif comma >= 0:
            before = (self.text[:comma] + self.text[comma + 1 : member.start]).rstrip(" \t")
            if not after.lstrip(" \t").startswith(("\r", "\n")) and before[-1] in "\r\n":
                before += self._indent_at(member.start)
        if before.rstrip(" \t")[-1] in "\r\n" and (rest := re.match(r"[ \t]*(\r\n?|\n)", after)):
            return before.rstrip(" \t") + after[rest.end() :]
        return before + after


def spliced(text: str, edits: Sequence[JsonEdit]) -> str:
    for edit in edits:
        text = _Document(text).apply(edit)
    return text
