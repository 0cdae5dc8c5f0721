"""What a shared slash command needs of a face, and the questions that it may ask."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from ama.domain.errors import UsageError
from ama.domain.phrase import phrase, with_commas
from ama.domain.value import value

# The terminal needs this module before its prompt appears, and these only after.
if TYPE_CHECKING:
    from ama.application.mcp.manage import ManageServers
    from ama.application.ports.system import Clock, CreateFile
    from ama.application.session.session import Session
    from ama.domain.settings import PermissionMode

T = TypeVar("T", bound=str)
Result = TypeVar("Result")


@value
class Option:
    label: str
    detail: str = ""
    key: str = ""
    """A letter that chooses it."""


@value
class Question:
    title: str
    options: Sequence[Option]
    body: Sequence[str] = ()
    """Rows to read first."""
    default: int = 0
    searchable: bool = False
    uninvited: bool = False
    """It may appear while the user types something else."""
    numbered: bool = True
    """Whether a digit chooses at once. Not where a message may well start with one."""
    alternative: str = ""
    """What a second way of choosing does, if there is one."""
    text: str | None = None
    """If set, the answer is a line of text and no option, and this is the line to start from."""


@value
class Answer:
    position: int
    alternative: bool = False
    text: str = ""


class Asker(Protocol):
    async def choose(self, question: Question) -> Answer | None:
        """None if it is dismissed, or nobody is there."""

    def offer(self, text: str) -> None:
        """Hand the user text to edit and send."""


class Printer(Protocol):
    def notice(self, message: str) -> None: ...

    def table(self, rows: Iterable[tuple[str, str]]) -> None: ...


class Services(Protocol):
    @property
    def clock(self) -> Clock: ...

    @property
    def home(self) -> str: ...

    @property
    def config_dir(self) -> Path: ...

    @property
    def create_file(self) -> CreateFile: ...

    @property
    def manage_mcp(self) -> Callable[[], ManageServers]: ...


class App(Protocol):
    """One conversation, as a face shows it."""

    cwd: str

    @property
    def session(self) -> Session: ...

    @property
    def printer(self) -> Printer: ...

    @property
    def ui(self) -> Asker: ...

    @property
    def services(self) -> Services: ...

    async def wait_for(self, doing: str, work: Awaitable[Result]) -> Result:
        """Show that the work is under way, and let the user interrupt it."""

    async def carry_out_plan(self, mode: PermissionMode) -> None: ...

    def show_branch(self) -> None:
        """Show the conversation from its start to where it now ends."""

    def show_output(self, text: str) -> None:
        """Show what a program printed."""

    def show_diff(self, status: str, name: str, diff: str) -> None:
        """Show one file's unified diff."""

    def show_markdown(self, text: str) -> None: ...


def named_choice(choices: Iterable[T], typed: str) -> T:
    names = list(choices)
    if chosen := next((name for name in names if name == typed), None):
        return chosen
    raise UsageError(
        phrase(
            "'{typed}' is not a choice here. Use {choices}.",
            typed=typed,
            choices=with_commas(names),
        )
    )


async def one_of(
    ui: Asker, title: str, choices: Mapping[T, str], typed: str, current: T
) -> T | None:
    """The choice that was typed, or else the one picked from a list."""
    if typed:
        return named_choice(choices, typed)
    names = list(choices)
    options = [Option(name, about) for name, about in choices.items()]
    default = names.index(current) if current in names else 0
    answer = await ui.choose(Question(title, options, default=default))
    return None if answer is None else names[answer.position]


async def ask_about_plan(ui: Asker, *, uninvited: bool = False) -> PermissionMode | None:
    """The mode in which to carry out the plan. None, which Enter alone chooses, plans on."""
    choices: dict[PermissionMode | None, Option] = {
        "auto": Option(phrase("Yes, in auto"), phrase("edits and sandboxed commands run unasked")),
        "auto-edit": Option(phrase("Yes, in auto-edit"), phrase("writes freely, asks to run")),
        "default": Option(phrase("Yes, in default"), phrase("asks to write or run")),
        None: Option(
            phrase("No, keep planning"), phrase("say what to change; /approve asks again")
        ),
    }
    options = list(choices.values())
    title, last = phrase("Carry out this plan?"), len(options) - 1
    # Typing "2 should come first" must not approve it.
    question = Question(title, options, default=last, uninvited=uninvited, numbered=False)
    answer = await ui.choose(question)
    return None if answer is None else list(choices)[answer.position]
