import asyncio
import os
import sys
from pathlib import Path

import pytest

from ama.adapters.shell import process
from ama.adapters.tools import output
from ama.domain.secrets import MASK


class Lifeline:
    """A FIFO that reaches its end only when every process that holds it has ended."""

    def __init__(self, folder):
        os.mkfifo(folder / "line")
        self._fd = os.open(folder / "line", os.O_RDONLY | os.O_NONBLOCK)

    async def _reads(self, wanted):
        async with asyncio.timeout(10):
            while True:
                await asyncio.sleep(0.01)
                try:
                    if os.read(self._fd, 1) == wanted:
                        return True
                except BlockingIOError:
                    continue

    async def is_held(self):
        return await self._reads(b"x")

    async def is_let_go(self):
        try:
            return await self._reads(b"")
        finally:
            os.close(self._fd)


STUBBORN = "exec 3>line; trap '' TERM; sleep 30 & printf x >&3"


@pytest.fixture
def line(bench, monkeypatch):
    monkeypatch.setattr(process, "GRACE_S", 0.1)
    return Lifeline(bench.cwd)


async def test_both_outputs_come_in_order_with_the_exit_code(bench):
    command = r"cat; printf '1%%\r\033[31ma\377\r\n'; echo b >&2; exit 3"
    result = await bench.call("bash", command=command)
    assert result.content[0].text == "a\ufffd\nb\n[Exit code 3]"
    assert result.is_error


async def test_another_folder_is_used_and_judged(bench):
    bench.policy = bench.policy.allowing(["bash(pwd *)"])
    folder = bench.put("a b/x").parent
    assert await bench.text("bash", command="pwd", cwd="a b") == str(folder)
    assert bench.decide("bash", command="pwd", cwd="a b") == "allow"
    assert bench.decide("bash", command="pwd", cwd="..") == "ask"


async def test_long_output_is_spilled_privately_readably_and_masked(bench, secret):
    command = f"printf {secret[:9]}; sleep 0.25; echo {secret[9:]}; seq 50000; sleep 0.25"
    result = await bench.call("bash", command=command)
    spill = Path(result.details["fullOutputPath"])
    assert spill.read_text().split() == [MASK, *map(str, range(1, 50_001))]
    assert spill.stat().st_mode & 0o777 == 0o600
    assert bench.decide("read", path=str(spill)) == "allow"
    note, *tail = result.content[0].text.split("\n")
    assert str(spill) in note
    assert tail == [str(n) for n in range(48_001, 50_001)]
    assert bench.progress
    assert not any(secret[:6] in shown for shown in bench.progress)


async def test_the_spill_is_capped(bench, monkeypatch):
    monkeypatch.setattr(output, "MAX_SPILL_MB", 1)
    result = await bench.call("bash", command="yes | tr -d '\\n' | head -c 3000000; echo end")
    assert os.path.getsize(result.details["fullOutputPath"]) == 1024 * 1024
    assert result.content[0].text.endswith("yend")
    assert len(result.content[0].text) <= 30_000


async def test_a_background_child_neither_holds_up_nor_outlasts_the_call(bench, line):
    text = await bench.text("bash", command=f"{STUBBORN}; echo done")
    assert text.startswith("done\n[It left processes in the background, and they were ended.")
    assert await line.is_let_go()


async def test_a_timeout_keeps_the_output_and_ends_the_group(bench, line):
    text = await bench.text("bash", command=f"echo begun; {STUBBORN}; wait", timeoutMs=500)
    assert text.startswith("begun\n[Timed out after 500 ms")
    assert await line.is_let_go()


async def test_a_cancel_asks_first_and_then_kills(bench, line, monkeypatch):
    monkeypatch.setattr(process, "GRACE_S", 0.5)
    command = "exec 3>line; (trap '' TERM; printf x >&3; sleep 30) & wait"
    call = asyncio.create_task(bench.call("bash", command=f"trap ': >asked' TERM; {command}"))
    await line.is_held()
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert await line.is_let_go()
    assert (bench.cwd / "asked").exists()


async def test_children_do_not_outlive_a_killed_ama(bench, line):
    code = (
        "import asyncio, os, sys; from ama.adapters.shell.process import capture;"
        "asyncio.run(capture(['sh', '-c', sys.argv[1]], cwd='.', environ=os.environ, timeout_s=30))"
    )
    command = f"sleep 0.3; {STUBBORN}; wait"
    ama = await asyncio.create_subprocess_exec(sys.executable, "-c", code, command, cwd=bench.cwd)
    await line.is_held()
    ama.kill()
    await ama.wait()
    assert await line.is_let_go()


@pytest.mark.parametrize(("reader", "stdout"), [("wc -c", b"1000000"), ("true", b"")])
async def test_capture_feeds_stdin_and_keeps_the_outputs_apart(tmp_path, reader, stdout):
    argv = process.shell_argv(f"{reader}; echo no >&2; exit 2", os.environ)
    done = await process.capture(
        argv, cwd=str(tmp_path), environ=os.environ, timeout_s=10, stdin=b"x" * 1_000_000
    )
    assert (done.code, done.stdout.strip(), done.stderr) == (2, stdout, b"no\n")


async def test_workdir_is_used_and_judged_as_cwd_is(bench):
    bench.policy = bench.policy.allowing(["bash(pwd *)"])
    folder = bench.put("src/x").parent
    assert await bench.text("bash", command="pwd", workdir="src") == str(folder)
    assert bench.decide("bash", command="pwd", workdir="..") == "ask"


async def test_a_command_too_long_for_one_argument_runs(bench):
    text = "再见 $HOME `x` \\ \"'\n" * 10_000
    command = f"cat > long <<'EOF'\n{text}EOF\necho $#; cat; exit 3"
    assert await bench.text("bash", command=command) == "0\n[Exit code 3]"
    assert (bench.cwd / "long").read_text() == text
