"""A model that is newer than ama's data, on a relay, from the first prompt on."""

from tests.support.live import Live, relay_config, work
from tests.support.relay import Call, Fault, Relay, Reply

NEW = "claude-opus-5-9"


def test_it_is_called_as_its_sibling_and_announced_once(ama):
    with Relay() as relay:
        ama.configure(**relay_config(relay, "claude-opus-5-6"))
        task = Call("task", {"description": "Look", "prompt": "Look around."})
        relay.script(Reply(calls=[task]), Reply("Nothing here."), Reply("Done."))
        flags = ("--model", f"relay/{NEW}", "--thinking", "max", "--tools", "task,read")
        result = ama.here("-p", "hi", "--no-stdin", *flags, "--permission-mode", "full-auto")

    assert (result.returncode, relay.rejections, len(relay.requests)) == (0, [], 3)
    body = relay.requests[0].body
    assert (body["model"], body["thinking"]["type"]) == (NEW, "adaptive")
    assert body["output_config"]["effort"] == "max"
    assert result.stderr.count("ama models refresh") == 1


def test_a_server_that_lacks_it_leads_to_the_nearest_names(ama):
    with Relay() as relay:
        ama.configure(**relay_config(relay, "claude-opus-5-6"))
        relay.script(Fault(404, message=f"model: {NEW}"))
        result = ama.here("-p", "hi", "--no-stdin", "--model", f"relay/{NEW}")

    assert result.returncode != 0
    assert "Did you mean relay/claude-opus-5-6?" in result.stderr


async def test_its_cache_is_kept_warm_by_its_siblings_prices_and_its_cost_stays_unknown(ama):
    async with Live(ama) as live:
        session = await live.open(config=relay_config(live.relay, NEW))
        live.relay.script(work(0), work(420), Reply("Done."))
        await live.prompt("abc " * 60_000)

        assert len(live.relay.requests) == 4
        assert live.relay.requests[-1].usage.cache_read > 50_000
        assert session.stats().cost is None
