"""Translating the help of a parsed command tree."""

from collections.abc import Iterator
from typing import Any

from ama.common.language import tr


def parts_with_help(command: Any) -> Iterator[Any]:
    """The command, its parameters and its subcommands."""
    yield from (part for part in (command, *command.params) if getattr(part, "help", None))
    for subcommand in getattr(command, "commands", {}).values():
        yield from parts_with_help(subcommand)


def translate_help(command: Any) -> None:
    for part in parts_with_help(command):
        part.help = tr(part.help)
