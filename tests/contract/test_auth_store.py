import asyncio

import pytest

from ama.adapters.auth.store import FileAuthStore
from ama.domain.errors import ConfigError
from ama.domain.models.keys import StoredKey
from ama.domain.secrets import MASK, Secrets
from ama.testing.config import InMemoryAuthStore

KEY = "sk-0123456789abcdef"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "auth.json"


@pytest.fixture
def file_store(path):
    return FileAuthStore(path, Secrets(), lambda _: None)


@pytest.fixture(params=["file", "memory"])
def store(request, file_store):
    return file_store if request.param == "file" else InMemoryAuthStore()


async def test_entries_are_replaced_and_removed_in_place(store):
    assert store.entries() == {}
    async with store.locked():
        store.save({name: StoredKey(name, {"OLD": "1"}) for name in "abc"})
        store.save({"a": StoredKey("new"), "b": None, "absent": None})
    assert list(store.entries()) == ["a", "c"]
    assert store.entries()["a"] == StoredKey("new")


async def test_the_lock_keeps_writers_apart(store):
    async def count():
        async with store.locked():
            seen = store.entries().get("n", StoredKey("")).key
            await asyncio.sleep(0)
            store.save({"n": StoredKey(seen + "x")})

    await asyncio.gather(*(count() for _ in range(4)))
    assert store.entries()["n"].key == "xxxx"


async def test_an_invalid_entry_is_not_saved(store):
    async with store.locked():
        with pytest.raises(ConfigError, match="baseUrl"):
            store.save({"r": StoredKey(KEY, base_url="r.example")})
    assert store.entries() == {}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"apiKey": KEY, "baseURL": "https://r.example"}, "write 'baseUrl'"),
        ({"type": "oauth", "flavor": "siwc"}, "providers.r.accessToken is missing"),
    ],
)
def test_an_invalid_entry_is_named(entry, message):
    with pytest.raises(ConfigError, match=message):
        InMemoryAuthStore({"r": entry}).entries()


def test_a_replaced_entry_keeps_its_unknown_keys_in_order():
    store = InMemoryAuthStore({"a": {"note": 1, "apiKey": "old", "env": {"A": "1"}}})
    store.save({"a": StoredKey("new")})
    assert list(store.written()["a"].items()) == [("note", 1), ("apiKey", "new")]


def test_a_save_keeps_unknown_keys_and_makes_the_file_private(file_store, path):
    path.write_text('{"mine": 1, /* note */ "providers": {"a": {"apiKey": "x"}}}')
    path.chmod(0o644)
    file_store.save({"a": StoredKey("y")})
    assert path.read_text() == '{"mine": 1, /* note */ "providers": {"a": {"apiKey": "y"}}}'
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("damaged", ["", '{"providers": {"a": {"apiKey": "x"', '{"providers": []}'])
def test_a_damaged_file_is_never_overwritten(file_store, path, damaged):
    path.write_text(damaged)
    with pytest.raises(ConfigError):
        file_store.save({"b": StoredKey(KEY)})
    assert path.read_text() == damaged


def test_an_open_file_is_used_with_one_warning_and_its_keys_are_masked(path):
    path.write_text(f'{{"providers": {{"a": {{"apiKey": "{KEY}\\n"}}}}}}', encoding="utf-16")
    path.chmod(0o644)
    warnings, secrets = [], Secrets()
    store = FileAuthStore(path, secrets, warnings.append)
    assert store.entries() == store.entries() == {"a": StoredKey(KEY)}
    assert warnings == [f"Other users can open your keys. Run: chmod 600 {path}"]
    assert secrets.mask(KEY) == MASK
