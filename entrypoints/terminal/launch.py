"""From a drawn prompt to a conversation, and from its end back to the shell."""

import asyncio
import shlex
from dataclasses import replace

from rich.text import Text

from ama.application.agent.options import Extensions, SessionOptions
from ama.application.agent.session import Session
from ama.application.events import Decision, PermissionRequest
from ama.cli import exit_codes
from ama.cli.invocation import Invocation
from ama.domain.errors import ModelError
from ama.domain.version import VERSION
from ama.terminal.commands.sessions import pick_session
from ama.terminal.conversation import Conversation
from ama.terminal.dispatch import Dispatcher
from ama.terminal.face import Face
from ama.terminal.first_run import Step, choose_step
from ama.terminal.questions import approve, ask_trust
from ama.terminal.view.page import ACCENT, Page, safe


class Launcher:
    def __init__(self, invocation: Invocation, face: Face) -> None:
        self.exit_code = exit_codes.OK
        # After a set-up step the host module is loaded again, and must not find itself there.
        options = replace(invocation.options, extensions=Extensions())
        self._invocation = replace(invocation, options=options)
        self._page = Page(face, colours=not invocation.launch.environ.get("NO_COLOR"))
        self._loop = asyncio.get_running_loop()
        self._wiring = replace(
            invocation, launch=replace(invocation.launch, warn=self._warn)
        ).wire()
        self._talk: Conversation | None = None

    async def run(self) -> Step | None:
        """Until the user leaves, or chooses a step that should give ama a model."""
        page, wiring, invocation = self._page, self._wiring, self._invocation
        is_attended = page.face.is_attended
        if is_attended and wiring.agent.project_trust().needs_answer:
            await ask_trust(page, wiring.agent.project_trust())
        approver = self._approve if is_attended else None
        options = replace(await invocation.full_options(wiring), approver=approver)
        try:
            session = await self._open(options)
        except ModelError as error:
            # A profile's keys are its host's business, and the steps would not save them there.
            if error.code != "no_model" or not is_attended or invocation.launch.profile:
                raise
            if step := await choose_step(page, wiring, error.message):
                return step
            raise
        self._talk = talk = Conversation(page, wiring, options, session)
        if is_attended:
            self._greet()
        await Dispatcher(talk).serve(invocation.prompt, invocation.image_paths)
        if not is_attended:
            self.exit_code = talk.exit_code
        return None

    async def close(self) -> None:
        if (talk := self._talk) is None:
            return
        await talk.close()
        await self._invocation.options.extensions.finish()
        await self._wiring.shared.http().aclose()
        if self._page.face.is_attended and talk.is_saved:
            self._page.block(self._resume_rows(talk.session))

    async def _open(self, options: SessionOptions) -> Session:
        invocation = self._invocation
        if invocation.pick and self._page.face.is_attended:
            path = await pick_session(self._page, self._wiring)
            invocation = replace(invocation, pick=False, resume=path)
        return await invocation.open(self._wiring, options)

    async def _approve(self, request: PermissionRequest) -> Decision:
        """No lets the model go on; dismissing the question ends the run."""
        decision = await approve(self._page, request)
        if decision is None and self._talk:
            await self._talk.session.abort()
        return decision or "deny"

    def _greet(self) -> None:
        cwd, home = self._invocation.launch.cwd, self._wiring.config.home()
        folder = f"~{cwd[len(home) :]}" if f"{cwd}/".startswith(f"{home}/") else cwd
        about = safe(f" {VERSION} · {folder} · /help", "dim")
        self._page.show(self._page.wrapped(Text.assemble(("ama", f"bold {ACCENT}"), about)))

    def _resume_rows(self, session: Session) -> list[str]:
        launch = self._invocation.launch
        words = ["ama", "-r", session.id]
        for flag, value in (("--session-dir", launch.session_dir), ("--profile", launch.profile)):
            words += (flag, value) if value else ()
        return [self._page.row(Text.assemble(("Resume with: ", "dim"), safe(shlex.join(words))))]

    def _warn(self, message: str) -> None:
        # Adapters also warn from worker threads.
        self._loop.call_soon_threadsafe(self._page.notice, message, "warn")
