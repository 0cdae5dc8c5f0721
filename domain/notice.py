"""Something to tell a person, as a code with fields. Its words are made at the edge."""

from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Any, Literal

from ama.domain.value import value

Level = Literal["info", "warn", "error"]


@value
class Notice:
    """`code` is a key of a table in `entrypoints/`, and `fields` fill in that key's sentence."""

    code: str
    fields: Mapping[str, Any] = field(default_factory=dict)


Wording = Callable[[Notice], str]
"""Puts a notice into English, which events and session files carry beside its code."""
Notify = Callable[[Notice], None]
"""Warns the user of something outside a session."""
