"""The terminal app: it shows the current session and runs what the user sends."""

import asyncio
import os
from collections.abc import Awaitable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from ama.application.events import Event, SessionStart
from ama.application.loop.run_prompt import RunResult
from ama.application.runtime import Runtime
from ama.application.session.inbox import Prompt, Queue
from ama.application.session.session import Session
from ama.common import exit_codes
from ama.common.commands.app import ask_about_plan
from ama.domain.errors import AmaError, UsageError
from ama.domain.globs import with_home
from ama.domain.images.mentions import image_mentions
from ama.domain.phrase import joined, phrase
from ama.domain.settings import PermissionMode
from ama.terminal.keys import Keymap
from ama.terminal.questions import offer_auto_warming, offer_refresh
from ama.terminal.services import Services
from ama.terminal.view.event_renderer import EventRenderer
from ama.terminal.view.printer import Printer, safe
from ama.terminal.view.scrollback import Scrollback
from ama.terminal.view.status import status_rows
from ama.terminal.view.tools import file_rows

T = TypeVar("T")

_LONG_WORK_S = 10
"""After work that took this long, the user has probably turned to something else."""


class Interrupted(AmaError):
    def __init__(self) -> None:
        super().__init__(phrase("Interrupted."), code="aborted")


class TerminalApp:
    """What the terminal's commands work on: the runtime, the screen and the work under way."""

    def __init__(self, printer: Printer, runtime: Runtime, services: Services) -> None:
        self.printer = printer
        self.ui = printer.ui
        self.runtime = runtime
        self.services = services
        self.cwd = runtime.cwd
        self.scrollback = Scrollback(printer, self.cwd)
        cache_notices = services.shows_cache_notices
        self.renderer = EventRenderer(
            printer, self.scrollback, self.cwd, cache_notices=cache_notices
        )
        self.shows_status = True
        self.is_over = False
        self.exit_code = exit_codes.OK
        """The code of the latest failure. It is used when a script drives the terminal."""
        self._warming_offer = services.warming_offer(runtime)
        self._offered_refresh = False
        self._shown_id: str | None = None
        self._operation: asyncio.Future[Any] | None = None
        self._plan_question: asyncio.Task[None] | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def session(self) -> Session:
        return self.runtime.session

    @property
    def is_saved(self) -> bool:
        return bool(self.session.file and os.path.exists(self.session.file))

    async def begin(self) -> None:
        self.runtime.subscribe(self._show_session, deltas=False)
        self.runtime.subscribe(self.renderer)
        if self.ui.is_attended:
            self.runtime.subscribe(self._warming_offer.watch, deltas=False)
        await self.runtime.begin()

    async def close(self) -> None:
        self.is_over = True
        for task in self._tasks:
            task.cancel()
        await self.runtime.close()
        self.renderer.end()

    async def send(self, text: str, queue: Queue, image_paths: Sequence[str] = ()) -> None:
        """Send a prompt with the images that it names, unless it starts with a space."""
        named = () if text.startswith(" ") else image_mentions(text, self._is_file)
        paths = list(dict.fromkeys((*image_paths, *named)))
        try:
            images = await self.runtime.load_images(paths)
        except UsageError as error:
            way_out = phrase("To send only the name, start with a space.") if named else ""
            raise UsageError(joined((error.message, way_out))) from error
        prompts_before = self.session.stats().user_messages
        if run := self.session.send(Prompt(text, images), queue):
            self.renderer.begin()
            following = self.in_background(self._follow(run, text, prompts_before))
            if not self.ui.is_attended:
                await following

    async def wait_for(self, doing: str, work: Awaitable[T]) -> T:
        """Show a spinner until the work is done. The user can interrupt it."""
        self._operation = operation = asyncio.ensure_future(work)
        self.renderer.begin(doing)
        began_at = self.services.clock.now()
        try:
            await asyncio.wait([operation])
        finally:
            operation.cancel()
            await asyncio.wait([operation])
            self._operation = None
            self.renderer.end()
        if operation.cancelled():
            raise Interrupted
        self._alert_if_long(began_at)
        return operation.result()

    def interrupt(self) -> bool:
        if self._operation:
            return self._operation.cancel()
        if self.session.is_busy:
            self.in_background(self.session.abort())
        return self.session.is_busy

    def move_to_background(self) -> None:
        self.session.move_to_background()

    async def carry_out_plan(self, mode: PermissionMode) -> None:
        await self.send(self.session.approve_plan(mode), "steer")

    async def withdraw_plan_question(self) -> None:
        """Whatever the user sends instead of an answer means "not yet"."""
        if self._plan_question and self._plan_question.cancel():
            await asyncio.wait([self._plan_question])

    def edit_queue(self) -> None:
        queued = self.session.state().queued
        if texts := (*queued.steering, *queued.follow_up):
            self.session.clear_queue()
            self.ui.offer("\n\n".join(texts))

    def load_keymap(self) -> None:
        """Read keybindings.json. If it is broken, the bindings stay as they were."""
        with self.reporting():
            self.ui.keymap = Keymap(self.services.read_keybindings())

    def show_status(self) -> None:
        """Print the status once, in an interface that has no status bar."""
        if self.shows_status and not self.ui.is_inline:
            self.printer.block(
                status_rows(self.printer, self.session, self.services.clock.now())[0]
            )

    def show_branch(self) -> None:
        self.scrollback.replay(self.session.state().history.branch())

    def show_output(self, text: str) -> None:
        lines = (self.printer.wrapped(safe(line), "  ") for line in text.splitlines())
        self.printer.show([row for rows in lines for row in rows])

    def show_diff(self, status: str, name: str, diff: str) -> None:
        self.printer.block(file_rows(self.printer, status, name, diff))

    def show_markdown(self, text: str) -> None:
        self.scrollback.markdown(text)

    def in_background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show a failure instead of raising it, so that the conversation goes on."""
        try:
            yield
        except Interrupted as interrupted:
            self.printer.notice(interrupted.message)
        except BrokenPipeError:
            raise
        except (AmaError, OSError) as error:
            failure = error if isinstance(error, AmaError) else AmaError(f"{error}.")
            self.exit_code = exit_codes.exit_code(failure)
            self.printer.notice(failure.message, "error")

    def _show_session(self, event: Event) -> None:
        """Say which session the user has switched to, and print what it holds."""
        if not isinstance(event, SessionStart):
            return
        previous_id, self._shown_id = self._shown_id, event.session_id
        state = self.session.state()
        if previous_id:
            announcements = {
                "resume": phrase("Resumed {name}.", name=state.name or event.session_id),
                "fork": phrase("This is a copy. /resume {id} leads back.", id=previous_id[:8]),
            }
            self.printer.notice(announcements.get(event.reason, phrase("This is a new session.")))
        if self.ui.is_attended and previous_id != event.session_id:
            self.scrollback.replay(state.history.branch())

    async def _follow(self, run: asyncio.Task[RunResult], text: str, prompts_before: int) -> None:
        began_at = self.services.clock.now()
        with self.reporting():
            try:
                result = await asyncio.shield(run)
                self.scrollback.end_text()
                self.exit_code = exit_codes.of_run(result) or self.exit_code
                if result.stop_reason == "aborted":
                    self.printer.notice(phrase("Interrupted."))
                else:
                    self._alert_if_long(began_at)
                self.edit_queue()
                # A hook, a missing key or an interrupt stopped it before it was saved.
                if self.session.stats().user_messages == prompts_before:
                    self.ui.offer(text)
                self.show_status()
            finally:
                if not self.session.is_busy:
                    self.renderer.end()
            if self._warming_offer.take_if_due():
                await offer_auto_warming(self.printer, self._warming_offer)
                self.ui.refresh()
            if not result.error and self.session.model.has_only_sibling_data:
                await self._offer_refresh()
            if self.ui.is_attended and self.session.proposed_plan():
                self._plan_question = self.in_background(self._ask_about_plan())

    def _alert_if_long(self, began_at: float) -> None:
        if self.ui.is_inline and self.services.clock.now() - began_at >= _LONG_WORK_S:
            self.ui.alert()

    async def _offer_refresh(self) -> None:
        if self.ui.is_attended and not self._offered_refresh:
            self._offered_refresh = True
            await offer_refresh(self)
            self.ui.refresh()

    async def _ask_about_plan(self) -> None:
        with self.reporting():
            mode = await ask_about_plan(self.ui, uninvited=True)
            self._plan_question = None
            if mode:
                await self.carry_out_plan(mode)

    def _is_file(self, path: str) -> bool:
        return os.path.isfile(self.path_of(path))

    def path_of(self, written: str) -> str:
        return os.path.join(self.cwd, with_home(written, self.services.home))
