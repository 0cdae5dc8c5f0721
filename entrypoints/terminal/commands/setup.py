"""`/reload` and `/statusline`."""

from ama.common.commands import setup
from ama.terminal.app import TerminalApp


async def reload(app: TerminalApp, typed: str) -> None:
    app.load_keymap()
    await setup.reload(app, typed)


async def statusline(app: TerminalApp, _: str) -> None:
    app.shows_status = not app.shows_status
    app.printer.notice(f"The status bar is {'on' if app.shows_status else 'off'}.")
