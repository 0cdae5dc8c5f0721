"""Host modules and profiles, through each face."""

import json

import pytest

from ama.sdk.client import Client
from tests.support.relay import CHAT, Relay
from tests.support.rpc import RpcHost

HOST = """
from __future__ import annotations
import asyncio, os, sys
from dataclasses import dataclass
import ama

host_api = 1
print("loading")

@dataclass
class Pair:
    a: int
    b: int

def add(pair: Pair) -> int:
    "Add two numbers."
    print("adding")
    if "rpc" in sys.argv:
        sys.__stdout__.write("raw"), sys.__stdout__.flush(), os.system("echo child; cat")
    return pair.a + pair.b

@ama.tool(name="quit")
def leave() -> None:
    sys.exit(3)

async def report(event):
    await asyncio.sleep(0.1)
    print("settled")

async def create(api):
    api.add_tool(add)
    api.add_tool(leave)
    api.on("*", lambda event: 1 / 0)
    api.on("agent_settled", report)
"""
STEPS = [
    {"toolCall": {"name": "add", "arguments": {"pair": {"a": 2, "b": 3}}}},
    {"toolCall": {"name": "quit"}},
]


def test_a_host_adds_tools_and_can_neither_end_the_session_nor_soil_stdout(ama):
    (ama.cwd / "host.py").write_text(HOST, encoding="utf-8-sig")
    ama.script({"steps": STEPS}, {"text": "Done."})
    with RpcHost(ama, "--host", "host.py") as host:
        host.run("go")
        assert host.finish() == 0
        log = host.process.stderr.read().decode()
    added, quitted = host.seen("turn_end")[0]["toolResults"]
    assert (added["content"][0]["text"], quitted["isError"]) == ("5", True)
    assert all(word in log for word in ("loading", "adding", "raw", "child", "settled"))
    assert log.count("ZeroDivisionError") == 1

    printed = ama("-p", "go", "--model", "fake/echo", "--host", "host.py")
    assert (printed.returncode, printed.stdout) == (0, "Done.\n")
    assert "settled" in printed.stderr
    assert not (ama.cwd / "__pycache__").exists()


@pytest.mark.parametrize(
    ("source", "code", "cause"),
    [
        (None, 6, "does not exist"),
        ("x = 1", 6, "create(api)"),
        ("def create(api):\n    api.on('ended', print)", 6, "line 2"),
        ("def create(", 6, "SyntaxError"),
        ("host_api = 2\ndef create(api): ...", 78, "host API 2"),
    ],
)
def test_a_broken_host_stops_the_start_with_its_cause(ama, source, code, cause):
    if source:
        (ama.cwd / "host.py").write_text(source)
    done = ama.here("-p", "go", "--no-stdin", "--model", "fake/echo", "--host", "host.py")
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (code, 1, 0)


async def test_a_profile_brings_its_host_keys_config_and_instructions_to_every_face(ama):
    with Relay() as relay:
        files = {
            "host": "def create(api):\n    api.cache.on_payload(lambda b: b | {'user': 'host'})",
            "authFile": json.dumps({"version": 1, "providers": {"relay": {"apiKey": relay.key}}}),
            "notes": "Speak softly.",
        }
        for name, text in files.items():
            (ama.home / name).write_text(text)
        row = {"api": CHAT, "baseUrl": relay.base_url()}
        profile = {name: str(ama.home / name) for name in ("host", "authFile")} | {
            "version": 1,
            "authEnv": False,
            "instructions": [str(ama.home / "notes")],
            "config": {"defaultModel": "relay/m", "providers": {"relay": row}},
        }
        (path := ama.home / "profile.json").write_text(json.dumps(profile))
        ama.env["OPENAI_API_KEY"] = "sk-" + "x" * 20

        with RpcHost(ama, "--profile", path, model="relay/m") as host:
            assert "warning" not in host.run("hi")
            models = host.data("get_available_models")["models"]
        async with Client(profile=path, env=ama.env, cwd=ama.cwd) as client:
            await client.run("hi")
    assert {m["hasKey"] for m in models if m["provider"] == "openai"} == {False}
    assert [request.body["user"] for request in relay.requests] == ["host", "host"]
    assert all("Speak softly." in json.dumps(request.body) for request in relay.requests)


LOGGING_HOST = """
log = open("events.log", "w")

def create(api):
    api.on("agent_end", lambda event: log.write(event.type))
"""


def test_a_file_that_the_host_leaves_open_is_flushed_at_exit(ama):
    (ama.cwd / "host.py").write_text(LOGGING_HOST)
    ama("-p", "hi", "--model", "fake/echo", "--host", "host.py")
    assert (ama.cwd / "events.log").read_text() == "agent_end"
