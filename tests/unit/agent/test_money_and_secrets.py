import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ama.application.session.inbox import Prompt
from ama.domain.conversation.stream import BlockEnd, Delta, masking
from ama.domain.secrets import Secrets
from ama.domain.settings import Limits
from tests.support.agent import World, cached, calls, model, says

KEY = "sk-sk-0123456789abcdef"
NO_COUNTS = {"input": 0, "output": 0}


async def test_a_subscription_counts_its_subtasks_and_summaries_and_no_dollars():
    task = calls(("task", {"description": "d", "prompt": "p"}))
    script = task, says("x" * 4000), says(), says("## Goal\nShip it.")
    world = World(*script, models=[model("plan", subscription=True, prices=None)])
    await world.run()
    await world.session.compact()
    stats = world.session.stats()
    assert (stats.subscription.requests, stats.cost) == (4, 0)


async def test_a_miss_on_a_subscription_leaves_the_rebilled_dollars_known():
    cold = says(usage=cached(write=50_000))
    world = World(cold, cold, models=[model("plan", subscription=True)])
    await world.run()
    await world.session.prompt(Prompt("on"))
    cache = world.session.stats().cache
    assert (cache.re_billed_tokens, cache.re_billed_usd) == (50_000, 0)


async def test_a_server_that_sends_no_usage_is_not_free_and_the_limit_holds():
    script = [calls(("read", {"tokens": 5000}), usage=NO_COUNTS)] * 30
    world = World(*script, limits=Limits(max_cost_usd=0.05))
    result = await world.run()
    assert (result.limit.kind, len(world.sent())) == ("cost", 4)
    assert world.session.stats().cost >= 0.05


@pytest.mark.parametrize("size", [1, 7, 100])
async def test_no_event_holds_a_secret_however_the_reply_is_cut(size):
    steps = [
        {"thinking": f"it is {KEY}", "chunkSize": size},
        {"text": f"{KEY} or sk-", "chunkSize": size},
        {"toolCall": {"name": "read", "arguments": {"keys": [KEY]}}, "chunkSize": size},
    ]
    world = World({"steps": steps}, says("."))
    world.secrets.add(KEY)
    await world.run()
    updates = [event.assistant_message_event for event in world.of_type("message_update")]
    streamed = "".join(getattr(update, "delta", "") for update in updates)
    assert streamed == 'it is [ama:secret][ama:secret] or sk-{"keys": ["[ama:secret]"]}.'
    assert KEY not in repr(world.events)


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.sampled_from([KEY, KEY[:3], KEY[:9], KEY[9:], KEY[3:], "s", " "])))
def test_a_masked_stream_adds_up_to_the_masked_text(pieces):
    secrets, events = Secrets(), []
    secrets.add(KEY)
    forward = masking(events.append, secrets)
    for piece in pieces:
        forward(Delta("text_delta", 0, piece))
    forward(BlockEnd("text_end", 0))
    assert "".join(event.delta for event in events[:-1]) == secrets.mask("".join(pieces))
