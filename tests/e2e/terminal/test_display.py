"""What the terminal folds, lists and announces."""

import asyncio

from ama.terminal.inline.ui import Bell
from tests.support.faces import DRIVERS
from tests.support.live import relay_config
from tests.support.relay import Call, Relay, Reply
from tests.support.terminal import pasted

LOG = "".join(f"entry {number}\n" for number in range(300))


def test_a_long_paste_is_folded_on_screen_and_sent_whole(relay, start):
    terminal = start()
    terminal.type("See " + pasted(LOG.replace("\n", "\r")) + pasted("x" * 3000))
    terminal.see("› See [paste 1: 300 lines][paste 2: 3,000 characters]")
    terminal.send("\x7fWhy?", "… 295 more lines", "Why?", "\nok")
    assert relay.requests[-1].last_user_text == f"See {LOG}Why?"
    assert "entry 150" not in terminal.text


def test_the_session_list_has_costs_and_ends_with_the_runs_of_print_mode(ama, relay, start):
    first = start("by hand", ready="\nok")
    first.settle()
    first.send("/exit", "Resume with")
    ama("-p", "by script")
    rows = start("-r", ready="enter chooses").text.splitlines()
    by_hand, by_script = (row for row in rows if " ago · $0.00" in row)
    assert "by hand" in by_hand
    assert "[-p] by script" in by_script


def test_a_question_that_is_left_waiting_rings(relay, start):
    relay.script(Reply(calls=[Call("bash", {"command": "touch made"})]))
    terminal = start("go", ready="enter chooses")
    terminal.wait_until(lambda: b"\a" in terminal.output)


async def test_the_bell_rings_once_and_not_after_a_key(monkeypatch):
    monkeypatch.setattr("ama.terminal.inline.ui.AWAY_S", 0)
    rings = []
    caller = Bell(lambda: rings.append(1))
    for presses_key, expected in ((True, 0), (False, 1), (False, 1)):
        caller.ring_if_away()
        if presses_key:
            caller.reset()
        await asyncio.sleep(0.001)
        assert len(rings) == expected


async def test_the_status_drops_a_thinking_level_that_the_server_refuses(ama):
    with Relay(unknown_fields=["reasoning_effort"]) as relay:
        ama.configure(**relay_config(relay, {"id": "gpt-5", "channels": ["chat"]}))
        async with DRIVERS["terminal"].open(ama) as terminal:
            assert "Thinking is high" in await terminal.type("/thinking high")
            shown = await terminal.type("hello")
    assert "refuses reasoning_effort" in shown
    assert "relay/gpt-5@chat" in shown.splitlines()[-1]
    assert "thinking high" not in shown
