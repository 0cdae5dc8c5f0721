"""What the vendors' own hosts offer to lower a bill, and what happens when they refuse it."""

import json
from itertools import pairwise

import pytest

import ama as sdk
from tests.support.catalog import Models
from tests.support.live import Live, relay_config, work
from tests.support.relay import Fault, Relay
from tests.support.relay.billing import Prices

CLAUDE, GPT, GEMINI_PRO = (
    "anthropic/claude-sonnet-5-5",
    "openai/gpt-6.1-sol",
    "google/gemini-2.5-pro",
)
COST = {"input": 2, "output": 10, "cacheRead": 0.1, "cacheWrite": 2.5}
OFFERS = (
    *("supports_mid_convo_effort", "supports_flex_tier", "flex_discounts_cache_reads"),
    *("supports_long_cache_retention", "supports_explicit_prompt_cache_mode"),
)
LONG_PROMPT = "word " * 20_000
FLEX = {"request": {"serviceTier": "flex"}}


def as_official(relay, reference, channel):
    """A config that calls the relay with the switches that the vendor's own host gets."""
    model = Models().resolve(f"{reference}@{channel}" if channel == "chat" else reference)
    compat = {name.title().replace("_", ""): getattr(model.compat, name) for name in OFFERS}
    compat = {name[0].lower() + name[1:]: setting for name, setting in compat.items()}
    row = {"id": model.id, "channels": [channel], "compat": compat, "cost": COST}
    return relay_config(relay, row)


def total_usd(live):
    return pytest.approx(live.relay.bill.total_usd)


def notices(live):
    return [event.code for event in live.of_type("notification")]


@pytest.mark.parametrize(("model", "channel"), [(CLAUDE, "messages"), (GPT, "responses")])
async def test_a_change_of_effort_keeps_the_cache_also_after_a_resume(ama, model, channel):
    async with Live(ama) as live:
        config = as_official(live.relay, model, channel)
        session = await live.open(config=config, thinking="medium")
        await live.prompt(LONG_PROMPT)
        for level in ("high", "low", "medium"):
            assert session.price_switch(thinking=level).cache == "kept"
            session.set_thinking(level)
            live.relay.script(work())
            await live.prompt()
            session = await live.open("resume", session.id, config=config)
        await live.prompt()
        sent = live.relay.requests
        assert [r.effort for r in sent] == ["medium", *["high"] * 2, *["low"] * 2, *["medium"] * 3]
        for earlier, later in pairwise(sent):
            assert later.usage.cache_read >= earlier.usage.prompt - 5
        assert (session.stats().cache.misses.count, live.relay.rejections) == (0, [])


@pytest.mark.parametrize(("model", "channel"), [(CLAUDE, "messages"), (GPT, "responses")])
async def test_a_refused_change_of_effort_is_made_the_old_way_and_the_miss_is_named(
    ama, model, channel
):
    async with Live(ama, changes_effort=False, bills_implicit_writes=True) as live:
        session = await live.open(config=as_official(live.relay, model, channel), thinking="medium")
        await live.prompt(LONG_PROMPT)
        session.set_thinking("high")
        await live.prompt()
        assert (live.relay.requests[-1].effort, len(live.relay.rejections)) == ("high", 1)
        assert session.stats().cache.misses.by_reason == {"prefix_changed": 1}
        assert session.price_switch(thinking="low").cache == "lost"


async def test_a_refused_beta_makes_a_switch_cost_what_it_did(ama):
    async with Live(ama) as live:
        beta = "mid-conversation-output-config-2026-07-01"
        live.relay.script(Fault(400, message=f"Unexpected value(s) `{beta}` for `anthropic-beta`"))
        session = await live.open(config=as_official(live.relay, CLAUDE, "messages"))
        await live.prompt(LONG_PROMPT)
        assert beta not in live.relay.requests[-1].headers.get("anthropic-beta", "")
        assert session.price_switch(thinking="low").cache == "lost"


async def test_switching_thinking_off_still_loses_the_cache(ama):
    async with Live(ama) as live:
        config = as_official(live.relay, "anthropic/claude-opus-5", "messages")
        session = await live.open(config=config)
        await live.prompt(LONG_PROMPT)
        assert session.price_switch(thinking="off").cache == "lost"


def test_a_relay_is_offered_none_of_it():
    row = {"api": "openai-responses", "baseUrl": "https://relay.test/v1"}
    compat = Models({"hub": row}).resolve("hub/gpt-6.1-sol").compat
    assert (compat.supports_mid_convo_effort, compat.supports_flex_tier) == (False, False)


def openai_relay(ama, **behaviour):
    prices = Prices(write_1h=5)
    lifetimes = {"ttl_s": 1800, "long_ttl_s": 43_200}
    return Live(ama, bills_implicit_writes=True, prices=prices, **lifetimes, **behaviour)


async def test_the_twelve_hour_cache_outlasts_a_night_and_is_priced_as_billed(ama):
    async with openai_relay(ama) as live:
        config = as_official(live.relay, GPT, "responses") | {"cache": {"retention": "long"}}
        session = await live.open(config=config)
        await live.prompt(LONG_PROMPT)
        await live.clock.advance(11 * 3600)
        assert session.state().cache.is_live
        await live.prompt()
        first, second = live.relay.requests
        assert second.usage.cache_read == first.usage.write_1h > 20_000
        assert session.stats().cost == total_usd(live)


async def test_a_refused_twelve_hours_falls_back_to_thirty_minutes(ama):
    async with openai_relay(ama) as live:
        live.relay.script(Fault(400, message="Invalid value: '12h'. Supported values are: '30m'."))
        config = as_official(live.relay, GPT, "responses") | {"cache": {"retention": "long"}}
        session = await live.open(config=config)
        await live.prompt(LONG_PROMPT)
        await live.clock.advance(3600)
        assert not session.state().cache.is_live
        assert session.stats().cost == total_usd(live)


def test_chat_has_no_twelve_hours():
    assert not Models().resolve(f"{GPT}@chat").compat.supports_long_cache_retention


@pytest.mark.parametrize(
    ("model", "channel"), [(GPT, "responses"), (GPT, "chat"), (GEMINI_PRO, "gemini")]
)
async def test_flex_is_priced_as_billed(ama, model, channel):
    async with Live(ama, flex_discounts_cache_reads=channel != "gemini") as live:
        session = await live.open(config=as_official(live.relay, model, channel) | FLEX)
        await live.prompt(LONG_PROMPT)
        await live.prompt()
        first, second = live.relay.requests
        assert first.bill.input_usd == pytest.approx(first.usage.prompt * 1e-6)
        assert second.usage.cache_read
        assert session.stats().cost == total_usd(live)


async def test_a_switch_of_model_on_flex_is_priced_at_flex(ama):
    async with Live(ama) as live:
        config = as_official(live.relay, GPT, "responses")
        models = config["providers"]["relay"]["models"]
        models.append(models[0] | {"id": "gpt-6-sol"})
        costs = []
        for tier in ({}, FLEX):
            session = await live.open(config=config | tier)
            await live.prompt(LONG_PROMPT)
            costs.append(session.price_switch("relay/gpt-6-sol").cost)
        assert costs[1] == pytest.approx(costs[0] / 2)


async def test_a_server_that_ignores_flex_is_priced_in_full(ama):
    async with Live(ama, serves_flex=False) as live:
        session = await live.open(config=as_official(live.relay, GPT, "responses") | FLEX)
        await live.prompt(LONG_PROMPT)
        assert session.stats().cost == total_usd(live)


@pytest.mark.parametrize(
    ("model", "channel", "refusal", "asks_again"),
    [
        (GPT, "responses", Fault(429, message="Resource unavailable. Try again later."), True),
        (GEMINI_PRO, "gemini", Fault(503, message="The model is overloaded."), True),
        (GPT, "chat", Fault(400, message="Invalid service_tier argument"), False),
        (GPT, "chat", Fault(400, message="Flex is not available for this model."), False),
    ],
)
async def test_a_refused_flex_request_goes_at_the_usual_price_and_says_so(
    ama, model, channel, refusal, asks_again
):
    async with Live(ama) as live:
        live.relay.script(refusal)
        session = await live.open(config=as_official(live.relay, model, channel) | FLEX)
        await live.prompt()
        await live.prompt()
        assert [request.is_flex for request in live.relay.requests] == [True, False, asks_again]
        assert notices(live) == ["flex_busy" if asks_again else "flex_not_offered"]
        assert session.stats().cost == total_usd(live)


async def test_a_model_without_flex_says_so_once(ama):
    async with Live(ama) as live:
        await live.open(config=as_official(live.relay, CLAUDE, "messages") | FLEX)
        await live.prompt()
        await live.prompt()
        assert notices(live) == ["flex_not_offered"]
        assert not any(request.is_flex for request in live.relay.requests)


def test_the_flag_asks_for_flex(ama):
    with Relay() as relay:
        ama.configure(**as_official(relay, GPT, "responses"))
        ran = ama.here(
            "-p", "--no-stdin", "hi", "--service-tier", "flex", "--output-format", "json"
        )
        assert relay.requests[0].is_flex
        assert json.loads(ran.stdout)["cost"] == pytest.approx(relay.bill.total_usd)


async def test_the_sdk_asks_for_flex_in_a_call_or_a_session(ama):
    with Relay() as relay:
        config = as_official(relay, GPT, "responses")
        async with sdk.Client(config=config, env=ama.launch().environ) as client:
            await client.complete("hi", service_tier="flex")
            await client.run("hi", service_tier="flex")
            await client.complete("hi")
            with pytest.raises(sdk.UsageError, match="standard, flex"):
                await client.complete("hi", service_tier="cheap")
        assert [request.is_flex for request in relay.requests] == [True, True, False]
