"""HTTP/1.1 on loopback: a thread a connection, keep-alive and chunked bodies."""

import contextlib
import select
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.support.relay.request import Request, compact

POLL_S = 0.005


class Exchange(BaseHTTPRequestHandler):
    """One connection, and the means to answer its current request."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"
    current: Request
    is_answering = False

    def handle(self) -> None:
        with contextlib.suppress(OSError):
            super().handle()

    def do_POST(self) -> None:
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        query = dict(parse_qsl(url.query))
        self.current = Request(self.command, unquote(url.path), query, headers, self._read_body())
        self.is_answering = True
        try:
            self.server.answer(self.current, self)
        except OSError:
            self.current.disconnected = True
            raise
        finally:
            self.is_answering = False

    do_GET = do_POST

    def _read_body(self) -> bytes:
        if self.headers.get("transfer-encoding") != "chunked":
            body = self.rfile.read(length := int(self.headers.get("content-length", 0)))
            if len(body) < length:
                raise ConnectionResetError("The client left before its request was whole.")
            return body
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: the relay keeps its own record."""

    def send(self, status: int, body: Any, headers: Mapping[str, str] | None = None) -> None:
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else compact(body)).encode()
        self._head(status, {"content-length": str(len(body)), **(headers or {})})
        self.is_answering = False
        self.wfile.write(body)

    def open_stream(self, status: int = 200, headers: Mapping[str, str] | None = None) -> None:
        fixed = {"content-type": "text/event-stream", "transfer-encoding": "chunked"}
        self._head(status, fixed | dict(headers or {}))

    def _head(self, status: int, headers: Mapping[str, str]) -> None:
        self.current.status = status
        self.send_response_only(status)
        named = {name.lower(): value for name, value in headers.items()}
        for name, value in ({"content-type": "application/json"} | named).items():
            self.send_header(name, value)
        self.end_headers()

    def write(self, data: bytes) -> None:
        if data:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def end_stream(self) -> None:
        self.is_answering = False
        self.wfile.write(b"0\r\n\r\n")

    def cut(self) -> None:
        self.close_connection = True

    def has_left(self) -> bool:
        """A client sends nothing while it awaits a reply, so a readable socket is a closed one."""
        try:
            return bool(select.select([self.connection], [], [], 0)[0])
        except (OSError, ValueError):
            return True

    def pause(self, seconds: float, until: threading.Event | None = None) -> None:
        """Wait in real time; raise ConnectionError as soon as the client has left."""
        deadline, until = time.monotonic() + seconds, until or threading.Event()
        while (left_s := deadline - time.monotonic()) > 0 and not until.wait(min(left_s, POLL_S)):
            if self.has_left():
                raise ConnectionResetError


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer: Callable[[Request, Exchange], None]) -> None:
        super().__init__(("127.0.0.1", 0), Exchange)
        self.answer = answer
        self.accepted: list[socket.socket] = []
        threading.Thread(target=self.serve_forever, args=(POLL_S,), daemon=True).start()

    def process_request(self, request: Any, client_address: Any) -> None:
        self.accepted.append(request)
        super().process_request(request, client_address)

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in self.accepted:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
