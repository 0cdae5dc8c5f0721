"""Routes the user's input to a slash command, the shell or the model."""

from collections.abc import Sequence
from contextlib import suppress

from ama.common.commands.table import split_command
from ama.domain.errors import AmaError, Busy
from ama.domain.phrase import phrase
from ama.domain.settings import PermissionMode
from ama.terminal.app import TerminalApp
from ama.terminal.commands.table import command_named
from ama.terminal.suggest import Suggester
from ama.terminal.ui import Frame, Suggestion, Typed
from ama.terminal.view.event_renderer import SPIN_S
from ama.terminal.view.status import status_rows

# One key press should not be able to reach full-auto.
_NEXT_MODE: dict[PermissionMode, PermissionMode] = {
    "default": "auto-edit",
    "auto-edit": "auto",
    "auto": "plan",
}


class Dispatcher:
    def __init__(self, app: TerminalApp) -> None:
        self._app = app
        self._suggester = Suggester(app)
        self._keeps_history = app.ui.is_inline and app.services.keeps_history

    async def serve(self, first_prompt: str, image_paths: Sequence[str]) -> None:
        app = self._app
        history: Sequence[str] = ()
        if app.ui.is_inline:
            app.load_keymap()
            with app.reporting():
                history = app.services.history.recent()
        app.ui.attach(self, history)
        await app.begin()
        if first_prompt or image_paths:
            with app.reporting():
                await self._handle(Typed(first_prompt), image_paths)
        while not app.is_over and (typed := await app.ui.read()) is not None:
            if typed.text.strip():
                self._remember(typed)
                await app.withdraw_plan_question()
                with app.reporting():
                    await self._handle(typed)
                app.ui.refresh()

    def catch_up(self) -> None:
        self._app.scrollback.catch_up()

    def frame(self) -> Frame:
        app = self._app
        status: Sequence[str] = ()
        stale_in_s = None
        if app.shows_status and app.ui.is_inline:
            status, stale_in_s = status_rows(app.printer, app.session, app.services.clock.now())
        renderer = app.renderer
        return Frame(renderer.live_rows(), status, SPIN_S if renderer.is_spinning else stale_in_s)

    def interrupt(self) -> bool:
        return self._app.interrupt()

    def act(self, action: str) -> None:
        app = self._app
        {
            "app.message.dequeue": app.edit_queue,
            "app.tools.background": app.move_to_background,
            "app.tools.expand": app.scrollback.toggle_expanded,
            "app.thinking.toggle": app.scrollback.toggle_thinking,
            "app.permission.cycle": self._cycle_mode,
        }[action]()

    async def suggest(self, before_cursor: str) -> Sequence[Suggestion]:
        with suppress(AmaError, OSError):
            return await self._suggester(before_cursor)
        return ()

    async def _handle(self, typed: Typed, image_paths: Sequence[str] = ()) -> None:
        app, text = self._app, typed.text
        if text.startswith("!"):
            try:
                await self._run_shell(text)
            except Busy:
                app.ui.offer(text)
                raise
        elif slash := split_command(text, app.session):
            if not typed.by_shortcut and (app.ui.is_inline or not app.ui.is_attended):
                app.scrollback.typed(text)
            name, arguments = slash
            await command_named(name)(app, arguments)
        else:
            try:
                await app.send(text, "followUp" if typed.follow_up else "steer", image_paths)
            except AmaError:
                app.ui.offer(text)
                raise

    async def _run_shell(self, text: str) -> None:
        """`!command` shows the model its output, and `!!command` does not."""
        session, is_private = self._app.session, text.startswith("!!")
        command = text.removeprefix("!!" if is_private else "!").strip()
        session.require_idle()
        await self._app.wait_for(
            phrase("Running"), session.run_shell(command, tell_model=not is_private)
        )

    def _remember(self, typed: Typed) -> None:
        if self._keeps_history and not typed.by_shortcut:
            # A read-only home is no reason to lose the message, or to complain of each one.
            with suppress(OSError):
                self._app.services.history.add(typed.text)

    def _cycle_mode(self) -> None:
        session = self._app.session
        state = session.state()
        mode = "auto" if state.lacks_sandbox else state.policy.mode
        session.set_permission_mode(_NEXT_MODE.get(mode, "default"))
