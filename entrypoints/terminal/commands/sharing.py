"""`/paste`, `/copy` and `/export`."""

import asyncio
import re

from ama.domain.errors import UsageError
from ama.domain.images.limits import require_image_input
from ama.domain.text import printable
from ama.terminal.app import TerminalApp


async def paste(app: TerminalApp, _: str) -> None:
    require_image_input(app.session.model)
    path = await asyncio.to_thread(app.services.clipboard().save_image)
    if path is None:
        raise UsageError("The clipboard holds no image. Paste text with your terminal's own key.")
    app.ui.offer(f"@{path} ")


async def copy(app: TerminalApp, _: str) -> None:
    if not (reply := app.session.last_reply_text):
        raise UsageError("There is no reply to copy yet.")
    await asyncio.to_thread(app.services.clipboard().copy_text, printable(reply))
    app.printer.notice("Copied the last reply.")


async def export(app: TerminalApp, typed: str) -> None:
    short_id = re.sub(r"\W", "_", app.session.id[:8])
    name = typed.strip("'\"") or f"ama-{short_id}.md"
    text = app.session.export()
    try:
        with open(app.path_of(name), "x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except FileExistsError:
        raise UsageError(f"{name} exists already. Name another file: /export FILE.") from None
    except OSError as error:
        raise UsageError(f"{name} cannot be written: {error.strerror}. Name another.") from error
    app.printer.notice(f"Saved this session as {name}.")
