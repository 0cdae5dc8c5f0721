"""Help and usage errors in another language. Typer has no catalogue, so its words are matched."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import typer
from typer._click import ClickException, Context, HelpFormatter

from ama.cli.output import note
from ama.common import exit_codes
from ama.common.columns import wrap
from ama.common.language import tr
from ama.domain.phrase import translatable

_TYPER_WORDS = translatable(
    (
        "Show this message and exit.",
        "[default: {value}]",
        "[required]",
        "Try '{command}' for help.",
        "Error: ",
        "No such option: ",
        "(Possible options: {options})",
        "No such command {name}.",
        "Did you mean {names}?",
        "Missing command.",
        "Missing argument {name}.",
        "Option {name} requires an argument.",
        "Option {name} does not take a value.",
        "Got unexpected extra argument(s) ",
        "Invalid value for {name}: ",
        " is not one of {choices}.",
        " is not a valid int range.",
        " is not a valid int.",
        " is not a valid float.",
        " is not in the range {range}.",
    )
)
_TYPER_HEADINGS = translatable(
    {"Arguments": "Arguments:", "Options": "Options:", "Commands": "Commands:"}
)
_AS_IT_IS = "\b\n"
"""Starts a paragraph that typer must not wrap again: it counts characters, not columns."""


class _Formatter(HelpFormatter):
    def write_usage(self, prog: str, args: str = "", prefix: str | None = None) -> None:
        super().write_usage(prog, args, tr("Usage: "))

    def write_heading(self, heading: str) -> None:
        self.write(f"{tr(_TYPER_HEADINGS[heading])}\n")

    def write_text(self, text: str) -> None:
        width = self.width - self.current_indent
        super().write_text(text if text.startswith(_AS_IT_IS) else _wrapped(text, width))

    def write_dl(
        self, rows: Sequence[tuple[str, str]], col_max: int = 30, col_spacing: int = 2
    ) -> None:
        names_width = min(max(len(name) for name, _ in rows), col_max) + col_spacing
        width = self.width - self.current_indent - names_width
        rows = [(name, _wrapped(_reworded(about), width)) for name, about in rows]
        super().write_dl(rows, col_max, col_spacing)


class _Context(Context):
    formatter_class = _Formatter


def parts_with_help(root: Any) -> Iterator[Any]:
    """The command, its parameters and its subcommands."""
    for command in _commands(root):
        yield from (part for part in (command, *command.params) if getattr(part, "help", None))


def run_translated(root: Any, args: list[str], **options: str) -> int:
    for part in parts_with_help(root):
        part.help = tr(part.help)
    for command in _commands(root):
        command.context_class = _Context
        command.short_help = command.help  # Or typer would cut it at a space.
    try:
        return root(args, standalone_mode=False, **options) or exit_codes.OK
    except ClickException as error:
        error.show(shown := io.StringIO())
        note(_reworded(shown.getvalue().rstrip()))
        return error.exit_code
    except typer.Abort:
        note(tr("Aborted!"))
        return exit_codes.FAILED


def _commands(command: Any) -> Iterator[Any]:
    yield command
    for subcommand in getattr(command, "commands", {}).values():
        yield from _commands(subcommand)


def _wrapped(text: str, width: int) -> str:
    return _AS_IT_IS + "\n".join(wrap(text, width))


def _reworded(text: str) -> str:
    for template in _TYPER_WORDS:
        pattern = re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+?)", re.escape(template))
        if found := re.search(pattern, text):
            text = text.replace(found[0], tr(template, **found.groupdict()), 1)
    return text
