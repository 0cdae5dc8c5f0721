"""What a session sends, when less will do: folded output, and limits below the window."""

from dataclasses import replace

import pytest

from ama.domain.conversation.compaction import room_tokens
from ama.domain.settings import CompactionSettings
from ama.domain.usage import Prices
from tests.support.agent import MAIN, RATES, World, calls, says


def tiered(size, factor=2, **more):
    prices = Prices(RATES, ((size, replace(RATES, input=RATES.input * factor)),))
    return replace(MAIN, context_window=1_000_000, prices=prices, **more)


@pytest.mark.parametrize(
    ("model", "most", "room"),
    [
        (tiered(272_000), None, 272_000 - 16_384),
        (tiered(272_000, factor=1.2), None, 1_000_000 - 16_384),
        (tiered(32_000), None, 1_000_000 - 16_384),
        (tiered(272_000, subscription=True), None, 1_000_000 - 16_384),
        (tiered(272_000), 500_000, 500_000),
        (MAIN, 500_000, 200_000 - 16_384),
        (replace(MAIN, context_window=None), 50_000, 50_000),
    ],
    ids=["doubling", "mild", "too early", "plan", "chosen", "past the window", "unknown window"],
)
def test_the_room_ends_before_the_rate_doubles_or_where_the_user_says(model, most, room):
    assert room_tokens(model, CompactionSettings(max_context_tokens=most)) == room


async def test_no_request_passes_the_chosen_size():
    steps = [calls(("bash", {"tokens": 5000, "n": n})) for n in range(30)]
    world = World(*steps, says(), compaction=CompactionSettings(max_context_tokens=60_000))
    await world.run()
    assert 30_000 < max(request.prompt_tokens for request in world.sent()) <= 60_000


async def test_a_command_s_repeats_are_folded_but_not_a_file_s():
    text = "the same line\n" * 100 + "end"
    world = World(calls(("bash", {"says": text}), ("read", {"says": text})), says())
    await world.run()
    folded = "the same line\n[The line above occurs 100 times in a row.]\nend"
    assert world.results() == [folded, text]


async def test_a_long_read_reaches_the_model_whole():
    world = World(calls(("read", {"tokens": 25_000})), says())
    await world.run()
    assert world.results() == ["abc " * 25_000]
