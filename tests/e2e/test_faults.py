"""Seeded mishaps. `make test-long` runs them at full length."""

import gc
import json
import os
import random
import resource
import time
import tracemalloc
from itertools import pairwise
from statistics import median_low

import pytest

from ama.container import Container
from tests.support.live import CHANNELS, SONNET, Live, relay_config
from tests.support.relay import Call, Fault, Relay, Reply

LONG = bool(os.environ.get("AMA_TEST_LONG"))
FULL_AUTO = ("--permission-mode", "full-auto")


def endless_work(request):
    if request.last_user_text == "resume":
        return Reply("Resumed.")
    return Reply("step " * 2000, calls=[Call("write", {"path": "out.txt", "content": "x" * 9000})])


def saved_ids(ama):
    stored = Container(ama.launch()).agent.session_store().read(str(ama.sessions()[-1]))
    return {entry.id for entry in stored.entries}


@pytest.mark.parametrize("seed", range(200 if LONG else 3))
def test_after_kill_9_the_session_resumes_with_every_entry_that_was_announced(ama, seed):
    chance = random.Random(seed)
    with Relay(responder=endless_work) as relay:
        ama.configure(**relay_config(relay))
        model = f"relay/{SONNET}@{chance.choice(list(CHANNELS))}"
        flags = ("--model", model, "--no-stdin", "--output-format", "stream-json", *FULL_AUTO)
        with (ama.home / "events").open("w+b") as events:
            with ama.start("-p", "go", *flags, stdout=events) as process:
                relay.wait_until(lambda: relay.requests)
                time.sleep(chance.uniform(0, 0.2))  # The moment is the point of the test.
                process.kill()
            events.seek(0)
            lines = [json.loads(line) for line in events if line.endswith(b"\n")]
        announced = {line["entry"]["id"] for line in lines if line["type"] == "entry_appended"}
        assert ama("-p", "-c", "resume").stdout == "Resumed.\n"
        assert relay.rejections == []
    assert announced <= saved_ids(ama)
    written = ama.cwd / "out.txt"
    assert not written.exists() or written.read_text() == "x" * 9000


def test_a_disk_that_fills_up_stops_the_run_clearly_and_the_session_resumes(ama):
    def cap_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    with Relay(responder=endless_work) as relay:
        ama.configure(**relay_config(relay))
        with ama.start("-p", "go", "--no-stdin", *FULL_AUTO, preexec_fn=cap_files) as process:
            errors = process.stderr.read().decode()
        assert process.returncode == 5
        assert str(ama.sessions()[0]) in errors
        assert "Traceback" not in errors
        assert ama("-p", "-c", "resume").stdout == "Resumed.\n"
        assert relay.rejections == []


def test_a_config_folder_that_cannot_be_made_does_not_stop_a_run(ama):
    # Permission bits would not stop root; a file in the way stops everyone.
    (ama.home / "blocked").touch()
    env = {"AMA_CONFIG_DIR": str(ama.home / "blocked/ama")}
    assert ama("-p", "hi", "--model", "fake/echo", env=env).stdout == "hi\n"
    refused = ama("auth", "set", "openai", stdin="sk-0123456789abcdef", env=env)
    assert refused.returncode != 0
    assert "blocked" in refused.stderr
    assert "Traceback" not in refused.stderr


def test_a_piped_prompt_past_its_limit_is_refused(ama):
    done = ama("-p", "--model", "fake/echo", stdin="x" * (32 * 1024 * 1024 + 1))
    assert (done.returncode, ama.sessions()) == (2, [])
    assert "32 MB" in done.stderr


class FlakyModel:
    """Answers `job N` with one call and then `done N`, and fails one request in five."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.faults = 0

    def __call__(self, request):
        if "Summarize the conversation" in request.last_user_text:
            return Reply("## Goal\nDo the jobs.")
        job = request.last_user_text.removeprefix("job ")
        call = Call("work", {"says": job})
        answered = request.messages[-1].blocks[-1].kind == "result"
        reply = Reply(f"done {job}") if answered else Reply(thinking="Hm.", calls=[call])
        if self.chance.random() >= 0.2:
            return reply
        self.faults += 1
        return self.chance.choice(
            [
                Fault(429, headers={"retry-after": "1"}),
                Fault(self.chance.choice([408, 500, 502, 503, 529])),
                Fault(self.chance.choice([400, 401, 402])),
                Fault.html(self.chance.choice([200, 502])),
                Fault.redirect("/elsewhere"),
                Fault(200, b""),
                Fault.error_in_stream(text="done wrong"),
                Fault.cut_in_text("done wrong, and more than fits one delta"),
                Fault.cut_in_call(call),
                Fault.no_finish(Reply("done wrong", calls=[call])),
            ]
        )


def open_files():
    return len(os.listdir("/dev/fd"))


async def test_a_flaky_relay_causes_no_wrong_result_no_second_run_and_no_leak(ama):
    jobs, model = 500 if LONG else 60, FlakyModel(seed=1)
    async with Live(ama, skip_s=60, responder=model, keep_content=False) as live:
        session = await live.open()
        failed, marks = 0, []
        tracemalloc.start()
        for job in range(jobs):
            session.set_model(f"relay/{SONNET}@{list(CHANNELS)[job // 5 % 4]}")
            result = await live.prompt(f"job {job}", step_s=0)
            assert result.error or result.text == f"done {job}"
            failed += bool(result.error)
            if job % 20 == 19:
                await session.compact()
                live.events.clear()
                assert live.relay.rejections == []
                live.relay.requests.clear()
                gc.collect()
                marks.append((tracemalloc.get_traced_memory()[0], open_files()))
        tracemalloc.stop()
    ran = [said for step, _, said in live.tool.log if step == "start"]
    assert len(ran) == len(set(ran)) >= jobs - failed
    assert failed < model.faults / 2
    held_bytes, files = zip(*marks, strict=True)
    assert files[-1] <= files[0] + 2
    # The session keeps its entries, encoded for each protocol used: about 16 kB a job.
    # A leak shows in every stretch; one of Python's own tables may be resized in any one.
    assert median_low(b - a for a, b in pairwise(held_bytes)) / 20 < 24_000
