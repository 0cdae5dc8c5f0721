import pytest

from ama.domain.models.facts import NO_FACTS
from ama.domain.models.model import Model, PromptCache
from ama.domain.notice import Notice
from ama.domain.relays.channel_checks import ITEMS, MAX_REQUESTS, Item, Measurement, recommended
from ama.domain.relays.probing import CacheTrial, prefix_tokens
from ama.domain.usage import Usage
from ama.testing.gateway import ScriptedGateway
from tests.support.catalog import CHAT, relay
from tests.support.relays import World

READ = {"steps": [{"toolCall": {"name": "read", "arguments": {"path": "b.txt"}}}]}
HIT = Usage(input=10, cache_read=990)


def a_model(**fields):
    return Model("hub", "a", CHAT, "https://hub.example/v1", **fields)


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (Usage(input=1000), Usage(input=500, cache_read=500), "reported"),
        (Usage(input=1000), Usage(input=501, cache_read=499), "inconclusive"),
        (Usage(cache_write=1000), Usage(cache_write=1000), "inconclusive"),
        (Usage(input=1000), Usage(input=1000), "silent"),
        (Usage(), Usage(), "silent"),
    ],
)
def test_half_the_prefix_must_be_read(first, second, verdict):
    assert CacheTrial(a_model(), first, second).verdict == verdict


def test_the_prefix_exceeds_the_minimum_and_fits_the_window():
    assert prefix_tokens(a_model(), 2048) > 4096
    assert prefix_tokens(a_model(prompt_cache=PromptCache(min_tokens=1024)), 2048) == 2048
    assert prefix_tokens(a_model(prompt_cache=PromptCache(min_tokens=2048)), 2048) > 2048
    assert prefix_tokens(a_model(context_window=4096), 2048) < 4000


async def test_the_same_request_goes_out_twice_a_gap_apart():
    world = World(config={"providers": {"hub": relay("a", apiKey="k")}})
    wiring = world.wiring()
    await world.finish(wiring.setup.probe_cache()(wiring.models.resolve_model()("hub/a"), 100, 8))
    assert [at for at, _ in world.gateway.sent] == [0, 8]


def test_a_verdict_joins_the_models_own_entry_and_an_unclear_one_is_not_saved():
    entry = {"id": "a", "compat": {"supportsStore": True}}
    world = World(config={"providers": {"hub": relay("z", entry)}})
    save = world.wiring().setup.save_cache_facts()
    assert save(CacheTrial(a_model(), Usage(cache_write=9), Usage(input=9)), None) == NO_FACTS
    save(CacheTrial(a_model(), Usage(), HIT), 300.0)
    assert world.row()["models"][1] == {
        "id": "a",
        "compat": {"supportsStore": True, "cacheReporting": "reported"},
        "promptCache": {"short": 300},
    }


def test_a_built_in_model_gets_an_override_and_keeps_its_catalog_facts():
    world, reference = World(), "anthropic/claude-sonnet-5-5"
    before = world.wiring().models.resolve_model()(reference)
    for ttl_s in (100, 12.5):
        world.wiring().setup.save_cache_facts()(CacheTrial(before, Usage(), HIT), ttl_s)
    after = world.wiring().models.resolve_model()(reference)
    assert [len(entries) for entries in world.row("anthropic").values()] == [1]
    assert (after.prompt_cache.short, after.compat.cache_reporting) == (12.5, "reported")
    assert (after.prompt_cache.long, after.prices) == (before.prompt_cache.long, before.prices)


def test_a_verdict_is_saved_only_for_the_channel_that_was_probed():
    channels = {name: {"api": CHAT, "baseUrl": f"https://hub.example/{name}"} for name in "xyz"}
    row = {"channels": channels, "models": [{"id": "a", "channels": list(channels)}]}
    world = World(config={"providers": {"hub": row}})

    def on(channel):
        return world.wiring().models.resolve_model()(f"hub/a@{channel}")

    world.wiring().setup.save_cache_facts()(CacheTrial(on("x"), Usage(), Usage()), None)
    world.wiring().setup.save_cache_facts()(CacheTrial(on("y"), Usage(), HIT), 120)
    known = [(on(name).compat.cache_reporting, on(name).prompt_cache.short) for name in channels]
    assert known == [("silent", None), ("reported", 120), ("auto", None)]


async def measured(script, **row):
    world = World(config={"providers": {"hub": relay("a", **row)}})
    world.gateway = ScriptedGateway(script, world.clock)
    wiring = world.wiring()
    result = await world.finish(
        wiring.setup.measure_channel()(wiring.models.resolve_model()("hub/a"), 3)
    )
    assert result.requests == len(world.gateway.requests)
    return result


async def test_a_model_that_never_stops_calling_tools_gets_eight_requests():
    result = await measured([{"text": "ok"}, *[READ] * 20], apiKey="k")
    assert result.requests == MAX_REQUESTS
    assert result.items["tools"] == Item("fail", Notice("no_passphrase"))


async def test_a_failed_check_ends_the_measuring():
    result = await measured([READ], apiKey="k")
    assert (result.requests, result.verdict, result.items["cache"].mark) == (1, "fail", "skipped")


async def test_without_a_key_nothing_is_sent():
    result = await measured([])
    assert (result.requests, result.verdict) == (0, "no key")


def test_each_model_gets_the_channel_with_the_lightest_faults():
    def result(model, channel, **marks):
        items = {name: Item(marks.get(name, "pass")) for name in ITEMS}
        return Measurement(model, channel, CHAT, "hub.example", 7, items)

    results = [
        result("hub/a", "messages", thinking="warn"),
        result("hub/a", "chat"),
        result("hub/a", "responses"),
        result("hub/b", "chat", tools="fail"),
        result("hub/b", "messages", thinking="warn", cache="fail"),
        result("hub/c", "chat", check="fail"),
    ]
    assert [each.ref for each in recommended(results)] == ["hub/a@chat", "hub/b@messages"]
