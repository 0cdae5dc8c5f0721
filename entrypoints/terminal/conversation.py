"""The session in view, and the work that the user has under way in it."""

import asyncio
import os
from collections.abc import Awaitable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from ama.application.agent.carry_over import carry_over, on_same_model
from ama.application.agent.inbox import Prompt, Queue
from ama.application.agent.options import SessionOptions
from ama.application.agent.run_prompt import RunResult
from ama.application.agent.session import Session
from ama.application.cache.auto_warming_offer import AutoWarmingOffer
from ama.cli import exit_codes
from ama.container import Container
from ama.domain.errors import AmaError, Busy, UsageError
from ama.domain.globs import with_home
from ama.domain.images.mentions import image_mentions
from ama.pictures import load_pictures
from ama.terminal.keys import Keymap
from ama.terminal.questions import offer_auto_warming
from ama.terminal.view.narrator import Narrator
from ama.terminal.view.page import Page
from ama.terminal.view.status import status_rows
from ama.terminal.view.story import Story

T = TypeVar("T")


class Interrupted(AmaError):
    def __init__(self) -> None:
        super().__init__("Interrupted.", code="aborted")


class Conversation:
    def __init__(
        self, page: Page, wiring: Container, options: SessionOptions, session: Session
    ) -> None:
        self.page = page
        self.face = page.face
        self.wiring = wiring
        self.options = options
        self.session = session
        self.cwd = wiring.startup.cwd
        self.story = Story(page, self.cwd)
        cache_notices = wiring.config.settings().cache.miss_notices
        self.narrator = Narrator(page, self.story, self.cwd, cache_notices=cache_notices)
        self.shows_status = True
        self.is_over = False
        self.exit_code = exit_codes.OK
        """That of the latest failure, for a script."""
        self._errand: asyncio.Future[Any] | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def is_saved(self) -> bool:
        return bool(self.session.file and os.path.exists(self.session.file))

    @property
    def options_now(self) -> SessionOptions:
        """For a session that goes on as this one is set."""
        return on_same_model(self.options, self.session)

    async def begin(self) -> None:
        self.session.bus.subscribe(self.narrator)
        self._warming_offer = AutoWarmingOffer(self.session, self.wiring.config.config_editor())
        if self.face.is_attended:
            self.session.bus.subscribe(self._warming_offer.watch, deltas=False)
            self.story.replay(self.session.transcript.tree.branch())
        await self.session.begin()

    async def switch_to(self, session: Session, announcement: str) -> None:
        left, self.session = self.session, session
        carry_over(left, session)
        await left.close()
        self.page.notice(announcement)
        await self.begin()

    async def close(self) -> None:
        self.is_over = True
        for task in self._tasks:
            task.cancel()
        await self.session.close()
        self.narrator.end()

    async def send(self, text: str, queue: Queue, image_paths: Sequence[str] = ()) -> None:
        """A leading space makes all of it text, the names of images too."""
        named = () if text.startswith(" ") else image_mentions(text, self._is_file)
        paths = list(dict.fromkeys((*image_paths, *named)))
        try:
            images = await load_pictures(self.wiring.agent.images, paths, self.session.model)
        except UsageError as error:
            way_out = " To send only the name, start with a space." * bool(named)
            raise UsageError(error.message + way_out) from error
        prompts_before = self.session.stats().user_messages
        if run := self.session.send(Prompt(text, images), queue):
            self.narrator.begin()
            following = self.in_background(self._follow(run, text, prompts_before))
            if not self.face.is_attended:
                await following

    async def errand(self, doing: str, work: Awaitable[T]) -> T:
        """Wait for it behind a spinner, where the user can interrupt it."""
        self._errand = errand = asyncio.ensure_future(work)
        self.narrator.begin(doing)
        try:
            await asyncio.wait([errand])
        finally:
            errand.cancel()
            await asyncio.wait([errand])
            self._errand = None
            self.narrator.end()
        if errand.cancelled():
            raise Interrupted
        return errand.result()

    def interrupt(self) -> bool:
        if self._errand:
            return self._errand.cancel()
        if self.session.is_busy:
            self.in_background(self.session.abort())
        return self.session.is_busy

    def require_idle(self) -> None:
        if self.session.is_busy:
            raise Busy("The agent is working. Wait for it, or interrupt it first.")

    def edit_queue(self) -> None:
        if self.session.inbox:
            steers, follow_ups, _ = self.session.inbox.clear()
            self.face.offer("\n\n".join((*steers, *follow_ups)))

    def load_keymap(self) -> None:
        """If the file is broken, the keys stay as they were."""
        with self.reporting():
            self.face.keymap = Keymap(self.wiring.terminal.read_keybindings()())

    def show_status(self) -> None:
        """For a face that has no status bar."""
        if self.shows_status and not self.face.is_inline:
            self.page.block(
                status_rows(self.page, self.session, self.wiring.shared.clock().now())[0]
            )

    def in_background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """A failure is shown, and the conversation goes on."""
        try:
            yield
        except Interrupted as interrupted:
            self.page.notice(interrupted.message)
        except BrokenPipeError:
            raise
        except (AmaError, OSError) as error:
            failure = error if isinstance(error, AmaError) else AmaError(f"{error}.")
            self.exit_code = exit_codes.exit_code(failure)
            self.page.notice(failure.message, "error")

    async def _follow(self, run: asyncio.Task[RunResult], text: str, prompts_before: int) -> None:
        with self.reporting():
            try:
                result = await asyncio.shield(run)
                self.story.end_text()
                self.exit_code = exit_codes.of_run(result) or self.exit_code
                if result.stop_reason == "aborted":
                    self.page.notice("Interrupted.")
                self.edit_queue()
                # A hook, a missing key or an interrupt stopped it before it was said.
                if self.session.stats().user_messages == prompts_before:
                    self.face.offer(text)
                self.show_status()
            finally:
                if not self.session.is_busy:
                    self.narrator.end()
            if self._warming_offer.take_if_due():
                await offer_auto_warming(self.page, self._warming_offer)
                self.face.refresh()

    def _is_file(self, path: str) -> bool:
        return os.path.isfile(self.path_of(path))

    def path_of(self, written: str) -> str:
        return os.path.join(self.cwd, with_home(written, self.wiring.config.home()))
