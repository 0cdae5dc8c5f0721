"""Every slash command. Both interfaces, `/help` and completion read this table."""

# ruff: noqa: E501 (a table, one command to a line)

from collections.abc import Awaitable, Callable, Iterable
from difflib import get_close_matches

from ama.domain.errors import UsageError
from ama.domain.value import value
from ama.terminal.app import TerminalApp
from ama.terminal.commands import context, figures, jobs, mcp, models, sessions, setup, tree
from ama.terminal.keys import ACTIONS


@value
class Command:
    run: Callable[[TerminalApp, str], Awaitable[None]]
    arguments: str
    summary: str
    needs_idle: bool = False
    choices: Callable[[TerminalApp, str], Iterable[str]] = lambda app, typed: ()
    """Completions of what follows the name."""


async def _help(app: TerminalApp, _: str) -> None:
    rows = [(f"{name} {c.arguments}".strip(), c.summary) for name, c in COMMANDS.items()]
    app.printer.table(
        [
            *rows,
            *own_commands(app),
            ("!command", "Run it, and show the model its output"),
            ("!!command", "Run it for your eyes only"),
            ("@path", "Name a file, or attach an image"),
        ]
    )
    if app.ui.is_inline:
        bound = app.ui.keymap.keys.items()
        app.printer.table((", ".join(keys), ACTIONS[name].summary) for name, keys in bound if keys)


async def _exit(app: TerminalApp, _: str) -> None:
    app.is_over = True


COMMANDS = {
    "/help": Command(_help, "", "List the commands and keys"),
    "/model": Command(models.model, "[ref] [--save]", "Switch the model", choices=models.references),
    "/thinking": Command(models.thinking, "[level]", "Set the thinking level", choices=models.levels),
    "/new": Command(sessions.new, "", "Start a new session", needs_idle=True),
    "/resume": Command(sessions.resume, "[id]", "Go on with a saved session", needs_idle=True),
    "/fork": Command(tree.fork, "", "Go on in a copy of this session", needs_idle=True),
    "/tree": Command(tree.go_to, "", "Go to another point of this session", needs_idle=True),
    "/undo": Command(tree.undo, "", "Take back the last turn and its edits", needs_idle=True),
    "/compact": Command(sessions.compact, "[instructions]", "Summarize to free the context", needs_idle=True),
    "/name": Command(sessions.name, "[name]", "Name this session"),
    "/session": Command(figures.session, "", "Show tokens and cost"),
    "/context": Command(context.context, "", "Show what fills the window, and its cost a turn"),
    "/cache": Command(figures.cache, "[warm mode]", "Show the cache or its fingerprint; set warming", choices=figures.cache_choices),
    "/permission": Command(setup.permission, "[mode]", "Set what may run without asking", choices=setup.modes),
    "/approve": Command(setup.approve, "[mode]", "Carry out the plan in another mode", needs_idle=True),
    "/jobs": Command(jobs.jobs, "[[stop] id]", "List the background jobs; show or stop one"),
    "/permissions": Command(setup.permissions, "", "List the rules in force"),
    "/tools": Command(setup.tools, "", "List the tools"),
    "/mcp": Command(mcp.mcp, "[restart|login name]", "Show the MCP servers; restart one or sign in", choices=mcp.choices),
    "/hooks": Command(setup.hooks, "", "List the hooks"),
    "/reload": Command(setup.reload, "", "Read hooks, skills, prompts and key bindings again", needs_idle=True),
    "/paste": Command(sessions.paste, "", "Attach the clipboard's image"),
    "/copy": Command(sessions.copy, "", "Copy the last reply"),
    "/export": Command(sessions.export, "[file]", "Save this session as Markdown"),
    "/statusline": Command(setup.statusline, "", "Hide or show the status bar"),
    "/exit": Command(_exit, "", "Leave"),
}  # fmt: skip
_ALIASES = {
    "/": "/help",
    "/quit": "/exit",
    "/clear": "/new",
    "/cost": "/session",
    "/usage": "/session",
    "/status": "/session",
}


def own_commands(app: TerminalApp) -> list[tuple[str, str]]:
    """The user's templates and skills, which the session expands."""
    resources = app.session.state().resources
    templates = [(f"/{each.name}", each.description) for each in resources.templates]
    return templates + [(f"/skill:{each.name}", each.description) for each in resources.skills]


def command_named(name: str) -> Command:
    if command := COMMANDS.get(_ALIASES.get(name, name)):
        return command
    guess = "".join(f"Did you mean {near}? " for near in get_close_matches(name, COMMANDS, 1))
    raise UsageError(
        f"There is no command {name}. {guess}See /help, or start with a space to send it as text."
    )
