"""`/diff`: what the session has changed in the files."""

from ama.terminal.app import TerminalApp
from ama.terminal.view.tools import file_rows


async def diff(app: TerminalApp, _: str) -> None:
    printer, changes = app.printer, app.session.diff()
    for file in changes.files:
        name = file.path.removeprefix(f"{app.cwd}/")
        if file.status == "unknown":
            printer.notice(f"{name} cannot be compared: it or its backup is unreadable.", "warn")
        else:
            printer.block(file_rows(printer, file.status, name, file.diff))
    if not changes.files:
        printer.notice("No edit of this session has left a file changed.")
    if changes.ran_commands:
        printer.notice("A file that only a command changed is not listed. Try !!git status.")
