import asyncio
import signal
import sys
import tracemalloc
from dataclasses import replace

import pytest

from ama.adapters.shell import process
from ama.adapters.tools import bash, output
from ama.domain.errors import ToolError
from ama.domain.secrets import MASK
from tests.contract.tools.test_bash import STUBBORN, Lifeline

GATE = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture(autouse=True)
async def jobs(bench, monkeypatch):
    monkeypatch.setattr(process, "GRACE_S", 0.1)
    yield bench.builtin.jobs
    await bench.builtin.jobs.stop_all()


async def test_a_job_is_read_in_parts_and_waited_for(bench, jobs):
    started = await bench.text("bash", command=f"echo a; {GATE}; echo b; exit 3", background=True)
    assert started.startswith("[Job 1 runs in the background")
    assert await bench.text("bash", job=1, until="a") == "a\n[Job 1 is running.]"
    assert await bench.text("bash", job=1) == "[Job 1 is running.]"
    bench.put("go")
    ended = await bench.call("bash", job=1, timeoutMs=10_000)
    assert ended.content[0].text == "b\n[Exit code 3]\n[Job 1 has ended.]"
    assert ended.is_error
    assert [(job.status, job.exit_code, job.output) for job in jobs.states()] == [
        ("exited", 3, "a\nb\n")
    ]
    assert not jobs.take_ended()


async def test_a_later_command_reaches_a_jobs_server(bench):
    bench.put("page", "served")
    serve = f"{sys.executable} -u -m http.server 0 --bind 127.0.0.1"
    said = await bench.text("bash", command=serve, background=True, until="Serving")
    url = said.partition("(")[2].partition(")")[0]
    fetch = f"import urllib.request as r; print(r.urlopen('{url}page').read())"
    assert await bench.text("bash", command=f'{sys.executable} -c "{fetch}"') == "b'served'"


async def test_a_job_takes_input_and_ends_with_its_stdin_open(bench):
    await bench.text("bash", command='read a; read b; echo "$b$a"', background=True)
    await bench.text("bash", job=1, command="1", timeoutMs=1)
    assert await bench.text("bash", job=1, command="2", timeoutMs=9000) == "21\n[Job 1 has ended.]"
    with pytest.raises(ToolError, match="has ended"):
        bench.plan("bash", job=1, command="3")


async def test_input_is_judged_with_its_program_and_all_earlier_input(bench):
    bench.policy = bench.policy.allowing(["bash(bash)"])
    await bench.text("bash", command="bash", background=True, cwd=str(bench.put("a/x").parent))
    await bench.text("bash", command="bash; true", background=True)
    assert bench.decide("bash", job=1, command="touch x") == "ask"

    bench.policy = replace(bench.policy, mode="full-auto")
    assert bench.decide("bash", job=1, command="touch x") == "allow"
    assert bench.decide("bash", job=1, command="git reset --hard") == "ask"
    assert bench.decide("bash", job=2, command="git reset --hard") == "ask"
    await bench.text("bash", job=1, command="git reset \\", timeoutMs=1)
    assert bench.decide("bash", job=1, command="--hard") == "ask"

    bench.policy = replace(bench.policy, mode="plan")
    assert bench.decide("bash", job=2, command="touch x") == "deny"
    assert bench.decide("bash", job=2) == bench.decide("bash", job=2, stop=True) == "allow"


async def test_merged_output_does_not_change_how_input_is_judged(bench):
    bench.policy = replace(bench.policy, mode="full-auto")
    await bench.text("bash", command="bash 2>&1", background=True)
    assert bench.decide("bash", job=1, command="touch x") == "allow"
    assert bench.decide("bash", job=1, command="git reset --hard") == "ask"


async def test_a_deny_rule_covers_input(bench):
    bench.policy = replace(bench.policy, mode="full-auto", deny=("bash(touch *)",))
    await bench.text("bash", command="sh", background=True)
    assert bench.decide("bash", job=1, command="touch x") == "deny"


async def test_stopping_ends_every_process(bench):
    line = Lifeline(bench.cwd)
    await bench.text("bash", command=f"{STUBBORN}; wait", background=True)
    await line.is_held()
    assert await bench.text("bash", job=1, stop=True) == "[Job 1 was stopped.]"
    assert await line.is_let_go()


async def test_an_interrupted_wait_leaves_the_job_running(bench, jobs):
    await bench.text("bash", command=GATE, background=True)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(bench.call("bash", job=1, timeoutMs=10_000), 0.05)
    assert jobs.states()[0].status == "running"
    assert not jobs.move_to_background()


async def test_a_moved_command_outlives_its_timeout_and_its_end_is_told_once(bench, jobs):
    ended = asyncio.Event()
    jobs.on_end = lambda job: ended.set()
    call = asyncio.create_task(bench.text("bash", command=f"{GATE}; echo b", timeoutMs=200))
    while not jobs.move_to_background():
        await asyncio.sleep(0)
    assert "goes on as job 1" in await call
    assert await bench.text("bash", job=1, timeoutMs=300) == "[Job 1 is running.]"
    with pytest.raises(ToolError, match="no stdin"):
        bench.plan("bash", job=1, command="y")
    bench.put("go")
    await ended.wait()
    assert [(job.exit_code, job.output) for job in jobs.take_ended()] == [(0, "b\n")]
    assert not jobs.take_ended()


async def test_a_secret_that_spans_two_reads_is_masked(bench, jobs, secret):
    command = f"printf 'key {secret[:9]}'; {GATE}; echo {secret[9:]}"
    first = await bench.text("bash", command=command, background=True, until="key")
    bench.put("go")
    second = await bench.text("bash", job=1, timeoutMs=10_000)
    assert first.startswith("key \n")
    assert second == f"{MASK}\n[Job 1 has ended.]"
    assert jobs.states()[0].output == f"key {MASK}\n"


async def test_a_flood_that_nobody_reads_takes_little_memory(bench, jobs, monkeypatch):
    monkeypatch.setattr(output, "MAX_SPILL_MB", 1)
    ended = asyncio.Event()
    jobs.on_end = lambda job: ended.set()
    await bench.text("bash", command="yes | head -c 30000000; echo end", background=True)
    tracemalloc.start()
    try:
        await ended.wait()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 4_000_000
    assert (await bench.text("bash", job=1)).endswith("end\n[Job 1 has ended.]")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"job": 7}, "no job 7. This session's jobs: 1"),
        ({"stop": True}, "stop needs job"),
        ({"command": "true", "until": "x"}, "until needs"),
        ({"job": 1, "stop": True, "command": "q"}, "two calls"),
        ({"job": 1, "background": True}, "for a new command"),
        ({"command": "true", "background": True}, "the limit"),
    ],
)
async def test_a_call_that_makes_no_sense_is_refused(bench, monkeypatch, arguments, advice):
    monkeypatch.setattr(bash, "MAX_RUNNING_JOBS", 1)
    await bench.text("bash", command=GATE, background=True)
    with pytest.raises(ToolError, match=advice):
        bench.plan("bash", **arguments)


async def test_a_suspension_does_not_count_against_a_timeout():
    code = (
        "import asyncio; from ama.adapters.shell import process; process._TICK_S = 0.02\n"
        "async def main():\n"
        "    event, loop = asyncio.Event(), asyncio.get_running_loop()\n"
        "    loop.add_reader(0, event.set)\n"
        "    loop.call_soon(lambda: print('waiting', flush=True))\n"
        "    print(await process.wait_for(event, 1))\n"
        "asyncio.run(main())"
    )
    pipe = asyncio.subprocess.PIPE
    ama = await asyncio.create_subprocess_exec(sys.executable, "-c", code, stdin=pipe, stdout=pipe)
    await ama.stdout.readline()
    ama.send_signal(signal.SIGSTOP)
    await asyncio.sleep(1.1)
    ama.send_signal(signal.SIGCONT)
    await asyncio.sleep(0.1)
    assert (await ama.communicate(b"\n"))[0] == b"True\n"


async def test_only_children_that_were_left_behind_are_reported(bench):
    assert "they were ended" in await bench.text("bash", command="nohup sleep 30 >log 2>&1 &")
    assert await bench.text("bash", command="true & wait; echo a | tee >(cat) >log") == "a"
