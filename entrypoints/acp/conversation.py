"""One conversation of an editor: its prompts, its slash commands and its figures."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, TypeVar

from acp import schema

from ama.acp import inputs, options
from ama.acp.chat import Chat
from ama.acp.questions import Questions
from ama.acp.wire import Wire
from ama.application import events
from ama.application.mcp.manage import ManageServers
from ama.application.ports.system import Clock, CreateFile
from ama.application.runtime import Runtime
from ama.application.session.inbox import Prompt
from ama.application.session.trust import ProjectTrust
from ama.common.commands.chat import IN_CHAT
from ama.common.commands.table import find_command, own_commands, split_command
from ama.common.language import tr, translate
from ama.domain.mcp.server import McpServer
from ama.domain.models.model import Model
from ama.domain.phrase import phrase
from ama.domain.settings import PermissionMode
from ama.domain.value import value

T = TypeVar("T")

_STOPS: dict[str, schema.StopReason] = {
    "aborted": "cancelled",
    "length": "max_tokens",
    "refusal": "refusal",
}
_TRUST_QUESTION = phrase(
    "Do you trust this project? Its hooks and MCP servers would run as you, without asking. "
    "If you do, send /trust. The answer is saved in trust.json."
)


@value
class Opened:
    """A runtime that has not begun, with what its conversation needs besides."""

    runtime: Runtime
    cleanup: AsyncExitStack
    """Closes the runtime."""
    clock: Clock
    home: str
    config_dir: Path
    create_file: CreateFile
    trust: ProjectTrust
    manage_mcp: Callable[[], ManageServers]
    editor_servers: tuple[McpServer, ...]
    models: Sequence[Model]
    shows_cache_notices: bool
    warnings: Sequence[str]
    """What came up while it was opened, such as that the project is not trusted."""


class Conversation:
    """What the protocol calls a session. It is the `App` of the shared slash commands."""

    def __init__(self, opened: Opened, wire: Wire) -> None:
        self.runtime = opened.runtime
        self.session = opened.runtime.session
        self.cwd = opened.runtime.cwd
        self.trust = opened.trust
        self.services = opened
        chat = Chat(wire, self.session.id, self.cwd, cache_notices=opened.shows_cache_notices)
        self.printer = self._chat = chat
        self.ui = Questions(wire, chat)
        self._warnings = list(opened.warnings)
        if self.trust.needs_answer:
            self._warnings.append(_TRUST_QUESTION)
        self._turns: set[asyncio.Task[schema.StopReason]] = set()

    async def begin(self) -> None:
        self.runtime.subscribe(self._chat.show_event)
        self.runtime.subscribe(self._show_changes, deltas=False)
        self.runtime.ask_person(self.ui.approve)
        await self.runtime.begin()

    async def close(self) -> None:
        self.cancel()
        await self.services.cleanup.aclose()

    def config_options(self) -> list[Any]:
        return options.config_options(self.session, self.services.models)

    def introduce(self) -> dict[str, Any]:
        """Send the warnings, commands and figures. Returns the fields of the response."""
        while self._warnings:
            self._chat.notice(self._warnings.pop(0))
        self._show_commands()
        self._show_usage()
        return {"modes": options.modes(self.session), "config_options": self.config_options()}

    async def prompt(self, blocks: Sequence[object]) -> schema.StopReason:
        turn = asyncio.create_task(self._take_turn(blocks))
        self._turns.add(turn)
        try:
            await asyncio.wait([turn])
        finally:
            turn.cancel()
            self._turns.discard(turn)
        self._show_usage()
        return "cancelled" if turn.cancelled() else turn.result()

    def cancel(self) -> None:
        for turn in self._turns:
            if not turn.cancelling():
                turn.cancel()

    async def wait_for(self, doing: str, work: Awaitable[T]) -> T:
        """The editor shows by itself that a turn is under way."""
        return await work

    async def carry_out_plan(self, mode: PermissionMode) -> None:
        await self._run(Prompt(self.session.approve_plan(mode)))

    def show_branch(self) -> None:
        self._chat.replay(self.session.state().history.branch())

    def show_output(self, text: str) -> None:
        self._chat.output(text)

    def show_diff(self, status: str, name: str, diff: str) -> None:
        self._chat.output(f"{status} {name}\n{diff}")

    def show_markdown(self, text: str) -> None:
        self._chat.paragraph(text)

    async def _take_turn(self, blocks: Sequence[object]) -> schema.StopReason:
        text, images = inputs.text_and_images(blocks)
        if not self.session.is_busy:
            self._chat.begin_turn()
        if not (typed := split_command(text, self.session)):
            return await self._run(Prompt(text, await self.runtime.load_images(images)))
        name, arguments = typed
        await find_command(IN_CHAT, name)(self, arguments)
        self._show_commands()  # It may have loaded other skills and prompts.
        return "end_turn"

    async def _run(self, prompt: Prompt) -> schema.StopReason:
        result = await self.session.prompt(prompt)
        if result.limit:
            return "max_turn_requests"
        if result.error and result.stop_reason not in _STOPS:
            raise result.error
        if self.session.proposed_plan():
            self._chat.notice(phrase("To carry out this plan, send /approve."))
        return _STOPS.get(result.stop_reason, "end_turn")

    def _show_changes(self, event: events.Event) -> None:
        send = self._chat.send
        match event:
            case events.TurnEnd():
                self._show_usage()
            case events.SessionChanged() if name := self.session.state().name:
                send(schema.SessionInfoUpdate(title=name))
            case events.PermissionModeChanged(mode):
                send(schema.CurrentModeUpdate(current_mode_id=mode))
                send(schema.ConfigOptionUpdate(config_options=self.config_options()))
            case events.ModelChanged() | events.ThinkingLevelChanged():
                send(schema.ConfigOptionUpdate(config_options=self.config_options()))

    def _show_usage(self) -> None:
        stats = self.session.stats()
        cost = None if stats.cost is None else schema.Cost(amount=stats.cost, currency="USD")
        cache = {"hitRate": stats.cache.hit_rate, "reBilledUsd": stats.cache.re_billed_usd}
        usage = schema.UsageUpdate(
            used=stats.context_tokens, size=stats.context_window or 0, cost=cost
        )
        usage.field_meta = {"ama": {"cache": cache}}
        self._chat.send(usage)

    def _show_commands(self) -> None:
        rows = [(name, tr(each.summary), each.arguments) for name, each in IN_CHAT.items()]
        rows += [
            (name, translate(about), "[arguments]") for name, about in own_commands(self.session)
        ]
        commands = [
            schema.AvailableCommand.model_validate(
                {"name": name[1:], "description": about, "input": {"hint": hint} if hint else None}
            )
            for name, about, hint in rows
        ]
        self._chat.send(schema.AvailableCommandsUpdate(available_commands=commands))
