"""The browser's part of a sign-in: opening the page, and the loopback server that it returns to."""

import asyncio
import os
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus

from ama.application.ports.system import Warn
from ama.domain.login.attempt import CALLBACK_HOST, CALLBACK_PATH, Callback, callback_in
from ama.domain.login.errors import LoginFailed
from ama.domain.phrase import either, phrase


def open_browser(url: str, environ: Mapping[str, str]) -> None:
    """Try to open a desktop browser. `webbrowser` would start lynx in the terminal and block."""
    with suppress(OSError):
        if program := environ.get("BROWSER") or _desktop_opener(environ):
            silent = subprocess.DEVNULL
            subprocess.Popen(
                [program, url],
                stdin=silent,
                stdout=silent,
                stderr=silent,
                env=environ,
                start_new_session=True,
            )
        elif sys.platform == "win32":
            os.startfile(url)


def _desktop_opener(environ: Mapping[str, str]) -> str | None:
    has_display = environ.get("DISPLAY") or environ.get("WAYLAND_DISPLAY")
    return {"darwin": "open", "win32": None}.get(sys.platform, "xdg-open" if has_display else None)


_DONE = phrase("ama has the answer. Close this tab and go back to the terminal.")
_NOT_OURS = phrase(
    "This answer belongs to another login. Open the address that the terminal shows now."
)


class LoopbackPort:
    """The `CallbackPort` port: a minimal HTTP server that waits for one callback."""

    def __init__(self, warn: Warn, translate: Callable[[str], str]) -> None:
        self.number = 0
        self._warn = warn
        self._translate = translate
        self._callbacks: asyncio.Queue[tuple[Callback, asyncio.StreamWriter]] = asyncio.Queue()
        self._visits: dict[asyncio.Task[None], asyncio.StreamWriter] = {}

    async def receive(self, is_expected: Callable[[Callback], bool]) -> Callback:
        while True:
            callback, browser = await self._callbacks.get()
            if is_expected(callback):
                _answer(browser, HTTPStatus.OK, self._translate(_DONE))
                return callback
            _answer(browser, HTTPStatus.BAD_REQUEST, self._translate(_NOT_OURS))
            self._warn(phrase("Ignored a callback whose state is not this login's. Still waiting."))

    def visit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Each in its own task: browsers open spare connections and send nothing on them.
        self._visits[asyncio.create_task(self._read(reader, writer))] = writer

    def hang_up(self) -> None:
        for task, writer in self._visits.items():
            task.cancel()
            writer.close()

    async def _read(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            head = await reader.readuntil(b"\r\n\r\n")
            method, target, _ = head.decode("latin-1").split(" ", 2)
        except (OSError, ValueError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            writer.close()
            return
        if (method, target.partition("?")[0]) == ("GET", CALLBACK_PATH):
            self._callbacks.put_nowait((callback_in(target), writer))
        else:
            _answer(writer, HTTPStatus.NOT_FOUND, self._translate(phrase("Nothing is here.")))


@asynccontextmanager
async def listen(
    ports: Sequence[int], warn: Warn, translate: Callable[[str], str]
) -> AsyncIterator[LoopbackPort]:
    port = LoopbackPort(warn, translate)
    server = await _first_free(ports, port)
    port.number = server.sockets[0].getsockname()[1]
    try:
        yield port
    finally:
        server.close()
        port.hang_up()


async def _first_free(numbers: Sequence[int], port: LoopbackPort) -> asyncio.Server:
    for number in numbers:
        with suppress(OSError):
            # Elsewhere, reusing an address can take over a port that another program holds.
            reuse = sys.platform == "linux"
            return await asyncio.start_server(
                port.visit, CALLBACK_HOST, number, reuse_address=reuse
            )
    raise LoginFailed(
        phrase(
            "The login needs port {ports}, and none is free. End the program that holds it, or "
            "add --paste or --device.",
            ports=either(map(str, numbers)),
        ),
        code="login_port_busy",
    )


def _answer(browser: asyncio.StreamWriter, status: HTTPStatus, text: str) -> None:
    lines = (
        f"HTTP/1.1 {status.value} {status.phrase}",
        "Content-Type: text/plain; charset=utf-8",
        f"Content-Length: {len(text.encode())}",
        "Cache-Control: no-store",
        "Connection: close",
        "",
        text,
    )
    browser.write("\r\n".join(lines).encode())
    browser.close()
