"""Retention and pruning with nothing configured, against a relay that bills and sometimes lies."""

import json
import re
from pathlib import Path

import pytest

from tests.support.live import SONNET, Live, relay_config, work
from tests.support.relay import Call, Fault, Reply


async def speak(live, *pauses_s):
    """One prompt after each pause. The result is the lifetime that each asked for."""
    before = len(live.relay.requests)
    for pause_s in pauses_s:
        await live.clock.advance(pause_s)
        assert (await live.prompt("word " * 3000)).error is None
    return [request.blocks[-1].ttl for request in live.relay.requests[before:]]


def steps(count, tokens):
    return [work(tokens=tokens + n) for n in range(count)]


def step(tool, **arguments):
    return Reply(calls=[Call(tool, arguments)])


def codes(live):
    return [event.code for event in live.of_type("notification")]


@pytest.mark.parametrize(("pause_s", "ttl"), [(20, "5m"), (900, "1h"), (5000, "5m")])
async def test_retention_turns_long_only_after_a_pause_that_it_would_outlast(ama, pause_s, ttl):
    async with Live(ama) as live:
        await live.open()
        assert await speak(live, 0, pause_s, pause_s) == ["5m", ttl, ttl]
        assert bool(live.relay.requests[-1].usage.cache_read) == (pause_s < 3600)
        assert live.session.stats().cost == pytest.approx(live.relay.bill.total_usd)


async def test_later_sessions_know_the_pauses_but_a_one_shot_run_stays_short(ama):
    async with Live(ama) as live:
        await live.open()
        await speak(live, 0, 900, 900)
        await live.open()
        assert await speak(live, 0) == ["1h"]
        await live.open(is_one_shot=True)
        assert await speak(live, 0) == ["5m"]
        await live.open("latest", is_one_shot=True)
        assert await speak(live, 900) == ["1h"]
        await live.open()
        assert await speak(live, 20 * 86_400) == ["5m"]


async def test_retention_turns_short_again_when_the_pauses_stop(ama):
    async with Live(ama) as live:
        await live.open()
        assert await speak(live, 0, 900, 20, 20, 20) == ["5m", "1h", "5m", "5m", "5m"]


@pytest.mark.parametrize(
    ("lie", "ttls", "code"),
    [
        ({"treats_1h_as_5m": True}, ["5m", "1h", "5m", "5m"], "long_retention_not_taken"),
        ({"long_ttl_s": 300}, ["5m", "1h", "1h", "5m"], "long_retention_not_kept"),
        ({"unknown_fields": ["ttl"]}, ["5m", "1h", "5m", "5m", "5m"], "switch_corrected"),
    ],
)
async def test_a_relay_that_does_not_keep_long_is_tried_once_in_all_sessions(ama, lie, ttls, code):
    async with Live(ama, **lie) as live:
        await live.open()
        assert await speak(live, 0, 900, 900, 900) == ttls
        await live.open()
        assert await speak(live, 0, 900, 900) == ["5m"] * 3
        assert codes(live) == [code]


async def test_one_eviction_does_not_end_long_retention_that_has_worked(ama):
    async with Live(ama) as live:
        await live.open()
        await speak(live, 0, 900, 900)
        live.relay.evict()
        assert await speak(live, 900, 900) == ["1h", "1h"]


async def test_a_relay_that_the_user_has_ruled_out_is_not_tried(ama):
    async with Live(ama) as live:
        compat = {"supportsLongCacheRetention": False}
        await live.open(config=relay_config(live.relay, compat=compat))
        assert await speak(live, 0, 900, 900) == ["5m"] * 3


@pytest.mark.parametrize(
    "damage", ["", "[1]", '{"pausedTokens": "x"}', '{"failedAt": {"a": null}}']
)
async def test_a_damaged_history_is_learned_anew(ama, damage):
    async with Live(ama) as live:
        await live.open()
        await speak(live, 0, 900)
        [file] = live.wiring.config.paths().data_dir.glob("retention.json")
        file.write_text(damage)
        await live.open()
        assert await speak(live, 0, 900) == ["5m", "1h"]
        assert json.loads(file.read_text())["pausedTokens"] > 0


async def test_a_pruned_read_can_be_fetched_and_edited_but_not_written_over(ama):
    (ama.cwd / "a.txt").write_text("".join(f"line {n} of the file\n" for n in range(900)))
    write = step("write", path="a.txt", content="new")
    async with Live(ama) as live:
        await live.open(permission_mode="auto-edit")
        live.relay.script(step("read", path="a.txt"), *steps(10, 2100), Reply("ok"))
        await live.prompt()
        whole = live.relay.requests[-1].tool_results[0].text
        await speak(live, 5000)
        copy = re.search(r"is in (.+)]", live.relay.requests[-1].tool_results[0].text)[1]
        assert Path(copy).read_text() == whole
        edit = step("edit", path="a.txt", edits=[{"oldText": "line 7 of", "newText": "7th of"}])
        read = step("read", path="a.txt")
        live.relay.script(step("read", path=copy), write, edit, write, read, write, Reply("ok"))
        await live.prompt()
        results = live.relay.requests[-1].tool_results[-6:]
        assert [result.is_error for result in results] == [False, True, False, True, False, False]
        assert results[0].text == whole


async def test_a_glance_at_a_file_does_not_make_up_for_its_pruned_read(ama):
    (ama.cwd / "a.txt").write_text("a line of the file\n" * 900)
    async with Live(ama) as live:
        await live.open(permission_mode="auto-edit")
        glance = step("read", path="a.txt", limit=5)
        live.relay.script(step("read", path="a.txt"), *steps(10, 2100), glance, Reply("ok"))
        await live.prompt()
        await speak(live, 5000)
        live.relay.script(step("write", path="a.txt", content="new"), Reply("ok"))
        await live.prompt()
        first, *_, last = live.relay.requests[-1].tool_results
        assert first.text.startswith("[pruned")
        assert "would lose" in last.text


async def test_a_read_that_was_cut_to_fit_the_window_permits_no_write(ama):
    (ama.cwd / "a.txt").write_text("a line of the file, and then some more words\n" * 900)
    async with Live(ama) as live:
        config = relay_config(
            live.relay, {"id": SONNET, "contextWindow": 12_000, "maxTokens": 1000}
        )
        await live.open(config=config, permission_mode="auto-edit")
        write = step("write", path="a.txt", content="new")
        live.relay.script(step("read", path="a.txt"), write, Reply("ok"))
        await live.prompt()
        read, written = (event.result for event in live.of_type("tool_execution_end"))
        assert read.content[0].text.endswith(f"use offset={read.details['cutAt']}.]")
        assert "would lose" in written.content[0].text


async def test_a_read_that_was_taken_back_permits_no_write(ama):
    (ama.cwd / "a.txt").write_text("line\n")
    async with Live(ama) as live:
        session = await live.open(permission_mode="auto-edit")
        live.relay.script(step("read", path="a.txt"), Reply("ok"))
        await live.prompt()
        await session.undo()
        live.relay.script(step("write", path="a.txt", content="new"), Reply("ok"))
        await live.prompt()
        assert "would lose" in live.relay.requests[-1].tool_results[-1].text


async def test_a_summarized_file_is_written_over_only_after_a_read_from_its_start(ama):
    (ama.cwd / "a.txt").write_text("line\n" * 900)
    write = step("write", path="a.txt", content="new")
    async with Live(ama) as live:
        session = await live.open(permission_mode="auto-edit")
        live.relay.script(step("read", path="a.txt"), *steps(5, 7000), Reply("ok"))
        await live.prompt()
        live.relay.script(Reply("## Goal\n" + "The file a.txt was read. " * 20))
        await session.compact()
        end, start = (step("read", path="a.txt", offset=line) for line in (800, 1))
        live.relay.script(write, end, write, start, write, Reply("ok"))
        await live.prompt()
        results = live.relay.requests[-1].tool_results[-5:]
        assert [result.is_error for result in results] == [True, False, True, False, False]


async def test_what_was_pruned_earlier_stays_cached_through_the_next_pruning(ama):
    async with Live(ama) as live:
        await live.open()
        live.relay.script(*steps(60, 6000), Reply("ok"))
        await live.prompt()
        requests = live.relay.requests
        first, second = [r for r in requests if r.usage.cache_write > 20_000][:2]
        pruned = [block for block in first.tool_results if block.text.startswith("[pruned")]
        assert second.usage.cache_read > first.usage.cache_read + sum(b.tokens for b in pruned)
        assert live.relay.rejections == []
        assert live.of_type("cache_miss") == []


async def test_a_summary_reads_the_cache_and_leaves_out_a_long_prompt_that_is_kept(ama):
    async with Live(ama) as live:
        await live.open(config={"compaction": {"maxContextTokens": 60_000}})
        await live.prompt("old " * 40_000)
        live.relay.script(Reply("## Goal\nKeep working."))
        await live.prompt("new " * 30_000)
        _, summary, turn = live.relay.requests
        assert summary.usage.cache_read > 40_000
        assert (b"new new" in summary.raw, b"new new" in turn.raw) == (False, True)


def thinker(binds):
    """Thinks before each step. If it `binds`, it refuses a thought whose history has changed."""
    made_after = {}

    def respond(request):
        history = [block.content for block in request.blocks]
        for position, block in enumerate(history):
            if binds and block.kind == "thinking" and made_after[block.text] != history[:position]:
                return Fault(400, message="The block is bound to a different conversation.")
        made_after[thought := f"thought {len(made_after)}"] = history
        return Reply(
            "ok", thought, work(tokens=3000 + len(made_after)).calls if len(made_after) % 14 else ()
        )

    return respond


async def test_a_summary_leaves_no_thinking_that_is_bound_to_the_old_history(ama):
    async with Live(ama, responder=thinker(binds=True)) as live:
        await live.open()
        await live.prompt()
        live.relay.script(Reply("## Goal\nKeep working."))
        await live.session.compact()
        before = len(live.relay.requests)
        await live.prompt()
        assert {request.status for request in live.relay.requests} == {200}
        first, second = live.relay.requests[before : before + 2]
        assert first.tool_results
        assert [block.text for block in second.blocks if block.kind == "thinking"] == ["thought 14"]


@pytest.mark.parametrize(("model", "binds"), [(SONNET, True), ("claude-sonnet-4-6", False)])
async def test_pruning_sends_no_thinking_that_is_bound_to_the_old_history(ama, model, binds):
    async with Live(ama, responder=thinker(binds)) as live:
        config = relay_config(live.relay, model)
        await live.open(config=config)
        await live.prompt()
        await speak(live, 5000)
        await live.open("latest", config=config)
        await speak(live, 20)
        last = live.relay.requests[-1]
        assert last.tool_results[0].text.startswith("[pruned")
        assert {request.status for request in live.relay.requests} == {200}
        pruned = [r for r in live.relay.requests if "[pruned" in r.raw.decode()]
        thoughts = {block.text for r in pruned for block in r.blocks if block.kind == "thinking"}
        assert ("thought 0" in thoughts, "thought 20" in thoughts) == (not binds, True)
