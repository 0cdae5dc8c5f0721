import pytest

from ama.application.relays.add_provider import Server
from ama.application.relays.extend_provider import AddOptions
from ama.domain.errors import AmaError, UsageError
from ama.domain.models.failure import CallFailed
from ama.domain.relays.probing import ProbeLimits
from tests.support.relays import User, World

BUSY = CallFailed("rate_limit", "Slow down.", status=429)
DOWN = CallFailed("server", "The upstream is down.", status=500)


def numbered(count):
    return World(*(f"m{number:02}" for number in range(count)))


async def probe(world, api="chat", user=None, **limits):
    user, server = user or User(), Server("hub", "https://hub.example/v1", api=api)
    await world.finish(
        world.wiring().setup.add_provider()(server, AddOptions(ProbeLimits(**limits)), user)
    )
    return user


@pytest.mark.parametrize(
    ("steps", "status", "hung_up_at_s"),
    [
        ([2, "start", 0.25, "text", 600], "passed", 2.25),
        ([2, "start", 600, "text"], "passed", 3),
        ([14.5, "start", 600], "passed", 15.5),
        (["start"], "passed", 0),
        (["start", 0.9, DOWN], "failed", 0.9),
        (["start", "open", 0.5, DOWN], "failed", 0.5),
        ([DOWN], "failed", 0),
        ([600], "failed", 15),
    ],
)
async def test_the_verdict_comes_at_first_content_or_after_the_grace(steps, status, hung_up_at_s):
    world = World("a", "b")
    world.gateway.steps = lambda model: steps if model.id == "b" else ["start", "text"]
    user = await probe(world)
    assert (user.statuses["b"], world.gateway.ended[-1]) == (status, hung_up_at_s)


async def test_probes_fill_their_slots_and_results_keep_the_lists_order():
    world = numbered(12)
    world.gateway.steps = lambda model: [3 if model.id == "m00" else 1, "start", "text"]
    user = await probe(world, concurrency=4)
    assert max(world.gateway.load) == 4
    assert user.report.probing_s == 4
    assert list(user.statuses) == world.served
    assert user.progress == [(done, 12) for done in range(13)]


@pytest.mark.parametrize(
    "refusal",
    [
        CallFailed("auth", "No.", status=401),
        CallFailed("auth", "No.", status=403),
        CallFailed("out_of_credit", "No.", status=429),
    ],
)
async def test_a_refusal_stops_probing_and_the_rest_are_not_probed(refusal):
    world = numbered(4)
    world.gateway.steps = lambda model: [1, refusal if model.id == "m01" else "start"]
    user = await probe(world, concurrency=1)
    assert list(user.statuses.values()) == ["passed", "failed", "not probed", "not probed"]
    assert len(world.gateway.sent) == 2
    assert [model["id"] for model in world.row()["models"]] == ["m00", "m02", "m03"]


async def test_a_stop_before_any_answer_saves_nothing():
    world = numbered(4)
    world.gateway.steps = lambda model: [CallFailed("auth", "Bad key.", status=401)]
    with pytest.raises(AmaError, match="Bad key"):
        await probe(world)
    assert world.editor.writes == world.store.writes == 0


async def test_a_rate_limit_halves_the_slots_and_is_retried_after_two_seconds():
    world, once = numbered(8), [[0.5, BUSY]]
    world.gateway.steps = lambda model: once.pop() if once else [1, "start", "text"]
    user = await probe(world, concurrency=4)
    assert set(user.statuses.values()) == {"passed"}
    assert max(world.gateway.load[4:]) == 2
    assert [at for at, model in world.gateway.sent if model.id == "m00"] == [0, 2.5]


async def test_a_server_that_limits_every_request_is_not_sent_the_whole_list():
    world = numbered(30)
    world.gateway.steps = lambda model: [0.1, BUSY]
    with pytest.raises(AmaError, match="Probing stopped"):
        await probe(world, concurrency=6)
    assert [at for at, _ in world.gateway.sent] == [0] * 6 + [2.1]


async def test_a_second_rate_limit_stops_without_blaming_the_model():
    world = numbered(2)
    world.gateway.steps = lambda model: [BUSY] if model.id == "m01" else ["start", "text"]
    user = await probe(world)
    assert [at for at, model in world.gateway.sent if model.id == "m01"] == [0, 2]
    assert (user.statuses["m01"], user.report.stopped_by) == ("not probed", "Slow down.")


async def test_the_cap_cuts_whole_models_in_alphabetical_order():
    world = World("c", "B", "a", "D")
    user = await probe(world, api="auto", models=3, requests=8)
    estimate = user.asked["probing"]
    assert (estimate.models, estimate.requests, estimate.cut_models) == (2, 6, 1)
    assert estimate.usd is None
    assert [model.id for _, model in world.gateway.sent] == [*"aaaBBB"]


async def test_nothing_is_billed_without_consent():
    world = numbered(2)
    with pytest.raises(AmaError, match="declined"):
        await probe(world, user=User(refuses=["probing"]))
    assert world.gateway.sent == []


@pytest.mark.parametrize("limits", [{"only": ("m00", "typo")}, {"requests": 2}])
async def test_impossible_limits_are_refused_before_any_probe(limits):
    world = numbered(2)
    with pytest.raises(UsageError):
        await probe(world, api="auto", **limits)
    assert world.gateway.sent == []


async def test_discover_tries_protocols_in_turn_and_writes_only_what_passed():
    serves = {"a": "openai-responses", "b": "anthropic-messages", "c": None}
    row = {"baseUrl": "https://hub.example/v1", "api": "openai-responses", "apiKey": "k"}
    world = World(*serves, "d", config={"providers": {"hub": row}})
    world.gateway.steps = lambda model: ["start" if serves[model.id] == model.api else DOWN]
    discover = world.wiring().setup.discover_models()
    await world.finish(discover("hub", ProbeLimits(models=3), User(), write=True))
    assert sorted(model.id for _, model in world.gateway.sent) == [*"abbbccc"]
    assert world.row() == row | {"models": [{"id": "a"}, {"id": "b", "api": serves["b"]}]}
