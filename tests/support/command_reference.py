"""Writes docs/reference/commands.md from the commands themselves."""

from pathlib import Path

from typer.main import get_command

from ama.cli.app import conversation_app, subcommand_app
from ama.cli.table import COMMANDS

PAGE = Path(__file__).parents[2] / "docs/reference/commands.md"
OPENING = """# Commands

Generated from the code; `--help` on any command prints the same. Exit codes are in
[Runs](runs.md#exit-codes).
"""


def _section(name, command):
    context = command.context_class(command, info_name=name)
    records = filter(None, (param.get_help_record(context) for param in command.params))
    cells = ([text.replace("|", "\\|") for text in record] for record in records)
    rows = "".join(f"| `{flag}` | {about} |\n" for flag, about in cells)
    table = f"\n| Argument | Meaning |\n|---|---|\n{rows}" if rows else ""
    return f"\n## `{name}`\n\n{' '.join(command.help.split())}\n{table}"


def page():
    sections = [_section("ama", get_command(conversation_app()))]
    root = get_command(subcommand_app(list(COMMANDS)))
    for path in COMMANDS:
        command = root
        for word in path:
            command = command.commands[word]
        sections.append(_section(" ".join(("ama", *path)), command))
    return OPENING + "".join(sections)


if __name__ == "__main__":
    PAGE.write_bytes(page().encode())
