import pytest

from ama.application.keys import KeySummary, ListKeys, RemoveKey, StoreKey
from ama.domain.errors import ModelError, UsageError
from ama.testing.config import InMemoryAuthStore

TOKENS = {"accessToken": "a", "refreshToken": "r", "expiresAt": 1}
LOGIN = {"type": "oauth", "flavor": "codex", "planType": "plus", **TOKENS}


async def test_a_new_key_keeps_the_rest_of_its_entry():
    store = InMemoryAuthStore({"r@c": {"apiKey": "old", "baseUrl": "https://r.example"}})
    await StoreKey(store)("r@c", " new\r\n")
    assert store.written() == {"r@c": {"apiKey": "new", "baseUrl": "https://r.example"}}


@pytest.mark.parametrize(
    ("name", "key"),
    [
        *(("r", key) for key in ("\n", "!", "a\nb", "Bearer k", "k\u200b", "[ama:secret]")),
        *((name, "k") for name in ("", "r/model", "r@", "r@c@d")),
    ],
)
async def test_what_cannot_work_is_not_stored(name, key):
    store = InMemoryAuthStore()
    with pytest.raises(UsageError):
        await StoreKey(store)(name, key)
    assert store.writes == 0


async def test_a_login_is_never_replaced_or_dropped_as_if_it_were_a_key():
    store = InMemoryAuthStore({"chatgpt": LOGIN})
    for attempt in (StoreKey(store)("chatgpt", "k"), RemoveKey(store)("chatgpt")):
        with pytest.raises(UsageError, match="ama auth logout chatgpt"):
            await attempt
    assert store.written() == {"chatgpt": LOGIN}


async def test_removing_takes_one_entry_once():
    store = InMemoryAuthStore({"r": {"apiKey": "a"}, "r@c": {"apiKey": "b"}})
    await RemoveKey(store)("r")
    assert list(store.written()) == ["r@c"]
    with pytest.raises(ModelError, match="No key is stored for r"):
        await RemoveKey(store)("r")


def test_a_listing_gives_kinds_only():
    store = InMemoryAuthStore({"a": {"apiKey": "k"}, "b": {"apiKey": "!pass x"}, "c": LOGIN})
    assert ListKeys([store])() == [
        [
            KeySummary("a", "key"),
            KeySummary("b", "command"),
            KeySummary("c", "oauth", "codex", "plus"),
        ]
    ]
