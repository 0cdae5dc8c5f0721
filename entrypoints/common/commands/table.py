"""The shared slash commands, and how a typed line finds its command."""

# ruff: noqa: E501 (a table, one command to a line)

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Generic, TypeVar

from ama.application.session.session import Session
from ama.common.commands import figures, mcp, sessions, setup, tree
from ama.common.commands.app import App
from ama.domain.errors import UsageError
from ama.domain.phrase import joined, phrase
from ama.domain.value import value

A = TypeVar("A", bound=App, contravariant=True)
Face = TypeVar("Face", bound=App)


@value
class Command(Generic[A]):
    run: Callable[[A, str], Awaitable[None]]
    arguments: str
    summary: str
    needs_idle: bool = False
    choices: Callable[[A, str], Iterable[str]] = lambda app, typed: ()
    """Completions of what follows the name."""

    async def __call__(self, app: A, typed: str) -> None:
        if self.needs_idle:
            app.session.require_idle()
        await self.run(app, typed)

    def run_by(self, run: Callable[[Face, str], Awaitable[None]]) -> "Command[Face]":
        """The same command, for a face that has more to do around it."""
        return Command(run, self.arguments, self.summary, self.needs_idle)


SHARED: dict[str, Command[App]] = {
    "/tree": Command(tree.go_to, "", phrase("Go to another point of this session"), needs_idle=True),
    "/diff": Command(sessions.diff, "", phrase("Show what this session has changed in the files")),
    "/undo": Command(tree.undo, "", phrase("Take back the last turn and its edits"), needs_idle=True),
    "/compact": Command(sessions.compact, "[instructions]", phrase("Summarize to free the context"), needs_idle=True),
    "/name": Command(sessions.name, "[name]", phrase("Name this session")),
    "/session": Command(figures.session, "", phrase("Show tokens and cost")),
    "/context": Command(figures.context, "", phrase("Show what fills the window, and its cost a turn")),
    "/cache": Command(figures.cache, "[warm mode]", phrase("Show the cache or its fingerprint; set warming"), choices=figures.cache_choices),
    "/permission": Command(setup.permission, "[mode]", phrase("Set what may run without asking"), choices=setup.modes),
    "/approve": Command(setup.approve, "[mode]", phrase("Carry out the plan in another mode"), needs_idle=True),
    "/jobs": Command(sessions.jobs, "[[stop] id]", phrase("List the background jobs; show or stop one")),
    "/mcp": Command(mcp.mcp, "[action name]", phrase("Show the MCP servers; add, remove, restart or login"), choices=mcp.choices),
    "/permissions": Command(setup.permissions, "", phrase("List the rules in force")),
    "/tools": Command(setup.tools, "", phrase("List the tools")),
    "/hooks": Command(setup.hooks, "", phrase("List the hooks")),
    "/reload": Command(setup.reload, "", phrase("Read hooks, skills and prompts again"), needs_idle=True),
    "/export": Command(sessions.export, "[file]", phrase("Save this session as Markdown")),
}  # fmt: skip


def split_command(text: str, session: Session) -> tuple[str, str] | None:
    """The name and the arguments. None for a prompt, which may name a skill or a template."""
    # A dropped path has a second slash or a dot, and a leading space makes anything a prompt.
    slash = re.match(r"(/[\w:-]*)(?:\s+|$)", text)
    if not slash or session.state().resources.is_command(text):
        return None
    return slash[1], text[slash.end() :].strip()


def find_command(table: Mapping[str, Command[Face]], name: str) -> Command[Face]:
    if command := table.get(name):
        return command
    missing = phrase("There is no command {name}.", name=name)
    guess = [
        phrase("Did you mean {name}?", name=near) for near in get_close_matches(name, table, 1)
    ]
    advice = phrase("See /help, or start with a space to send it as text.")
    raise UsageError(joined((missing, *guess, advice)))


def own_commands(session: Session) -> list[tuple[str, str]]:
    """The user's templates and skills, which the session expands."""
    resources = session.state().resources
    templates = [(f"/{each.name}", each.description) for each in resources.templates]
    return templates + [(f"/skill:{each.name}", each.description) for each in resources.skills]
