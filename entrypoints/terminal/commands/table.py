"""The terminal's slash commands. Both interfaces, `/help` and completion read this table."""

# ruff: noqa: E501 (a table, one command to a line)

from ama.common.commands import setup
from ama.common.commands.table import SHARED, Command, find_command, own_commands
from ama.domain.phrase import phrase
from ama.terminal.app import TerminalApp
from ama.terminal.commands import models, sessions
from ama.terminal.keys import ACTIONS


async def _help(app: TerminalApp, _: str) -> None:
    rows = [(f"{name} {c.arguments}".strip(), c.summary) for name, c in COMMANDS.items()]
    app.printer.table(
        [
            *rows,
            *own_commands(app.session),
            ("!command", phrase("Run it, and show the model its output")),
            ("!!command", phrase("Run it for your eyes only")),
            ("@path", phrase("Name a file, or attach an image")),
        ]
    )
    if app.ui.is_inline:
        bound = app.ui.keymap.keys.items()
        app.printer.table((", ".join(keys), ACTIONS[name].summary) for name, keys in bound if keys)


async def _reload(app: TerminalApp, typed: str) -> None:
    app.load_keymap()
    await setup.reload(app, typed)


async def _statusline(app: TerminalApp, _: str) -> None:
    app.shows_status = not app.shows_status
    app.printer.notice(
        phrase("The status bar is on.") if app.shows_status else phrase("The status bar is off.")
    )


async def _exit(app: TerminalApp, _: str) -> None:
    app.is_over = True


COMMANDS: dict[str, Command[TerminalApp]] = {
    "/help": Command(_help, "", phrase("List the commands and keys")),
    "/model": Command(models.model, "[ref] [--save]", phrase("Switch the model"), choices=models.references),
    "/thinking": Command(models.thinking, "[level]", phrase("Set the thinking level"), choices=models.levels),
    "/new": Command(sessions.new, "", phrase("Start a new session"), needs_idle=True),
    "/resume": Command(sessions.resume, "[id]", phrase("Go on with a saved session"), needs_idle=True),
    "/fork": Command(sessions.fork, "", phrase("Go on in a copy of this session"), needs_idle=True),
    **SHARED,
    "/compact": SHARED["/compact"].run_by(sessions.compact),
    "/reload": Command(_reload, "", phrase("Read hooks, skills, prompts and key bindings again"), needs_idle=True),
    "/paste": Command(sessions.paste, "", phrase("Attach the clipboard's image")),
    "/copy": Command(sessions.copy, "", phrase("Copy the last reply")),
    "/statusline": Command(_statusline, "", phrase("Hide or show the status bar")),
    "/exit": Command(_exit, "", phrase("Leave")),
}  # fmt: skip
_ALIASES = {
    "/": "/help",
    "/quit": "/exit",
    "/clear": "/new",
    "/cost": "/session",
    "/usage": "/session",
    "/status": "/session",
}


def command_named(name: str) -> Command[TerminalApp]:
    return find_command(COMMANDS, _ALIASES.get(name, name))
