"""The terminal's start-up, once its prompt is drawn. Only this module sees the container."""

import asyncio
import shlex
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from rich.text import Text

from ama.application.session.options import Extensions, SessionTarget
from ama.common import exit_codes
from ama.common.invocation import Invocation
from ama.common.language import tr, translate
from ama.common.presenter import word
from ama.container import Container
from ama.domain.errors import ModelError
from ama.domain.notice import Notice
from ama.domain.phrase import phrase
from ama.domain.version import VERSION
from ama.terminal.app import TerminalApp
from ama.terminal.approval import approve
from ama.terminal.commands.sessions import pick_session
from ama.terminal.dispatch import Dispatcher
from ama.terminal.first_run import SetupStep, SetupSteps, choose_step, offer_auto_mode
from ama.terminal.questions import ask_trust
from ama.terminal.services import Services
from ama.terminal.ui import TerminalUI
from ama.terminal.view.printer import ACCENT, Printer, safe

_NEEDS_SET_UP = ("no_model", "key_missing")


class TerminalStartup:
    """One run of the terminal: it opens the runtime, holds the conversation and says goodbye."""

    def __init__(self, invocation: Invocation, ui: TerminalUI, steps: SetupSteps) -> None:
        self.exit_code = exit_codes.OK
        self._printer = Printer(ui, colours=not invocation.startup.environ.get("NO_COLOR"))
        self._steps = steps
        self._loop = asyncio.get_running_loop()
        self._app: TerminalApp | None = None
        self._invocation = replace(
            invocation,
            startup=replace(invocation.startup, warn=self._warn),
            # After a set-up step the host module loads again, and must not find itself there.
            options=replace(invocation.options, extensions=Extensions()),
        )

    async def run(self, cleanup: AsyncExitStack, *, was_set_up: bool) -> SetupStep | None:
        """Run until the user leaves, or chooses a set-up step, which is returned."""
        printer, invocation = self._printer, self._invocation
        is_attended = printer.ui.is_attended
        cleanup.callback(self._say_how_to_resume)
        container = await cleanup.enter_async_context(invocation.container())
        services = _services(container, keeps_history=invocation.options.save)
        printer.ui.has_bell = container.config.settings().bell
        if is_attended and (trust := container.project.trust()).needs_answer:
            await ask_trust(printer, trust)
        if is_attended and invocation.pick:
            path = await pick_session(printer, services, container.folder)
            target = SessionTarget("resume", path) if path else None
            invocation = replace(invocation, pick=False, target=target)
        try:
            if invocation.only_sets_up:
                await container.agent.open_session().require_key(invocation.options)
            runtime = await invocation.open_runtime(container)
        except ModelError as error:
            # A profile's keys are its host's business, and the steps would not save them there.
            if error.code not in _NEEDS_SET_UP or not is_attended or invocation.startup.profile:
                raise
            providers = container.models.registry().visible_providers()
            if step := await choose_step(printer, self._steps, providers, error.message):
                return step
            raise
        self._app = app = TerminalApp(printer, runtime, services)
        cleanup.push_async_callback(app.close)
        if was_set_up:
            offer = container.terminal.auto_mode_offer(runtime.session)
            await offer_auto_mode(printer, offer)
        if invocation.only_sets_up:
            printer.notice(phrase("ama is set up, and uses {model}.", model=app.session.model.ref))
            return None
        if is_attended:
            runtime.ask_person(partial(approve, printer))
            self._greet(runtime.cwd, services.home)
            loaded, unread = container.project.take_inventory()(app.session.state().resources)
            self._list_files([*loaded, *unread], runtime.cwd, services.home)
        await Dispatcher(app).serve(invocation.prompt, invocation.image_paths)
        if not is_attended:
            self.exit_code = app.exit_code
        return None

    def _greet(self, cwd: str, home: str) -> None:
        folder = f"~{cwd[len(home) :]}" if f"{cwd}/".startswith(f"{home}/") else cwd
        about = safe(f" {VERSION} · {folder} · /help", "dim")
        self._printer.show(self._printer.wrapped(Text.assemble(("ama", f"bold {ACCENT}"), about)))

    def _list_files(self, notices: list[Notice], cwd: str, home: str) -> None:
        for notice in notices:
            text = translate(word(notice)).replace(f"{cwd}/", "").replace(f"{home}/", "~/")
            self._printer.show(self._printer.wrapped(safe(text, "dim")))

    def _say_how_to_resume(self) -> None:
        printer, startup, app = self._printer, self._invocation.startup, self._app
        if not (printer.ui.is_attended and app and app.is_saved):
            return
        words = ["ama", "-r", app.session.id]
        for flag, value in (("--session-dir", startup.session_dir), ("--profile", startup.profile)):
            words += (flag, value) if value else ()
        printer.block(
            [printer.row(Text.assemble((tr("Resume with: "), "dim"), safe(shlex.join(words))))]
        )

    def _warn(self, message: str) -> None:
        # Adapters also warn from worker threads.
        self._loop.call_soon_threadsafe(self._printer.notice, message, "warn")


def _services(container: Container, *, keeps_history: bool) -> Services:
    config, terminal = container.config, container.terminal
    return Services(
        clock=container.shared.clock(),
        home=config.home(),
        config_dir=config.paths().config_dir,
        create_file=container.shared.create_file(),
        make_default_model=terminal.make_default_model(),
        warming_offer=terminal.warming_offer,
        shows_cache_notices=config.settings().cache.miss_notices,
        history=terminal.history(),
        keeps_history=keeps_history,
        read_keybindings=terminal.read_keybindings(),
        list_project_files=terminal.list_project_files(),
        manage_mcp=lambda: container.tools.mcp().manage(),
        list_models=container.models.list_models,
        refresh_metadata=lambda: container.setup.refresh_metadata()(),
        list_sessions=lambda: container.reports.list_sessions(),
        sum_sessions=lambda: container.reports.sum_sessions(),
        clipboard=terminal.clipboard,
    )
