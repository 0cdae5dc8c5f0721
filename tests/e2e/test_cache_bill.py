"""Each cause and state of the cache, against a relay that bills as the vendors do."""

import asyncio
import tempfile
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ama.application.session.inbox import Prompt
from tests.support.command import Ama
from tests.support.live import CHANNELS, SONNET, Live, relay_config, work
from tests.support.relay import Call, Fault, Reply

LARGE = "abc " * 30_000


@pytest.fixture
async def live(ama):
    async with Live(ama) as running:
        yield running
        assert running.relay.rejections == []


def causes(live):
    return [(miss.reason, miss.where) for miss in live.of_type("cache_miss")]


@pytest.mark.parametrize("channel", CHANNELS)
async def test_warming_bridges_a_slow_tool_with_nothing_configured(live, channel):
    await live.open(model=f"relay/{SONNET}@{channel}")
    live.relay.script(work(5, 10), work(700, 10), Reply("Done."))
    await live.prompt(LARGE, step_s=50)
    assert sum(request.is_warming for request in live.relay.requests) == 2
    assert live.relay.requests[-1].usage.cache_read >= 30_000
    assert causes(live) == []
    assert live.session.stats().cost == pytest.approx(live.relay.bill.total_usd)


@pytest.mark.parametrize("channel", CHANNELS)
async def test_a_relay_that_never_hits_is_warmed_once_also_across_processes(ama, channel):
    async with Live(ama, ttl_s=0, bills_implicit_writes=True) as live:
        for how in ("new", "latest"):
            await live.open(how, model=f"relay/{SONNET}@{channel}")
            live.relay.script(*[work(400, 10)] * 3, Reply("Done."))
            await live.prompt(LARGE, step_s=50)
        warmings = sum(request.is_warming for request in live.relay.requests)
    assert warmings == (0 if channel == "gemini" else 1)  # Gemini reports no writes.


async def test_a_pause_is_explained_also_by_the_next_process(live):
    await live.open()
    await live.prompt(LARGE)
    await live.clock.advance(900)
    await live.open("latest")
    await live.prompt()
    (miss,) = live.of_type("cache_miss")
    assert (miss.reason, miss.idle_ms) == ("idle", 900_000)
    assert miss.fix.code == "long_retention_in_use"
    assert miss.missed_cost == pytest.approx(miss.missed_tokens * (4 - 0.1) / 1e6, rel=0.01)


async def test_eviction_a_new_thinking_level_and_a_new_model_are_told_apart(live):
    await live.open(config=relay_config(live.relay, SONNET, "claude-opus-5-5"))
    await live.prompt(LARGE)
    choice = live.session._parts.choice
    for disturb in (
        live.relay.evict,
        lambda: choice.set_thinking("high"),
        lambda: choice.set_model("relay/claude-opus-5-5"),
    ):
        disturb()
        await live.prompt()
    assert causes(live) == [
        ("evicted", None),
        ("prefix_changed", "setting thinkingLevel"),
        ("model_changed", None),
    ]


async def test_a_subtask_reads_the_parents_prefix_and_is_blamed_for_a_loss_during_it(live):
    (live.ama.cwd / "AGENTS.md").write_text("rule " * 2000)
    await live.open()
    live.relay.script(Reply(calls=[Call("task", {"prompt": "Look."})]), work(200, 10))
    run = live.session.start(Prompt(LARGE))
    await live.clock.advance(100)
    live.relay.evict()
    await live.clock.advance(100)
    await run
    assert live.relay.requests[1].usage.cache_read > 2500
    assert causes(live) == [("subtask", None)]


@pytest.mark.parametrize("reporting", ["absent", "zero"])
async def test_an_endpoint_that_hides_its_cache_goes_from_unknown_to_silent(live, reporting):
    live.relay.configure(cache_reporting=reporting)
    await live.open()
    states = []
    for text in (LARGE, "a", "b", "c"):
        await live.prompt(text)
        states.append(live.session.stats().cache.reporting)
    assert states == ["unknown", "unknown", "unknown", "silent"]
    assert (live.session.stats().cache.hit_rate, causes(live)) == (None, [])


async def test_reads_reported_in_blocks_are_no_misses(live):
    live.relay.configure(cache="implicit", block_tokens=2048)
    await live.open(model=f"relay/{SONNET}@responses")
    live.relay.script(*[work(0, 2500)] * 6)
    await live.prompt("abc " * 9000)
    assert (live.session.stats().cache.granularity, causes(live)) == (2048, [])


@pytest.mark.parametrize("channel", CHANNELS)
async def test_an_overflow_in_an_unknown_window_is_compacted_away(live, channel):
    live.relay.configure(window_tokens=20_000)
    await live.open(
        config=relay_config(live.relay, "unheard-of"), model=f"relay/unheard-of@{channel}"
    )
    live.relay.script(*[work(0, 5000)] * 4, Reply("## Goal\nGo on."), Reply("Done."))
    assert (await live.prompt()).text == "Done."
    assert len(live.relay.rejections) == 1
    live.relay.requests.clear()


async def test_a_summary_reads_the_previous_request_and_the_totals_match_the_bill(live):
    def is_summary(request):
        return "Summarize the conversation" in request.last_user_text

    steps = iter([*(work(0, 3000 + n) for n in range(70)), Reply("Done.")])
    summary = Reply("## Goal\n" + "note " * 1200)
    live.relay.responder = lambda request: summary if is_summary(request) else next(steps)
    config = relay_config(live.relay, {"id": SONNET, "contextWindow": 100_000})
    await live.open(config={**config, "compaction": {"pruneExclude": ["work"]}})
    await live.prompt("abc " * 20_000)
    pairs = pairwise(live.relay.requests)
    shares = [now.usage.cache_read / last.prompt_tokens for last, now in pairs if is_summary(now)]
    assert len(shares) == 3
    assert min(shares) >= 0.99
    assert live.session.stats().cost == pytest.approx(live.relay.bill.total_usd)


STEPS = ["turn", "retry", "abort tool", "abort reply", "resume", "fork", "agents", "off", "compact"]


async def take(step, live, model):
    relay, session = live.relay, live.session
    if step == "turn":
        relay.script(Reply(thinking="Hm.", calls=[Call("work", {"tokens": 9})] * 2))
    elif step == "retry":
        relay.script(Fault.cut_in_call(Call("work", {"tokens": 9})), Fault(503))
    elif step in ("abort tool", "abort reply"):
        seen = len(relay.requests)
        relay.script(work(60) if step == "abort tool" else Fault.hang(Reply("so far"), "text"))
        session.start(Prompt("slow"))
        await asyncio.to_thread(
            relay.wait_until, lambda: relay.requests[seen:] and relay.requests[-1].status
        )
        await (live.clock.advance(1) if step == "abort tool" else asyncio.sleep(0))
        await session.abort()
    elif step == "resume":
        await live.clock.advance(86_400)
        await live.open("resume", session.id, model=model)
    elif step == "fork":
        await live.open("fork_saved", session.id, model=model)
    elif step == "agents":
        (live.ama.cwd / "AGENTS.md").write_text(f"Rule {len(relay.requests)}.")
    elif step == "off":
        session.set_active_tools(["work"])
    else:
        await live.prompt("something to summarize " * 20)
        relay.script(Reply("## Goal\nGo on."))
        await session.compact()
    assert (await live.prompt(step)).error is None


@settings(max_examples=settings.default.max_examples // 4)
@given(st.sampled_from(list(CHANNELS)), st.lists(st.sampled_from(STEPS), min_size=3, max_size=8))
def test_each_request_extends_the_one_before_except_at_a_recorded_reset(channel, steps):
    async def play(ama):
        async with Live(ama) as live:
            model = f"relay/{SONNET}@{channel}"
            await live.open(model=model)
            await live.prompt()
            for step in steps:
                await take(step, live, model)
            replies = [e.message for e in live.of_type("turn_end")]
            return live.relay, sum(bool(r.cache and r.cache.reset) for r in replies)

    with tempfile.TemporaryDirectory() as folder:
        relay, resets = asyncio.run(play(Ama(Path(folder))))
    turns = [r for r in relay.requests if "Summarize the conversation" not in r.last_user_text]
    prompts = [[block.content for block in request.blocks] for request in turns]
    breaks = sum(b[: len(a)] != a for a, b in pairwise(prompts))
    assert relay.rejections == []
    assert breaks == resets == steps.count("compact")
