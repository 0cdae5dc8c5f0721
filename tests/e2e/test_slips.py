"""Mistyped commands, suspended processes, closed terminals and exhausted file descriptors."""

import asyncio
import signal
import socket
import subprocess
import sys
import time

import pytest

from ama.adapters.wire.http import Http
from ama.sdk.client import Client
from tests.support.relay import CHAT
from tests.support.terminal import Terminal
from tests.support.wire import sse

HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n"
TEXT = sse({"choices": [{"delta": {"content": "Hi"}}]})
END = sse({"choices": [{"finish_reason": "stop"}]}, "[DONE]")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("login", "auth login"),
        ("login chatgpt", "auth login"),
        ("doctr", "doctor"),
        ("Doctor", "doctor"),
        ("inti", "init"),
        ("help", "--help"),
        ("resume", "--resume"),
        ("acp", "--mode acp"),
        ("model list", "models list"),
        ("list models", "models list"),
        ("session rm", "sessions"),
        ("provider add mine", "providers add"),
        ("--no-tui doctor", "doctor"),
    ],
)
def test_words_that_nearly_name_a_command_are_not_sent_as_a_prompt(ama, typed, meant):
    ama.configure(defaultModel="fake/echo")
    done = ama.here(*typed.split())
    assert (done.returncode, f"`ama {meant}`" in done.stderr, ama.sessions()) == (2, True, [])


@pytest.mark.parametrize("typed", ["-p login", "start", "help me", "fix login", "model the data"])
def test_other_short_prompts_are_sent(ama, typed):
    ama.configure(defaultModel="fake/echo")
    done = ama(*typed.split())
    assert (done.returncode, len(ama.sessions())) == (0, 1)


def test_of_two_runs_with_one_new_session_id_the_second_is_refused(ama):
    ama.configure(defaultModel="fake/echo")
    with ama.start("--mode", "rpc", "--session-id", "job") as first:
        first.stdin.write(b'{"type": "get_state"}\n')
        first.stdin.flush()
        while b'"get_state"' not in first.stdout.readline():
            pass
        assert ama.here("-p", "hi", "--no-stdin", "--session-id", "job").returncode == 5
    assert ama.here("-p", "hi", "--no-stdin", "--session-id", "job").returncode == 0
    assert [*ama.sessions()[0].parent.iterdir()] == ama.sessions()


@pytest.mark.parametrize(("before", "during"), [(HEAD + TEXT, END), (b"", HEAD + TEXT + END)])
def test_a_reply_that_arrived_while_ama_was_suspended_is_read(ama, before, during):
    with socket.create_server(("127.0.0.1", 0)) as server:
        row = {"api": CHAT, "baseUrl": f"http://127.0.0.1:{server.getsockname()[1]}", "apiKey": "k"}
        limits = {"idleTimeoutMs": 1500, "firstOutputTimeoutMs": 1500}
        ama.configure(providers={"relay": row}, request=limits, retry={"maxRetries": 0})
        run = ama.start("-p", "hi", "--no-stdin", "--model", "relay/m")
        with run as process, server.accept()[0] as connection:
            connection.recv(1 << 16)
            connection.sendall(before)
            time.sleep(0.1)
            process.send_signal(signal.SIGSTOP)
            time.sleep(1.8)
            connection.sendall(during)
            process.send_signal(signal.SIGCONT)
            answer, errors = process.communicate(timeout=20)
    assert (answer, process.returncode) == (b"Hi\n", 0), errors


async def test_a_plain_request_also_outlasts_a_suspension():
    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(HEAD + b"{}")
        writer.close()
        time.sleep(0.8)  # Stops the event loop, which the client shares.

    http = Http({})
    http.check_route("http://127.0.0.1")
    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        assert (await http.request("GET", url, timeout_s=0.4)).json() == {}
    await http.aclose()


@pytest.mark.parametrize("flags", [[], ["--no-tui"]])
def test_closing_the_terminal_ends_ama_cleanly(ama, flags):
    errors = ama.home / "stderr"
    argv = ["sh", "-c", 'exec "$@" 2>"$0"', errors, *ama.argv("--model", "fake/echo", *flags)]
    with Terminal(argv, ama.env, ama.cwd) as terminal:
        terminal.see("/help")
        terminal.send("hello")
        terminal.wait_until(ama.sessions)
        terminal.hang_up()
        code = terminal.process.wait(20)
    assert (code in (0, 129), errors.read_text()) == (True, "")


def test_a_second_hang_up_signal_does_not_cut_the_clean_up_short():
    """Both the shell and the kernel send one when a terminal closes."""
    program = (
        "import asyncio, signal\n"
        "from ama.common.signals import run_until_signal\n"
        "async def face():\n"
        "    try:\n"
        "        signal.raise_signal(signal.SIGHUP)\n"
        "        await asyncio.sleep(20)\n"
        "    finally:\n"
        "        signal.raise_signal(signal.SIGHUP)\n"
        "raise SystemExit(run_until_signal(face()))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 128 + signal.SIGHUP


WITHOUT_DESCRIPTORS = """
import asyncio, os, resource
from ama import AmaError, Client, run

def spent():
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

async def main():
    client = Client(config={"defaultModel": "fake/echo"})
    %s

try:
    %s
except AmaError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("inside", "outside"),
    [
        ("spent(); await client.complete('hi')", "asyncio.run(main())"),
        ("spent(); await client.run('hi')", "asyncio.run(main())"),
        ("await client.run('hi'); spent(); await client.run('hi')", "asyncio.run(main())"),
        ("async with client.session() as s: spent(); await s.prompt('hi')", "asyncio.run(main())"),
        ("pass", "spent(); run('hi', model='fake/echo')"),
    ],
)
def test_the_sdk_raises_its_own_error_when_no_file_descriptor_is_left(ama, inside, outside):
    ama.argv = lambda: [sys.executable, "-c", WITHOUT_DESCRIPTORS % (inside, outside)]
    done = ama()
    assert "ulimit -n" in done.stdout, done.stdout + done.stderr
    assert done.stderr == ""


@pytest.mark.skipif(sys.platform == "win32", reason="needs ulimit")
@pytest.mark.parametrize("limit", [5, 6])
def test_the_command_prints_only_its_own_error_when_descriptors_run_out(ama, limit):
    argv = ama.argv("--model", "fake/echo", "-p", "hi")
    ama.argv = lambda: ["sh", "-c", f'ulimit -n {limit}; exec "$@"', "sh", *argv]
    (line,) = ama().stderr.splitlines()
    assert "ulimit -n" in line


async def test_an_os_error_of_the_callers_own_code_is_left_as_it_is(ama):
    async with Client(config={"defaultModel": "fake/echo"}, env=ama.env, cwd=ama.cwd) as client:
        with pytest.raises(FileNotFoundError):
            async with client.session():
                (ama.cwd / "missing").read_text()
