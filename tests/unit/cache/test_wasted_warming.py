"""Warming spends money unattended, so it must stop wherever it does not pay."""

import asyncio
from dataclasses import dataclass, field

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ama.application.session.inbox import Prompt
from ama.domain.cache.endpoint import Endpoints
from ama.domain.models.failure import CallFailed
from ama.domain.settings import CacheSettings, CompactionSettings, Limits
from ama.domain.usage import Usage
from ama.testing.clock import FakeClock
from tests.support.agent import MAIN, World, cached, calls, model, says

SIZE = 50_000
HIT = says("", usage=cached(read=SIZE))


@dataclass
class Relay:
    """A gateway with a cache of its own. To the prompt "400" it calls a tool of 400 seconds."""

    clock: object
    lifetime_s: float = 300
    reads_renew: bool = True
    warming_output: int = 1
    warming_reads: int = SIZE
    warming_takes_s: float = 0
    warming_fails: str | None = None
    requests: list = field(default_factory=list)
    wasted: int = 0
    """Warmings that failed, missed or cost more than a miss, or that the next request missed."""
    mishaps: list = field(default_factory=list)
    """For a flaky relay: what goes wrong with each request in turn."""
    _expires_at: float = 0
    _awaits_hit: bool = False

    async def send(self, request, credential, reply):
        self.requests.append(request)
        now, is_warming = self.clock.now(), request.purpose == "warm"
        mishap = self.mishaps.pop(0) if self.mishaps else None
        if mishap == "evicts":
            self._expires_at = 0
        if is_warming and self.warming_takes_s:
            await self.clock.sleep(self.warming_takes_s)
        if is_warming and (self.warming_fails or mishap == "fails"):
            self.wasted += 1 + self._awaits_hit
            self._awaits_hit = False
            raise CallFailed(self.warming_fails or "server", "No.")
        read = 0 if now >= self._expires_at else self.warming_reads if is_warming else SIZE
        if self.reads_renew or not is_warming or not read:
            self._expires_at = now + self.lifetime_s
        output = self.warming_output if is_warming else 1
        output = 15_000 if is_warming and mishap == "rambles" else output
        is_in_vain = read < SIZE or output > 10_000
        self.wasted += (self._awaits_hit and read < SIZE) + (is_warming and is_in_vain)
        self._awaits_hit = is_warming and not is_in_vain
        reply.start()
        reply.usage = Usage(0, output, read, SIZE - read, cache_reported=True)
        last = request.messages[-1]
        if last.role == "user" and not is_warming:
            call = reply.open("toolcall", f"call{len(self.requests)}", "bash")
            reply.append(call, f'{{"seconds": {last.content[0].text}}}')
            reply.close(call)
        else:
            reply.write("text", "ok")
        reply.finish("stop")


async def on_relay(models=(MAIN,), **faults):
    world = World(models=models)
    world.clock = FakeClock()
    world.tools["bash"].clock = world.clock
    world.gateway = Relay(world.clock, **faults)
    await world.open()
    return world


async def run_tools(world, *durations_s):
    for seconds in durations_s:
        run = world.session.start(Prompt(str(seconds)))
        await world.clock.advance(seconds)
        await run


def warmings(world):
    return len(world.sent("warm"))


FAULTS = {
    "never hits": {"lifetime_s": 0},
    "ignores max_tokens": {"warming_output": 15_000},
    "keeps it for a minute": {"lifetime_s": 60},
    "does not renew on a read": {"reads_renew": False},
    "reads only the system prompt": {"warming_reads": 3000},
    "fails": {"warming_fails": "server"},
    "refuses": {"warming_fails": "bad_request"},
}


@pytest.mark.parametrize("fault", FAULTS)
async def test_warming_that_does_not_pay_stops_and_says_so_once(fault):
    world = await on_relay(**FAULTS[fault])
    await run_tools(world, *[400] * 6)
    assert 1 <= warmings(world) <= 2
    [notice] = world.of_type("notification")
    assert "Warming is off for fake/main" in notice.message


@pytest.mark.parametrize("how", ["new", "latest"])
@pytest.mark.parametrize("fault", ["never hits", "ignores max_tokens", "fails"])
async def test_the_next_session_of_the_process_and_a_resumed_one_know_it(fault, how):
    world = await on_relay(**FAULTS[fault])
    await run_tools(world, 400, 400, 400)
    before = warmings(world)
    await world.session.close()
    if how == "latest":
        world.endpoints = Endpoints()
    await world.open(how)
    await run_tools(world, 400, 400)
    assert (warmings(world), len(world.of_type("notification"))) == (before, 1)


@pytest.mark.parametrize(("lifetime_s", "sent"), [(0, 1), (300, 5)])
async def test_sessions_side_by_side_wait_for_the_first_warmings_result(lifetime_s, sent):
    world = await on_relay(lifetime_s=lifetime_s, warming_takes_s=3)
    runs = [(await world.open()).start(Prompt("400")) for _ in range(5)]
    await world.clock.advance(400)
    await asyncio.gather(*runs)
    assert warmings(world) == sent


async def test_another_endpoint_is_still_warmed():
    world = await on_relay((MAIN, model("other")), warming_output=15_000)
    await run_tools(world, 400, 400)
    world.session.set_model("fake/other")
    await run_tools(world, 400, 400)
    assert [request.model.id for request in world.sent("warm")] == ["main", "other"]


async def test_warming_returns_once_a_real_request_hits():
    world = await on_relay(lifetime_s=0)
    await run_tools(world, 400, 400)
    world.gateway.lifetime_s = 300
    await run_tools(world, 20, 500, 500)
    assert (warmings(world), world.gateway.wasted) == (3, 1)


async def test_warming_that_pays_in_between_earns_no_third_try():
    world = await on_relay()
    for _ in range(3):
        world.gateway.warming_fails = "overload"
        await run_tools(world, 400)
        world.gateway.warming_fails = None
        await run_tools(world, 20, 400)
    assert (warmings(world), world.gateway.wasted) == (3, 2)


RELAYS = st.fixed_dictionaries(
    {
        "lifetime_s": st.sampled_from([0, 30, 200, 280, 300]),
        "reads_renew": st.booleans(),
        "warming_output": st.sampled_from([1, 16, 2000, 15_000]),
        "warming_reads": st.sampled_from([SIZE, SIZE, 3000, 0]),
        "warming_fails": st.sampled_from([None, None, "server", "bad_request"]),
    }
)
MISHAPS = st.lists(st.sampled_from([None] * 5 + ["evicts", "fails", "rambles"]), min_size=40)
FLAKY_RELAYS = st.fixed_dictionaries({"mishaps": MISHAPS})
STEPS = st.lists(st.integers(11, 3000) | st.sampled_from([400, "new", "latest"]), min_size=4)


@pytest.mark.parametrize("relays", [RELAYS, FLAKY_RELAYS], ids=["steady", "flaky"])
@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.data(), STEPS)
def test_on_any_relay_at_most_two_warmings_are_wasted(relays, data, steps):
    faults = data.draw(relays)

    async def play():
        world = await on_relay(**faults)
        for step in steps:
            if isinstance(step, int):
                await run_tools(world, step)
            else:
                await world.session.close()
                await world.open(step if world.sent() else "new")
        await world.session.close()
        return world.gateway.wasted

    assert asyncio.run(play()) <= 2


def answers_after(world, seconds):
    async def approve(request):
        await world.clock.sleep(seconds)
        return "allow"

    return approve


def asking(tool_s, *later, **settings):
    first = calls(("bash", {"seconds": tool_s}), usage=cached(write=SIZE))
    return World(first, *(later or [HIT] * 30), mode="default", **settings)


@pytest.mark.parametrize(("mode", "sent"), [("streaming", 0), ("auto", 6)])
async def test_waiting_for_an_approval_is_a_pause(mode, sent):
    world = asking(1, cache=CacheSettings(mode))
    await world.start(approver=answers_after(world, 9000))
    await world.clock.advance(3000)
    assert warmings(world) == sent


async def test_a_subtasks_wait_for_an_approval_is_a_pause_for_its_parent_too():
    task = calls(("task", {"description": "d", "prompt": "p"}), usage=cached(write=SIZE))
    child = calls("bash", usage=cached(write=SIZE))
    world = World(
        task, child, *[HIT] * 30, mode="default", cache=CacheSettings(warm_subagents=True)
    )
    await world.start(approver=answers_after(world, 9000))
    await world.clock.advance(3000)
    assert warmings(world) == 0


@pytest.mark.parametrize(
    ("wait_s", "tool_s", "sent"), [(60, 600, 2), (275, 400, 2), (275, 11, 0), (400, 600, 0)]
)
async def test_after_the_approval_only_a_live_cache_and_a_slow_tool_are_warmed(
    wait_s, tool_s, sent
):
    world = asking(tool_s)
    await world.start(approver=answers_after(world, wait_s))
    await world.clock.advance(2000)
    assert warmings(world) == sent


async def test_a_miss_after_a_long_wait_for_an_approval_is_put_down_to_a_pause():
    world = asking(1, says(usage=cached(write=SIZE)))
    await world.start(approver=answers_after(world, 600))
    await world.clock.advance(700)
    assert 'cache.warming "auto"' in world.of_type("cache_miss")[0].advice


async def test_nothing_is_warmed_for_a_turn_that_the_limit_forbids():
    first = calls(("bash", {"seconds": 900}), usage=cached(write=SIZE))
    world = World(first, *[HIT] * 9, limits=Limits(max_turns=1))
    await world.start()
    await world.clock.advance(1000)
    assert warmings(world) == 0


@pytest.mark.parametrize("change", ["nothing", "compaction", "tree"])
async def test_warming_stops_on_compaction_and_on_a_move_in_the_tree(change):
    reply = says("## Goal\n" + "word " * 400, usage=cached(read=SIZE))
    keep = CompactionSettings(keep_recent_tokens=100)
    world = World(*[reply] * 9, cache=CacheSettings("auto"), compaction=keep)
    await world.run("one " * 2000)
    first_reply = world.session._parts.transcript.tree.leaf_id
    await world.session.prompt(Prompt("two"))
    if change == "compaction":
        await world.session.compact()
    elif change == "tree":
        await world.session.go_to(first_reply)
    await world.clock.advance(300)
    assert warmings(world) == (1 if change == "nothing" else 0)
