"""`/reload` and `/statusline`."""

from ama.common.commands import setup
from ama.domain.phrase import phrase
from ama.terminal.app import TerminalApp


async def reload(app: TerminalApp, typed: str) -> None:
    app.load_keymap()
    await setup.reload(app, typed)


async def statusline(app: TerminalApp, _: str) -> None:
    app.shows_status = not app.shows_status
    app.printer.notice(
        phrase("The status bar is on.") if app.shows_status else phrase("The status bar is off.")
    )
