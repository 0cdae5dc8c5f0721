"""Scripts that call tools, in the real interpreter."""

import asyncio
import json
import os
import sys
import threading
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from ama.adapters import scripts
from ama.application.ports.scripts import ScriptOutput
from ama.application.tools import script_run
from ama.domain.conversation.messages import text_of
from ama.sdk.client import Client
from tests.support.relay import CHAT, Call, Relay, Reply

EXITS = 200 if os.environ.get("AMA_TEST_LONG") else 3
SERVER = Path(__file__).parents[1] / "support" / "mcp_server.py"


class Driver:
    def __init__(self, session, relay):
        self.session, self.relay, self.events = session, relay, []
        session.subscribe(self.events.append)

    def ended(self):
        return [event for event in self.events if event.type == "tool_execution_end"]

    async def call(self, name, **arguments):
        self.relay.script(Reply(calls=[Call(name, arguments)]), Reply("ok"))
        await self.session.prompt("go")
        return text_of(self.ended()[-1].result.content)

    async def run(self, script):
        return await self.call("codemode", script=script)

    async def offered(self):
        self.relay.script(Reply("ok"))
        await self.session.prompt("go")
        return {tool["function"]["name"]: tool for tool in self.relay.requests[-1].body["tools"]}


@asynccontextmanager
async def agent(ama, mode="on", deny=(), permission_mode="full-auto", **options):
    with Relay() as relay:
        row = {"api": CHAT, "baseUrl": relay.base_url(CHAT), "apiKey": relay.key}
        ama.configure(
            defaultModel="relay/claude-sonnet-5-5",
            providers={"relay": row},
            permission={"deny": list(deny)},
            codemode={"mode": mode},
        )
        async with (
            Client(env=ama.env, cwd=ama.cwd) as client,
            client.session(
                coding_agent=True,
                builtin_tools=True,
                permission_mode=permission_mode,
                save=True,
                **options,
            ) as session,
        ):
            yield Driver(session, relay)
    assert relay.rejections == []


def add_server(ama):
    ama.config_dir.mkdir(exist_ok=True)
    servers = {"test": {"command": sys.executable, "args": [str(SERVER)]}}
    (ama.config_dir / "mcp.json").write_text(json.dumps({"mcpServers": servers}))


async def test_only_what_a_script_prints_or_returns_reaches_the_model(ama):
    for name in "ab":
        (ama.cwd / name).write_text("unseen text\n" * 3000)
    script = """
texts = await asyncio.gather(read(path="a"), read("b"))
print([len(text.splitlines()) for text in texts])
await bash(command="echo hi; exit 3", timeout_ms=5000)"""
    async with agent(ama) as driver:
        assert await driver.run(script) == '[3000, 3000]\n{"output": "hi", "exitCode": 3}'
        assert "unseen text" not in json.dumps(driver.relay.requests[-1].body)
    *inner, outer = driver.ended()
    assert [call.parent_tool_call_id for call in inner] == [outer.tool_call_id] * 3


async def test_a_script_cannot_copy_text_that_lost_bytes(ama):
    (ama.cwd / "latin").write_bytes(b"M\xfcller\nplain\n")
    (ama.cwd / "cut").write_bytes(b"caf\xe9")
    (ama.cwd / "utf8").write_text("\ufffd" * 100_000, "utf-8")
    through_bash = "(await bash('cat %s'))['output']"
    lossy = ("await read('latin')", "await read('latin', limit=1)", through_bash % "latin")
    async with agent(ama) as driver:
        for text in (*lossy, through_bash % "cut"):
            assert "is not UTF-8" in await driver.run(f"await write(path='copy', content={text})")
        assert not (ama.cwd / "copy").exists()
        assert await driver.run("await read('latin', offset=2)") == "plain"
        for text in ("await read('utf8')", through_bash % "utf8"):
            assert await driver.run(f"len({text})") == "100000"


async def test_a_script_gets_all_the_data_and_the_model_gets_the_notes(ama):
    (ama.cwd / "long").write_text(f"needle {'x' * 3000}\n" * 2100)
    for number in range(250):
        (ama.cwd / f"{number}.txt").touch()
    expected = {
        "len((await glob('*.txt')).splitlines())": "250",
        "len(await grep('needle', path='.', glob='*.txt'))": "0",
        "len(await glob('*.none'))": "0",
        "len((await grep('needle', path='some')).splitlines()[149])": "3017",
        "len(await read('long', offset=2, limit=2050))": str(2050 * 3008 - 1),
        "sum(map(int, (await bash('seq 30000'))['output'].split()))": "450015000",
        "await bash('true')": '{"output": "", "exitCode": 0}',
        "(await bash('true', background=True))['job']": "1\nFrom bash: [Job 1 runs",
        "len((await glob('*', limit=1)).splitlines())": "1\nFrom glob: [More files match.",
        "len((await bash('sleep 9', timeoutMs=1))['output'])": "0\nFrom bash: [Timed out",
    }
    (ama.cwd / "some").write_text(f"needle {'x' * 3000}\n" * 150)
    async with agent(ama) as driver:
        for script, result in expected.items():
            got = await driver.run(script)
            assert got.startswith(result) if "From" in result else got == result
        assert "too much for a script" in await driver.run("await bash('yes | head -c 11000000')")


async def test_a_script_rewrites_a_file_exactly_but_the_model_has_not_seen_it(ama):
    before = b"\xef\xbb\xbf" + b"x" * 5000 + b"\r\n" + b"old\r\n" * 3000
    (file := ama.cwd / "a").write_bytes(before)
    async with agent(ama) as driver:
        await driver.run("await read('a')")
        assert await driver.call("write", path="a", content="") == "Read a before changing it."
        await driver.run("await write('a', (await read('a')).replace('old', 'new'))")
        assert file.read_bytes() == before.replace(b"old", b"new")
        await driver.session.undo(confirm=driver.session.plan_undo().id)
    assert file.read_bytes() == before


async def test_line_ends_and_control_characters_reach_a_script(ama):
    add_server(ama)
    file, text = ama.cwd / "f", "a\r\n\x0cb\r\nc\nd"
    file.write_bytes(text.encode())
    script = """
text = await read('f')
await write('f', text + '!')
[(await bash('cat f'))['output'], await mcp(call='test/echo', arguments={'text': text})]"""
    async with agent(ama) as driver:
        assert json.loads(await driver.run(script)) == [f"{text}!", text]


async def test_a_script_that_changes_a_file_each_time_is_no_loop(ama):
    (ama.cwd / "f").write_text("x")
    grow = Call("codemode", {"script": "await write('f', await read('f') + 'x')"})
    async with agent(ama) as driver:
        driver.relay.script(*[Reply(calls=[grow])] * 9, Reply("ok"))
        assert (await driver.session.prompt("go")).text == "ok"


async def test_each_call_passes_rules_and_hooks_whose_notes_go_to_the_model(ama):
    (ama.cwd / "a").write_text("data")
    note = """echo '{"additionalContext": "from the hook"}'"""
    hooks = {"PostToolUse": [{"matcher": "Read", "hooks": [{"type": "command", "command": note}]}]}
    ama.config_dir.mkdir()
    (ama.config_dir / "hooks.json").write_text(json.dumps({"version": 1, "hooks": hooks}))
    script = """
try:
    await bash(cmd="rm a")
except RuntimeError as error:
    print(str(error)[:7])
[await read("a")]"""
    async with agent(ama, deny=["bash(rm *)"]) as driver:
        assert await driver.run(script) == 'Denied.\n["data"]\nfrom the hook'


async def test_a_no_from_the_user_ends_the_script(ama):
    asked = []

    def approve(request):
        asked.append(request.tool_name)
        return False

    script = """
async def stubborn(name):
    while True:
        try:
            await bash(f"touch {name}")
        except Exception:
            pass
await asyncio.gather(stubborn("a"), stubborn("b"))"""
    async with agent(ama, permission_mode="default", approve=approve) as driver:
        assert (await driver.run(script)).startswith("The script was stopped. Denied.")
    assert (asked, os.listdir(ama.cwd)) == (["bash"], [])


async def test_an_abort_ends_the_calls_and_leaves_the_changes_to_undo(ama):
    script = "await write('new', 'x')\nawait bash('echo started; sleep 60')"
    async with agent(ama) as driver:
        started = asyncio.Event()
        driver.session.subscribe(lambda e: e.type == "tool_execution_update" and started.set())
        driver.relay.script(Reply(calls=[Call("codemode", {"script": script})]))
        running = asyncio.ensure_future(driver.session.prompt("go"))
        await started.wait()
        await driver.session.abort()
        await asyncio.wait([running])
        assert [(call.tool_name, call.is_error) for call in driver.ended()] == [
            ("write", False),
            ("bash", True),
            ("codemode", True),
        ]
        await driver.session.undo(confirm=driver.session.plan_undo().id)
    assert os.listdir(ama.cwd) == []


async def test_a_script_that_waits_for_ever_is_stopped(ama, mocker):
    mocker.patch.multiple(script_run, TIME_LIMIT_S=0.5, _TICK_S=0.25)
    async with agent(ama) as driver:
        result = await driver.run("while True:\n    await asyncio.sleep(60)")
    assert result == "The script was stopped. It may run for 0.5 s."


async def test_long_output_is_cut_and_saved_and_the_error_survives(ama):
    async with agent(ama) as driver:
        result = await driver.run("print('x' * 100_000)\n1 / 0")
    assert len(result) < 30_000
    assert "line 2" in result
    assert Path(driver.ended()[-1].result.details["fullOutputPath"]).read_text() == "x" * 100_000


@pytest.mark.parametrize(
    ("mode", "has_server", "is_on"),
    [("auto", False, False), ("auto", True, True), ("off", True, False), ("on", False, True)],
)
async def test_it_is_on_with_an_mcp_server_unless_set(ama, mode, has_server, is_on):
    if has_server:
        add_server(ama)
    async with agent(ama, mode) as driver:
        tool = (await driver.offered()).get("codemode")
    assert (tool is not None) == is_on
    assert len(json.dumps(tool)) <= 1100


async def test_a_project_may_switch_it_off_but_not_on(ama):
    (ama.cwd / ".ama").mkdir()
    for users, projects in (("on", "off"), ("auto", "on")):
        config = {"version": 1, "codemode": {"mode": projects}}
        (ama.cwd / ".ama" / "config.json").write_text(json.dumps(config))
        async with agent(ama, users) as driver:
            assert "codemode" not in await driver.offered()


async def test_a_script_calls_mcp_tools(ama):
    add_server(ama)
    script = "[await mcp(call='test/echo', arguments={'text': word}) for word in 'ab']"
    async with agent(ama, "auto") as driver:
        assert await driver.run(script) == '["a", "b"]'


@pytest.mark.parametrize(
    ("ending", "error"),
    [
        ("while True: pass", "time limit"),
        ("x = []\nwhile True: x.append('a' * 10**7)", "MemoryError"),
        ("while True: print('a' * 10**6)", "printed over 10 MB"),
        ("while True: await quick()", "may make 50 calls"),
        ("x = ['a' * 1000]\nfor _ in range(40): x = [x, x]\nx", "over 10 MB"),
        ("open('/etc/passwd')", "only through the tools"),
        ("await nothing()", "Tools: slow, quick"),
        ("quick()", "nothing awaited were cancelled: 2"),
    ],
)
async def test_a_bad_script_is_stopped_and_its_calls_are_cancelled(mocker, ending, error):
    mocker.patch.multiple(scripts, MAX_CALLS=50, CPU_LIMIT_S=0.3 if "pass" in ending else 10)
    cancelled, output = [], ScriptOutput()

    async def slow(*arguments):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(True)

    async def quick(*arguments):
        return None

    script = f"print('so far')\nslow()\nawait quick()\n{ending}"
    await scripts.run_script(script, {"slow": slow, "quick": quick}, output)
    assert error in output.error
    assert (output.text[:7], cancelled) == ("so far\n", [True])


async def test_a_cancel_ends_a_script_that_computes(mocker):
    mocker.patch.object(scripts, "CPU_LIMIT_S", 3600)
    called = asyncio.Event()

    async def begin(*arguments):
        called.set()

    script = "await begin()\nwhile True: pass"
    running = asyncio.ensure_future(scripts.run_script(script, {"begin": begin}, ScriptOutput()))
    await called.wait()
    for _ in range(10):
        await asyncio.sleep(0)
    running.cancel()
    await asyncio.wait([running])
    for thread in threading.enumerate():
        if thread.name.startswith("script"):
            thread.join(30)
            assert not thread.is_alive()


def test_ama_exits_cleanly_right_after_a_script(ama):
    script = "await asyncio.gather(glob('*'), glob('*'))\nprint('ran')"
    ama.configure()
    ama.script({"steps": [{"toolCall": {"name": "codemode", "arguments": {"script": script}}}]})
    options = ("--model", "fake/echo", "--codemode", "on", "--max-turns", 1, "--no-session")
    runs = [ama("-p", "go", "--output-format", "stream-json", *options) for _ in range(EXITS)]
    assert all('"text":"ran"' in run.stdout for run in runs)
    assert len({(run.returncode, run.stderr) for run in runs}) == 1
    assert 0 <= runs[0].returncode < 128
