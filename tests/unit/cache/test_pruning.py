"""Old tool output goes when that lowers the bill, and nothing else does."""

from dataclasses import replace

import pytest

from ama.application.session.inbox import Prompt
from ama.domain.models.model import PromptCache, Sibling
from ama.domain.resources.prompts import Skill
from ama.domain.settings import CacheSettings, CompactionSettings, PruneSettings
from ama.domain.usage import Prices, Rates
from tests.support.agent import FakeTools, World, cached, calls, model, says

PAID = model("m", context_window=1_000_000, prices=Prices(Rates(3, 15, 0.3, 3.75, 6)))


def reads(count, tokens=3000, paths=(), tool="read"):
    paths = [*paths, *(f"f{n}.py" for n in range(len(paths), count))]
    return [
        calls((tool, {"tokens": tokens, "path": path}), usage=cached(n * tokens, tokens))
        for n, path in enumerate(paths)
    ]


def world_with(*script, on=PAID, **settings):
    return World(*script, models=[on], cache=CacheSettings("off", "short"), **settings)


def notes(world):
    return [n for n, text in enumerate(world.results()) if text.startswith("[pruned")]


async def after_a_pause(world, pause_s=900, **options):
    await world.run(**options)
    assert notes(world) == []
    await world.clock.advance(pause_s)
    await world.session.prompt(Prompt("back"))
    return notes(world)


def day(steps, **settings):
    size = sum(step["usage"]["cacheWrite"] for step in steps)
    return world_with(*steps, says(usage=cached(size)), says(usage=cached(write=9000)), **settings)


@pytest.mark.parametrize(("count", "tokens", "gone"), [(14, 3000, 4), (24, 1000, 4), (10, 9000, 0)])
async def test_a_cold_cache_loses_all_but_ten_steps_and_20k_tokens(count, tokens, gone):
    world = day(reads(count, tokens))
    assert await after_a_pause(world) == list(range(gone))
    assert world.of_type("cache_miss") == [] or not gone


async def test_the_note_names_the_call_and_a_file_and_the_record_tells_what_is_gone():
    world = day(reads(14))
    await after_a_pause(world)
    assert world.results()[0] == (
        '[pruned: read {"tokens": 3000, "path": "f0.py"}; the text is in /outputs/12000.pruned]'
    )
    assert 11_800 < world.session.state().cache.last.pruned_tokens < 12_000


async def test_a_warm_cache_is_pruned_in_rare_batches_that_lower_the_bill():
    world = world_with(*reads(70), says())
    await world.run()
    size = bill = unpruned_bill = batches = 0
    for number, request in enumerate(world.sent()):
        whole = [
            m for m in request.messages if m.role == "toolResult" and "abc" in m.content[0].text
        ]
        is_rewritten = len(whole) * 3000 < size
        batches, size = batches + is_rewritten, len(whole) * 3000
        bill += size * 3.75 if is_rewritten else size * 0.3
        unpruned_bill += number * 3000 * 0.3
    assert 2 <= batches <= 4
    assert bill < 0.7 * unpruned_bill


@pytest.mark.parametrize(
    "changes",
    [
        {"on": replace(PAID, prices=None)},
        {"on": replace(PAID, prices=Prices(Rates(0, 0, 0, 0, 0)))},
        {"on": replace(PAID, subscription=True)},
        {"compaction": CompactionSettings(prune=PruneSettings(to_save_money=False))},
        {"compaction": CompactionSettings(enabled=False)},
        {"compaction": CompactionSettings(prune=PruneSettings(keep_results=14))},
        {"compaction": CompactionSettings(prune=PruneSettings(clear_at_least=15_000))},
        {"compaction": CompactionSettings(prune_exclude=("read",))},
    ],
)
async def test_nothing_goes_where_it_saves_no_money_or_the_user_said_no(changes):
    assert await after_a_pause(day(reads(14), **changes)) == []


async def test_a_new_model_is_pruned_by_the_prices_of_its_sibling():
    new = replace(PAID, prices=None, sibling=Sibling("older", PAID.prices))
    assert await after_a_pause(day(reads(14), on=new)) == await after_a_pause(day(reads(14))) != []


async def test_nothing_goes_that_the_model_could_not_fetch_back(monkeypatch):
    assert await after_a_pause(day(reads(14, tool="bash")), tools=("bash",)) == []
    monkeypatch.setattr(FakeTools, "save_output", lambda *_: None)
    assert await after_a_pause(day(reads(14))) == []


async def test_instructions_and_skills_stay_also_when_they_were_read():
    paths = ["sub/AGENTS.md", "/any/SKILL.md", "/skills/pdf/forms.md", "/skills/lint.md", "a.md"]
    world = day(reads(15, paths=paths))
    places = ("/skills/pdf/SKILL.md", "/skills/lint.md")
    world.skills = lambda trusted: [Skill(place, "", place, "") for place in places]
    assert await after_a_pause(world) == [4]


@pytest.mark.parametrize(("read", "gone"), [(0, [0, 1, 2, 3]), (3000, [])])
async def test_a_cache_of_unknown_lifetime_is_cold_only_once_it_has_been_seen_to_expire(read, gone):
    first, _, *rest = reads(15)
    back = calls(("read", {"tokens": 3000}), usage=cached(read, 6000 - read))
    script = [says(usage=first["usage"]), back, *rest, says(usage=cached(45_000)), says()]
    world = world_with(*script, on=replace(PAID, prompt_cache=PromptCache()))
    await world.run()
    for _ in range(2):
        await world.clock.advance(1200)
        await world.session.prompt(Prompt("back"))
    assert notes(world) == gone


@pytest.mark.parametrize(("path", "kept"), [("other.py", 10), ("/outputs/1.pruned", 12)])
async def test_a_model_that_keeps_fetching_back_is_left_more(path, kept):
    again = reads(5, 3100, paths=[path] * 5)
    world = world_with(*reads(14), says(usage=cached(42_000)), *again, says(), says())
    await after_a_pause_twice(world)
    assert len(world.results()) - len(notes(world)) == kept


async def after_a_pause_twice(world):
    await after_a_pause(world)
    await world.clock.advance(900)
    await world.session.prompt(Prompt("back again"))
