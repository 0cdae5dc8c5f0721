"""Takes what the user types and presses to the command, the shell or the model that it is for."""

import re
from collections.abc import Sequence
from contextlib import suppress

from ama.domain.errors import AmaError, Busy
from ama.domain.settings import PermissionMode
from ama.terminal.commands.table import command_named
from ama.terminal.conversation import Conversation
from ama.terminal.face import Frame, Suggestion, Typed
from ama.terminal.suggest import Suggester
from ama.terminal.view.narrator import SPIN_S
from ama.terminal.view.status import status_rows

# One key press should not be able to reach full-auto.
_NEXT_MODE: dict[PermissionMode, PermissionMode] = {"default": "auto-edit", "auto-edit": "plan"}


class Dispatcher:
    def __init__(self, talk: Conversation) -> None:
        self._talk = talk
        self._suggester = Suggester(talk)
        self._keeps_history = talk.face.is_inline and talk.services.keeps_history

    async def serve(self, first_prompt: str, image_paths: Sequence[str]) -> None:
        talk = self._talk
        history: Sequence[str] = ()
        if talk.face.is_inline:
            talk.load_keymap()
            with talk.reporting():
                history = talk.services.history.recent()
        talk.face.attach(self, history)
        await talk.begin()
        if first_prompt or image_paths:
            with talk.reporting():
                await self._handle(Typed(first_prompt), image_paths)
        while not talk.is_over and (typed := await talk.face.read()) is not None:
            if typed.text.strip():
                self._remember(typed)
                with talk.reporting():
                    await self._handle(typed)
                talk.face.refresh()

    def catch_up(self) -> None:
        self._talk.story.catch_up()

    def frame(self) -> Frame:
        talk = self._talk
        status: Sequence[str] = ()
        stale_in_s = None
        if talk.shows_status and talk.face.is_inline:
            status, stale_in_s = status_rows(talk.page, talk.session, talk.services.clock.now())
        narrator = talk.narrator
        return Frame(narrator.live_rows(), status, SPIN_S if narrator.is_spinning else stale_in_s)

    def interrupt(self) -> bool:
        return self._talk.interrupt()

    def act(self, action: str) -> None:
        talk = self._talk
        {
            "app.message.dequeue": talk.edit_queue,
            "app.tools.expand": talk.story.toggle_expanded,
            "app.thinking.toggle": talk.story.toggle_thinking,
            "app.permission.cycle": self._cycle_mode,
        }[action]()

    async def suggest(self, before_cursor: str) -> Sequence[Suggestion]:
        with suppress(AmaError, OSError):
            return await self._suggester(before_cursor)
        return ()

    async def _handle(self, typed: Typed, image_paths: Sequence[str] = ()) -> None:
        talk, text = self._talk, typed.text
        # A dropped path has a second slash or a dot, and a leading space makes anything a prompt.
        slash = re.match(r"(/[\w:-]*)(?:\s+|$)", text)
        if text.startswith("!"):
            try:
                await self._run_shell(text)
            except Busy:
                talk.face.offer(text)
                raise
        elif slash and not talk.session.state().resources.is_command(text):
            if not typed.by_shortcut and (talk.face.is_inline or not talk.face.is_attended):
                talk.story.typed(text)
            command = command_named(slash[1])
            if command.needs_idle:
                talk.session.require_idle()
            await command.run(talk, text[slash.end() :].strip())
        else:
            try:
                await talk.send(text, "followUp" if typed.follow_up else "steer", image_paths)
            except AmaError:
                talk.face.offer(text)
                raise

    async def _run_shell(self, text: str) -> None:
        """`!command` shows the model its output, and `!!command` does not."""
        session, is_private = self._talk.session, text.startswith("!!")
        command = text.removeprefix("!!" if is_private else "!").strip()
        session.require_idle()
        await self._talk.errand("Running", session.run_shell(command, tell_model=not is_private))

    def _remember(self, typed: Typed) -> None:
        if self._keeps_history and not typed.by_shortcut:
            # A read-only home is no reason to lose the message, or to complain of each one.
            with suppress(OSError):
                self._talk.services.history.add(typed.text)

    def _cycle_mode(self) -> None:
        session = self._talk.session
        mode = session.state().preferences.permission_mode
        session.set_permission_mode(_NEXT_MODE.get(mode, "default"))
