"""The command, its real tools and a small window, with a model that misbehaves."""

import re

import pytest

from tests.support.live import CHANNELS, SONNET, relay_config
from tests.support.relay import Call, Relay, Reply


def configure(ama, relay, **model):
    config = relay_config(relay)
    config["providers"]["relay"]["modelOverrides"] = [{"id": SONNET, **model}]
    ama.configure(**config)


@pytest.mark.parametrize("channel", CHANNELS)
def test_a_long_file_is_read_to_its_end_through_a_small_window(ama, channel):
    (ama.cwd / "a.txt").write_text("".join(f"line {n} {'word ' * 10}\n" for n in range(1, 601)))
    seen, offsets = [], [1]

    def model(request):
        if "Summarize the conversation" in request.last_user_text:
            return Reply("## 目标\n读完文件。")
        page = request.tool_results[-1].text if request.tool_results else ""
        seen.extend(map(int, re.findall(r"line (\d+)", page)))
        offsets.extend(map(int, re.findall(r"offset=(\d+)", page)))
        if page and "offset=" not in page:
            return Reply("Read.")
        return Reply(calls=[Call("read", {"path": "a.txt", "offset": offsets[-1]})])

    with Relay(responder=model, window_tokens=8192) as relay:
        configure(ama, relay, contextWindow=8192)
        assert (
            ama.here("-p", "--no-stdin", "read", "--model", f"relay/{SONNET}@{channel}").stdout
            == "Read.\n"
        )
        assert relay.rejections == []
    assert seen == list(range(1, 601))


def test_a_read_that_was_cut_to_fit_the_window_permits_no_write(ama):
    (ama.cwd / "a.txt").write_text("".join(f"line {n} {'word ' * 10}\n" for n in range(1, 601)))
    read, write = Call("read", {"path": "a.txt"}), Call("write", {"path": "a.txt", "content": ""})
    with Relay(window_tokens=8192) as relay:
        configure(ama, relay, contextWindow=8192)
        relay.script(Reply(calls=[read, write]))
        ama.here("-p", "--no-stdin", "go", "--permission-mode", "auto-edit")
        page, refusal = (result.text for result in relay.requests[1].tool_results)
    assert re.search(r"offset=\d+\.", page)[0] in refusal
    assert "line 600" in (ama.cwd / "a.txt").read_text()


@pytest.mark.parametrize(
    ("reply", "code", "told"),
    [
        (Reply(""), 1, "reply was empty, 3 times"),
        (Reply(calls=[Call("bash", {"command": "seq 20000"})]), 8, "same call 8 times"),
    ],
)
def test_a_run_that_gets_nowhere_says_so_and_is_no_success(ama, reply, code, told):
    with Relay(reply=reply) as relay:
        configure(ama, relay)
        done = ama.here("-p", "--no-stdin", "go", "--permission-mode", "full-auto")
        assert relay.rejections == []
    assert (done.returncode, told in done.stderr) == (code, True)
