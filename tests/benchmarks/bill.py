"""What five kinds of session pay for input, as a multiple of the floor.

The floor writes each prompt token once and then only reads it. It is worked out from the sizes
of the requests alone, so no cache behaviour can move it. The model is a relay's
claude-sonnet-5-5 on Messages, with no price or lifetime in the config.
"""

import argparse
import asyncio
import random
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.support.command import Ama
from tests.support.live import SONNET, Live, relay_config, work
from tests.support.relay import Call, Prices, Reply

LONG = {"compat": {"supportsLongCacheRetention": True}}
SETTINGS = {
    "no warming": ({"warming": "off"}, {}),
    "always 1h": ({"warming": "off", "retention": "long"}, LONG),
    "defaults": ({}, {}),
    "auto": ({"warming": "auto"}, LONG),
}
SUMMARY = Reply("## Goal\n" + "note " * 1200)


class Outcome(NamedTuple):
    over_floor: float
    bills_agree: bool
    summary_reads: list[float]


class Trace:
    """Plays the model and the user, and keeps the size of each chain's requests."""

    def __init__(self, live, setting, seed):
        self.live, self.random = live, random.Random(seed)
        self.cache, self.row = SETTINGS[setting]
        self.steps, self.summary_reads = {}, []
        self.last_size, self.floor_usd, self.own_usd = {}, 0.0, 0.0

    async def open(self, how="new", model=None, **config):
        providers = relay_config(self.live.relay, {"id": SONNET, **(model or {})}, **self.row)
        await self.live.open(how, config={**providers, "cache": self.cache, **config})

    async def turns(self, replies, opening_tokens=10):
        self.steps["main"] = [*replies, Reply("Done.")]
        result = await self.live.prompt("abc " * opening_tokens)
        assert result.error is None, result.error

    def quick(self, tokens):
        return work(self.random.uniform(5, 40), tokens)

    def respond(self, request):
        if request.is_warming:
            return None
        first = request.messages[0].blocks[0].text
        chain = first.rpartition("\n")[2] if "sub-agent" in first else "main"
        self._add_to_floor(chain, request)
        if "Summarize the conversation" in request.last_user_text:
            return SUMMARY
        return self.steps[chain].pop(0)

    def _add_to_floor(self, chain, request):
        size, last = request.prompt_tokens, self.last_size.get(chain)
        head = sum(block.tokens for block in request.tool_blocks + request.system_blocks)
        # A new chain, or one that a summary has cut, can reuse only the tools and system prompt.
        reusable = last if last and last <= size else head if self.last_size else 0
        prices = Prices()
        self.floor_usd += (reusable * prices.cache_read + (size - reusable) * prices.write_5m) / 1e6
        if "Summarize the conversation" in request.last_user_text:
            self.summary_reads.append((request, last))
        self.last_size[chain] = size


async def quick_tools(trace):
    await trace.open()
    await trace.turns([trace.quick(2000) for _ in range(29)], 29_000)


async def slow_tools(trace):
    replies = [trace.quick(2000) for _ in range(29)]
    for turn in trace.random.sample(range(29), 4):
        replies[turn] = work(trace.random.uniform(360, 1200), 2000)
    await trace.open()
    await trace.turns(replies, 29_000)


async def a_day(trace):
    await trace.open()
    for prompt in range(20):
        if prompt:
            await trace.live.clock.advance(trace.random.uniform(60, 3000))
        await trace.turns([trace.quick(1200) for _ in range(5)], 1200 if prompt else 7000)


async def three_compactions(trace):
    await trace.open(model={"contextWindow": 100_000}, compaction={"pruneExclude": ["work"]})
    await trace.turns([trace.quick(3000) for _ in range(70)], 20_000)
    assert len(trace.summary_reads) == 3, len(trace.summary_reads)


async def subtasks_and_a_resume(trace):
    for half, how in enumerate(("new", "latest")):
        names = [f"job {half}.{n}" for n in range(3)]
        for name in names:
            steps = [work(trace.random.uniform(30, 120), 2000) for _ in range(6)]
            trace.steps[name] = [*steps, Reply("report " * 300)]
        tasks = Reply(calls=[Call("task", {"description": n, "prompt": n}) for n in names])
        replies = [trace.quick(2000) for _ in range(8)]
        await trace.open(how)
        await trace.turns([*replies[:4], tasks, *replies[4:]], 100 if half else 29_000)
        await trace.live.clock.advance(0 if half else trace.random.uniform(30, 200))


TRACES = (quick_tools, slow_tools, a_day, three_compactions, subtasks_and_a_resume)


async def play(script, setting, seed):
    with tempfile.TemporaryDirectory() as folder:
        ama = Ama(Path(folder))
        (ama.cwd / "AGENTS.md").write_text("rule " * 400)
        live = Live(ama, responder=lambda request: trace.respond(request), keep_content=False)
        trace = Trace(live, setting, seed)
        async with live:
            await script(trace)
            own_usd, bill = live.session.stats().cost, live.relay.bill
            assert live.relay.rejections == []
    reads = [request.usage.cache_read / last for request, last in trace.summary_reads]
    return Outcome(bill.input_usd / trace.floor_usd, abs(own_usd - bill.total_usd) < 1e-6, reads)


def verdicts(medians, outcomes):
    quick, slow, day = (medians[trace] for trace in TRACES[:3])
    waste = (slow["defaults"] - 1) / (slow["no warming"] - 1)
    gap = max(
        row["auto"] / min(v for k, v in row.items() if k != "auto") for row in medians.values()
    )
    least_read = min(share for outcome in outcomes for share in outcome.summary_reads)
    disagreeing = sum(not outcome.bills_agree for outcome in outcomes)
    return [
        ("defaults on quick tools, at most 1.01", quick["defaults"], quick["defaults"] <= 1.01),
        ("share of no warming's waste on slow tools, at most 0.25", waste, waste <= 0.25),
        ("auto over the best fixed setting, worst trace, at most 1.10", gap, gap <= 1.10),
        ("auto on a day, at most 1.30", day["auto"], day["auto"] <= 1.30),
        ("least share read by a summary, at least 0.99", least_read, least_read >= 0.99),
        ("runs whose own total is not the relay's bill", disagreeing, not disagreeing),
    ]


async def main(seeds):
    print(f"| Trace | {' | '.join(SETTINGS)} |\n|---|{'---|' * len(SETTINGS)}")
    medians, outcomes = {}, []
    for script in TRACES:
        row = medians[script] = {}
        for setting in SETTINGS:
            played = [await play(script, setting, seed) for seed in range(seeds)]
            row[setting] = statistics.median(outcome.over_floor for outcome in played)
            outcomes += played
        cells = " | ".join(f"{ratio:.3f}" for ratio in row.values())
        print(f"| {script.__name__.replace('_', ' ')} | {cells} |", flush=True)
    results = verdicts(medians, outcomes)
    print("", *(f"{'met' if met else 'MISSED':7}{v:.3f}  {t}" for t, v, met in results), sep="\n")
    return 0 if all(met for *_, met in results) else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=7)
    sys.exit(asyncio.run(main(parser.parse_args().seeds)))
