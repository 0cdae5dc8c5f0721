import asyncio

import pytest

from ama.domain.errors import AmaError, ModelError
from ama.domain.models.keys import KeyLookup, StoredKey
from tests.support.catalog import CHAT, Models, relay

GEMINI = "google/gemini-2.5-pro"


async def test_each_source_outranks_the_next():
    given, stored, row = {"google": "flag"}, {"google": {"apiKey": "file"}}, {"apiKey": "config"}
    env = {"GEMINI_API_KEY": "first", "GOOGLE_API_KEY": "second", "AMA_API_KEY_GOOGLE": "third"}
    found = []
    for holder in (given, stored, row, env, env, env):
        models = Models({"google": row}, env=env, stored=stored, given=given)
        credential = await models.credentials.for_model(models.resolve(GEMINI))
        found.append(f"{credential.source}:{credential.secret}")
        del holder[next(iter(holder))]
    assert found == [
        *("cli:flag", "auth-file:file", "config:config", "env:first", "env:second", "env:third")
    ]


@pytest.mark.parametrize(
    ("written", "key"),
    [
        ("$A", "one"),
        ("${A}", "one"),
        ("sk-${A}-$B", "sk-one-two"),
        ("$$A", "$A"),
        ("a$$$A$", "a$one$"),
        ("plain\r\n", "plain"),
        ("sk-$UNSET", "fallback"),
    ],
)
async def test_a_key_in_the_config_is_expanded(written, key):
    env = {"A": "one\n", "B": "two", "AMA_API_KEY_MY_HUB": "fallback"}
    assert await Models({"my-hub": relay(apiKey=written)}, env=env).key("my-hub/m") == key


async def test_a_stored_key_keeps_its_dollars_and_brings_its_variables():
    assert await Models(stored={"google": {"apiKey": "ab$cd$$"}}).key(GEMINI) == "ab$cd$$"
    entry = {"apiKey": "$INNER", "env": {"INNER": "from-entry"}}
    assert await Models(stored={"google": entry}).key(GEMINI) == "from-entry"


async def test_a_command_runs_once_and_only_for_the_provider_in_use():
    rows = {"a": relay("m", "n", apiKey="!vault a"), "b": relay("m", apiKey="!vault b")}
    models = Models(rows, commands={"vault a": "a-long-enough-key\n"})
    await models.default()
    assert models.ran == []

    keys = await asyncio.gather(models.key("a/m"), models.key("a/n"))

    assert keys == ["a-long-enough-key"] * 2
    assert models.ran == ["vault a"]
    assert "long-enough" not in models.secrets.mask("a-long-enough-key")


@pytest.mark.parametrize("outcome", ["\n", AmaError("The key command exited with status 3.")])
async def test_a_failed_command_counts_as_no_key(outcome):
    setup = {"stored": {"google": {"apiKey": "!get"}}, "commands": {"get": outcome}}
    assert await Models(**setup, env={"GOOGLE_API_KEY": "next"}).key(GEMINI) == "next"
    with pytest.raises(ModelError, match=r"The key command .* Set GEMINI_API_KEY") as refusal:
        await Models(**setup).key(GEMINI)
    assert refusal.value.code == "key_missing"


async def test_a_channel_with_its_own_key_never_uses_the_providers():
    plan = {"api": CHAT, "baseUrl": "https://plan.example/v1", "apiKey": "$PLAN"}
    setup = {"rows": {"zhipu": {"channels": {"plan": plan}}}, "env": {"ZAI_API_KEY": "metered"}}
    with pytest.raises(ModelError, match="Set PLAN or run `ama auth set zhipu@plan`"):
        await Models(**setup).key("zhipu/glm-5.3@plan")
    stored = {"zhipu@plan": {"apiKey": "stored"}}
    assert await Models(**setup, stored=stored).key("zhipu/glm-5.3@plan") == "stored"


async def test_an_address_from_the_environment_gets_no_stored_key():
    setup = {"rows": {"openai": {"apiKey": "config"}}, "stored": {"openai": {"apiKey": "file"}}}
    env = {"OPENAI_BASE_URL": "https://relay.example/v1"}
    with pytest.raises(ModelError, match=r"never sent to the address in \$OPENAI_BASE_URL"):
        await Models(**setup, env=env).key("openai/m")
    assert await Models(**setup, env={**env, "OPENAI_API_KEY": "env"}).key("openai/m") == "env"
    assert await Models(**setup, env=env, given={"openai": "flag"}).key("openai/m") == "flag"


async def test_a_key_stays_with_its_host_and_its_provider():
    row = relay("near", {"id": "far", "baseUrl": "https://far.example/v1"})
    stored = {"hub": {"apiKey": "bound", "baseUrl": "https://relay.example/v1"}}
    models = Models({"hub": row}, stored=stored, given={"google": "flag"})
    assert await models.key("hub/near") == "bound"
    with pytest.raises(ModelError):
        await models.key("hub/far")


@pytest.mark.parametrize("key", ["sk-first\nsecond", "sk-\u200bpasted", "sk-ключ"])
async def test_a_key_that_cannot_be_a_header_is_refused_without_being_shown(key):
    with pytest.raises(ModelError, match=r"\$GEMINI_API_KEY") as refusal:
        await Models(env={"GEMINI_API_KEY": key}).key(GEMINI)
    assert refusal.value.code == "key_invalid"
    assert "sk-" not in refusal.value.message


async def test_a_local_server_needs_no_key_but_takes_one():
    assert await Models().key("ollama/m") is None
    assert await Models(env={"OLLAMA_API_KEY": "k"}).key("ollama/m") == "k"


async def test_a_refused_key_is_renewed_only_by_a_new_one():
    models = Models(stored={"google": {"apiKey": "old"}})
    model = models.resolve(GEMINI)
    refused = await models.credentials.for_model(model)
    assert await models.credentials.renew(model, refused) is None
    models.stored["google"] = StoredKey("new")
    assert (await models.credentials.renew(model, refused)).secret == "new"


async def test_a_command_runs_again_once_it_has_failed_or_its_key_is_refused():
    commands = {"token": AmaError("The vault is locked.")}
    models = Models(stored={"google": {"apiKey": "!token"}}, commands=commands)
    model = models.resolve(GEMINI)
    with pytest.raises(ModelError, match="locked"):
        await models.credentials.for_model(model)
    commands["token"] = "first"
    refused = await models.credentials.for_model(model)
    commands["token"] = "second"

    renewed = await asyncio.gather(*(models.credentials.renew(model, refused) for _ in range(2)))

    assert [each.secret for each in (refused, *renewed)] == ["first", "second", "second"]
    assert len(models.ran) == 3


def test_a_profile_can_hide_the_usual_variables_but_not_one_that_is_named():
    registry = Models({"xai": {"apiKey": "$XAI_API_KEY"}}).registry
    keys = KeyLookup({}, {"XAI_API_KEY": "k", "GROQ_API_KEY": "k"}, key_environ={})
    assert keys.source(registry.provider("xai")).description == "$XAI_API_KEY"
    assert keys.source(registry.provider("groq")).source == "none"
