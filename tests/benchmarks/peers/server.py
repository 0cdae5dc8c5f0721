"""The loopback server: a process of its own that plays rendered replies, one to each request."""

import multiprocessing
import socket
import time
from contextlib import closing, suppress
from functools import cache
from http.client import parse_headers
from multiprocessing.connection import wait
from typing import NamedTuple

from tests.benchmarks.peers.lockstep import ClientQueue
from tests.benchmarks.peers.streams import http_chunks

_STREAM = (
    b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
)
_REFUSAL = b"HTTP/1.1 400 Bad Request\r\ncontent-length: 0\r\n\r\n"


class Request(NamedTuple):
    at_s: float  # On the monotonic clock, which all processes share.
    client_cpu_s: float
    body_bytes: int


class Record(NamedTuple):
    requests: list[Request]
    paced_writes: list[tuple[float, bytes]]  # Of the replies that have a gap.
    last_body: bytes


class Server:
    """For each run: `load`, start the client, `play`, and once the client has ended, `record`."""

    def __init__(self):
        self._pipe, theirs = multiprocessing.Pipe()
        context = multiprocessing.get_context("spawn")
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()
        self.url = f"http://127.0.0.1:{self._pipe.recv()}"

    def load(self, protocol, replies):
        self._pipe.send((protocol, replies))
        self._pipe.recv()

    def play(self, client_pid):
        self._pipe.send(client_pid)

    def record(self):
        self._pipe.send(None)
        return self._pipe.recv()

    def close(self):
        self._process.terminate()
        self._process.join()


def _serve(pipe):
    listener, render = socket.create_server(("127.0.0.1", 0)), cache(http_chunks)
    pipe.send(listener.getsockname()[1])
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            protocol, replies = pipe.recv()
            script = [(reply, render(protocol, reply)) for reply in replies]
            pipe.send(None)
            pipe.send(_Playback(script, client_pid=pipe.recv()).until_told(pipe, listener))


class _Playback:
    def __init__(self, script, client_pid):
        self._script = iter(script)
        self._cpu_clock = ~client_pid << 3 | 2  # What clock_getcpuclockid(3) gives.
        self._requests, self._paced_writes, self._last_body = [], [], b""

    def until_told(self, pipe, listener):
        connections = []
        while pipe not in (ready := wait([pipe, listener, *connections])):
            for source in ready:
                if source is listener:
                    connections.append(listener.accept()[0])
                    connections[-1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    continue
                try:
                    self._answer(source)
                except OSError:  # The client left. Its run checks what it got.
                    connections.remove(source)
                    source.close()
        for connection in connections:
            connection.close()
        pipe.recv()
        return Record(self._requests, self._paced_writes, self._last_body)

    def _answer(self, connection):
        with connection.makefile("rb") as stream:
            if not stream.readline():
                raise ConnectionError
            self._last_body = stream.read(int(parse_headers(stream).get("content-length", 0)))
        now_s, cpu_s = time.monotonic(), time.clock_gettime(self._cpu_clock)
        self._requests.append(Request(now_s, cpu_s, len(self._last_body)))
        reply, chunks = next(self._script, (None, ()))
        connection.sendall(_STREAM if reply else _REFUSAL)
        with closing(ClientQueue(connection)) as queue:
            for chunk in chunks:
                if reply.lockstep:
                    queue.wait_until_read()
                if reply.gap_s:
                    time.sleep(reply.gap_s)
                    self._paced_writes.append((time.monotonic(), chunk))
                connection.sendall(chunk)
