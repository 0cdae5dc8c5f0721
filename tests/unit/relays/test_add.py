import pytest

from ama.adapters.catalog.rows import facts_from
from ama.adapters.config.splice import JsonEdit
from ama.application.relays.add_provider import Server
from ama.application.relays.extend_provider import AddOptions
from ama.domain.errors import AmaError, ModelError, UsageError
from ama.domain.models.failure import CallFailed
from ama.domain.models.keys import StoredKey
from ama.domain.relays.channels import base_url_of
from ama.domain.relays.discovery import ServedModel
from ama.domain.relays.probing import ProbeLimits
from tests.support.catalog import CHAT, MESSAGES, RESPONSES
from tests.support.relays import User, World

URL, OTHER = "https://hub.example/v1", "https://other.example/v1"
CHEAP, DEAR = "kimi-k2.5", "claude-sonnet-5-5"


def hinted(model_id, *apis):
    return ServedModel(model_id, frozenset(apis))


async def add(world, url=URL, user=None, options=None, name="hub", **server):
    user = user or User()
    work = world.wiring().setup.add_provider()(
        Server(name, url, **server), options or AddOptions(), user
    )
    await world.finish(work)
    return user


def mounts(world):
    return {model["id"]: model.get("channels") for model in world.row()["models"]}


@pytest.mark.parametrize(
    "tail", ["", "/", "/chat/completions", "/chat/completions/", "/messages", "/models", " \n"]
)
def test_a_pasted_address_loses_its_endpoint(tail):
    assert base_url_of(URL + tail) == URL


@pytest.mark.parametrize("method", ["generateContent", "streamGenerateContent"])
def test_a_pasted_gemini_address_loses_its_model(method):
    assert base_url_of(f"{URL}beta/models/gemini-3:{method}") == f"{URL}beta"


async def test_no_probe_is_spent_on_a_model_that_would_not_be_saved():
    world = World("a", ServedModel("mute", calls_tools=False))
    with pytest.raises(UsageError, match="--include-no-tools"):
        await add(world, options=AddOptions(ProbeLimits(only=("mute",))))
    assert world.gateway.sent == []


async def test_a_named_channel_that_needs_no_version_can_be_added_again():
    world, channels = World("a"), ["c=chat@https://hub.example"]
    for _ in range(2):
        await add(world, None, channels=channels)
    assert world.row()["channels"] == {"c": {"api": CHAT, "baseUrl": "https://hub.example"}}


@pytest.mark.parametrize(
    "pasted",
    ["https://me:sk-9@h.example", "https://h.example?key=sk-9", "sk-9", "ftp://h", "http://h:x"],
)
def test_an_unusable_address_is_refused_without_repeating_a_key(pasted):
    with pytest.raises(UsageError) as refusal:
        base_url_of(pasted)
    assert "sk-9" not in refusal.value.message


def test_an_address_without_a_scheme_gets_the_one_to_use():
    with pytest.raises(UsageError, match=URL):
        base_url_of("hub.example/v1")


async def test_hints_mount_models_and_unused_channels_are_pruned():
    world = World(hinted("a", MESSAGES), hinted("b", MESSAGES, RESPONSES), hinted("image"))
    user = await add(world)
    assert mounts(world) == {"a": ["messages"], "b": ["responses", "messages"]}
    assert world.row()["channels"] == {
        "responses": {"api": RESPONSES, "baseUrl": URL},
        "messages": {"api": MESSAGES, "baseUrl": "https://hub.example"},
    }
    assert (world.row()["defaultChannel"], user.statuses["image"]) == ("responses", "no channel")


async def test_prefer_orders_the_channels():
    world = World("plain", hinted("both", CHAT, MESSAGES))
    await add(world, options=AddOptions(prefer=["messages"]))
    assert mounts(world) == {"plain": ["messages"], "both": ["messages", "chat"]}
    assert world.row()["defaultChannel"] == "messages"


async def test_a_model_without_hints_takes_the_first_named_channel():
    world = World("plain")
    await add(world, None, channels=[f"m={MESSAGES}@{OTHER}", f"c={CHAT}@{URL}"])
    assert (mounts(world), world.listed[0][0]) == ({"plain": ["m"]}, URL)


async def test_repeated_ids_pool_their_hints_and_untypable_ones_are_left_out():
    odd = 'org/模型 "x"@chat'
    world = World(hinted("a", CHAT), hinted("a", MESSAGES), odd, "", "x\x1b[2J", " b", "c" * 999)
    user = await add(world)
    assert mounts(world) == {"a": ["chat", "messages"], odd: ["chat"]}
    assert (user.report.listing.repeats, len(user.report.listing.unusable)) == (1, 4)
    assert world.wiring().models.resolve_model()(f"hub/{odd}").id == odd


@pytest.mark.parametrize("included", [False, True])
async def test_models_without_tools_are_added_only_on_request(included):
    world = World("a", ServedModel("mute", calls_tools=False))
    await add(world, options=AddOptions(include_no_tools=included))
    assert ("mute" in mounts(world)) is included


async def test_the_servers_facts_are_kept_only_for_unknown_models():
    facts = {"contextWindow": 8192, "cost": {"input": 1, "output": 2}}
    world = World(
        ServedModel(DEAR, facts=facts_from(facts)), ServedModel("house", facts=facts_from(facts))
    )
    await add(world)
    assert world.row()["models"] == [
        {"id": DEAR, "channels": ["chat"]},
        {"id": "house", "channels": ["chat"], **facts, "maxTokens": 4096},
    ]


async def test_the_default_model_is_the_cheapest_that_passed():
    listed, probed = World(DEAR, CHEAP), World(DEAR, CHEAP)
    await add(listed)
    await add(probed, options=AddOptions(ProbeLimits(only=(DEAR,))))
    assert listed.editor.read()["defaultModel"] == f"hub/{CHEAP}"
    assert probed.editor.read()["defaultModel"] == f"hub/{DEAR}"


async def test_what_another_process_saved_meanwhile_survives():
    world = World("a")
    theirs = [
        JsonEdit("set", ("defaultModel",), "x/y"),
        JsonEdit("set", ("providers", "x"), {"baseUrl": OTHER}),
    ]
    await add(world, user=User(meanwhile=lambda: world.editor.update(lambda _: theirs)))
    config = world.editor.read()
    assert (config["defaultModel"], list(config["providers"])) == ("x/y", ["x", "hub"])


async def test_a_namesake_saved_meanwhile_never_gets_this_key():
    world = World("a")
    row = {"channels": {"messages": {"api": MESSAGES, "baseUrl": OTHER}}}
    theirs = [JsonEdit("set", ("providers", "hub"), row)]
    with pytest.raises(AmaError, match="conflict"):
        await add(world, user=User(meanwhile=lambda: world.editor.update(lambda _: theirs)))
    assert (world.row(), world.store.writes) == (row, 0)


async def test_a_config_that_cannot_be_written_takes_the_key_back():
    world = World("a")

    def full_disk(plan):
        plan({})
        raise OSError("No space left")

    world.editor.update = full_disk
    with pytest.raises(OSError, match="No space"):
        await add(world)
    assert world.store.written() == {}


@pytest.mark.parametrize(("served", "refuses"), [((), ()), (("a",), ("saving",))])
async def test_an_empty_list_or_a_no_saves_nothing(served, refuses):
    world = World(*served)
    with pytest.raises(AmaError):
        await add(world, user=User(refuses=refuses))
    assert world.editor.writes == world.store.writes == 0


async def test_a_second_add_asks_for_no_key_and_only_appends():
    world = World(hinted("a", CHAT))
    await add(world)
    world.served = [hinted("a", RESPONSES), hinted("b", MESSAGES)]
    user = await add(world)
    assert list(user.asked) == ["saving"]
    assert mounts(world) == {"a": ["chat"], "b": ["messages"]}


async def test_a_key_goes_to_a_new_host_only_with_consent():
    world = World("a")
    await add(world)
    world.served, user = ["b"], User(refuses=["reuse"])
    with pytest.raises(AmaError, match="declined"):
        await add(world, OTHER, user)
    assert (user.asked["reuse"], len(world.listed)) == (["https://other.example"], 1)
    await add(world, OTHER)
    assert mounts(world) == {"a": ["chat"], "b": ["chat-2"]}


async def test_a_new_host_may_have_a_key_of_its_own():
    world = World("a", env={"ONE": "key-one", "TWO": "key-two"})
    await add(world, key_env="ONE")
    world.served = ["b"]
    user = await add(world, OTHER, key_env="TWO")
    assert world.listed == [(URL, "key-one"), (OTHER, "key-two")]
    assert (world.row()["apiKey"], world.row()["channels"]["chat-2"]["apiKey"]) == ("$ONE", "$TWO")
    assert list(user.asked) == ["saving"]


async def test_an_unset_variable_is_named_unless_it_looks_like_a_key():
    with pytest.raises(ModelError, match="HUB_KEY is not set"):
        await add(World("a"), key_env="HUB_KEY")
    with pytest.raises(ModelError) as refusal:
        await add(World("a"), key_env="sk_live_123")
    assert "sk_live" not in refusal.value.message


async def test_a_provider_without_channels_keeps_its_models_where_they_were():
    row = {"baseUrl": URL, "apiKey": "k", "models": [{"id": "old"}]}
    world = World("old", hinted("new", RESPONSES), config={"providers": {"hub": row}})
    await add(world)
    resolve = world.wiring().models.resolve_model()
    assert [(m.api, m.base_url) for m in map(resolve, ("hub/old", "hub/new"))] == [
        (CHAT, URL),
        (RESPONSES, URL),
    ]


async def test_refresh_appends_and_only_reports_what_is_gone():
    row = {"baseUrl": URL, "apiKey": "k", "models": [{"id": "gone"}, {"id": "a", "maxTokens": 9}]}
    world = World("a", "b", config={"providers": {"hub": row}})
    result = await world.wiring().setup.refresh_provider()("hub", AddOptions(), User())
    assert result.unlisted == ["gone"]
    assert world.row() == row | {"models": [*row["models"], {"id": "b", "api": CHAT}]}
    assert "defaultModel" not in world.editor.read()


@pytest.mark.parametrize(
    "arguments",
    [
        {"name": "openai"},
        {"name": "a/b"},
        {"url": None},
        {"api": "soap"},
        {"channels": ["chat"]},
        {"channels": [f"c=chat@{URL}"] * 2},
        {"options": AddOptions(prefer=["typo"])},
    ],
)
async def test_a_slip_is_refused_before_the_key_is_asked_for(arguments):
    user = User()
    with pytest.raises(UsageError):
        await add(World("a"), user=user, **arguments)
    assert user.asked == {}


async def test_remove_takes_the_keys_and_the_default_model_along():
    config = {"defaultModel": "hub/a", "providers": {"hub": {}, "hub2": {"baseUrl": URL}}}
    stored = {name: {"apiKey": "k"} for name in ("hub", "hub@chat", "hub2")}
    world = World(config=config, stored=stored)
    await world.wiring().setup.remove_provider()("hub")
    assert world.editor.read() == {"providers": {"hub2": {"baseUrl": URL}}}
    assert list(world.store.written()) == ["hub2"]
    with pytest.raises(ModelError):
        await world.wiring().setup.remove_provider()("hub")


async def test_a_refused_listing_is_tried_once_more_with_a_renewed_credential():
    row = {"baseUrl": URL}
    world = World(config={"providers": {"hub": row}}, stored={"hub": {"apiKey": "stale"}})
    seen = []

    async def refuse(endpoint, credential):
        seen.append(credential.secret)
        world.store.save({"hub": StoredKey(f"fresh-{len(seen)}")})
        raise CallFailed("auth", "Expired.", status=401)

    wiring = world.wiring()
    wiring.setup.model_lists.override(refuse)
    with pytest.raises(CallFailed):
        await wiring.setup.discover_models()("hub", None, User(), write=False)
    assert seen == ["stale", "fresh-1"]


MAKERS = ["claude-sonnet-5-5", "gpt-6-sol", "qwen3.8-flash", "MiniMax-M2.7", "house-model"]


@pytest.mark.parametrize(
    ("prefer", "firsts"),
    [((), ["messages", "responses", "chat", "chat", "chat"]), (("chat",), ["chat"] * 5)],
)
async def test_a_models_own_protocol_comes_first_unless_another_is_preferred(prefer, firsts):
    world = World(*MAKERS)
    await add(world, options=AddOptions(ProbeLimits(), prefer))
    assert [mounts(world)[model_id][0] for model_id in MAKERS] == firsts


async def test_without_a_probe_only_the_servers_word_moves_a_model_off_chat():
    world = World(hinted(DEAR, CHAT, MESSAGES), "gpt-6-sol")
    await add(world)
    assert mounts(world) == {DEAR: ["messages", "chat"], "gpt-6-sol": ["chat"]}


async def test_a_model_that_the_server_runs_itself_takes_nothing_from_a_vendor():
    priced = facts_from({"cost": {"input": 1, "output": 2}})
    world = World(
        ServedModel("qwen3-32b", None, facts_from({"contextWindow": 16384}), self_hosted=True),
        ServedModel("glm-5", None, priced, self_hosted=True),
        "deepseek-v4-pro",
    )
    await add(world)
    resolve = world.wiring().models.resolve_model()
    qwen, glm, proxied = (resolve(f"hub/{model_id}") for model_id in mounts(world))

    assert (qwen.prices, qwen.context_window, qwen.reasoning) == (None, 16384, True)
    assert qwen.compat.thinking_format == "openai"
    assert (glm.prices.base.output, glm.context_window) == (2, None)
    assert proxied.prices.base.output > 0
