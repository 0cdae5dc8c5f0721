"""The contract between the app and a user interface, inline or plain.

A row is a line of text in which the only escape sequences are ama's own colours.
"""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Protocol

from ama.common.commands.app import Answer as Answer
from ama.common.commands.app import Option as Option
from ama.common.commands.app import Question as Question
from ama.common.language import translate
from ama.domain.value import value
from ama.terminal.keys import Keymap

QUIET_S = 0.6
"""How long the keyboard must rest before it can answer a question that appeared by itself."""


@value
class Typed:
    """A line that the user has sent."""

    text: str
    follow_up: bool = False
    by_shortcut: bool = False


@value
class Suggestion:
    text: str
    """Replaces the word before the cursor."""
    detail: str = ""


@value
class Frame:
    """The rows that change in place."""

    live: Sequence[str] = ()
    status: Sequence[str] = ()
    stale_in_s: float | None = None
    """None: only an event will change them."""


class Controls(Protocol):
    """What the interface may ask of the app."""

    def catch_up(self) -> None:
        """Show what has streamed in since the last call."""

    def frame(self) -> Frame: ...

    def interrupt(self) -> bool:
        """False if nothing was running."""

    def act(self, action: str) -> None:
        """Do what a key asked for, where the interface cannot by itself."""

    async def suggest(self, before_cursor: str) -> Sequence[Suggestion]: ...


class TerminalUI(Protocol):
    """What the app may ask of the interface."""

    keymap: Keymap
    has_bell: bool

    @property
    def is_inline(self) -> bool:
        """Whether it has colours, keys and a frame."""

    @property
    def is_attended(self) -> bool:
        """Whether a person is there to answer questions."""

    @property
    def width(self) -> int: ...

    def opened(self) -> AbstractAsyncContextManager[None]:
        """However it is left, the terminal is as it was."""

    def attach(self, controls: Controls, history: Sequence[str]) -> None: ...

    def show(self, rows: Sequence[str]) -> None:
        """Add them to the scrollback."""

    def refresh(self) -> None:
        """Something has streamed in, or the frame has changed."""

    def alert(self) -> None:
        """Call a user who has gone away. An uninvited question does this by itself."""

    async def read(self) -> Typed | None:
        """None once the user has left."""

    async def choose(self, question: Question) -> Answer | None:
        """None if it is dismissed, or nobody is there."""

    def offer(self, text: str) -> None:
        """Hand the user text to edit and send."""


def translated(question: Question) -> Question:
    options = [
        replace(option, label=translate(option.label), detail=translate(option.detail))
        for option in question.options
    ]
    title, alternative = translate(question.title), translate(question.alternative)
    return replace(question, title=title, options=options, alternative=alternative)


def matching(options: Sequence[Option], query: str) -> list[int]:
    """The positions of the options that hold every word, in any case and order."""
    words = query.casefold().split()
    texts = (f"{option.label} {option.detail}".casefold() for option in options)
    return [at for at, text in enumerate(texts) if all(word in text for word in words)]
