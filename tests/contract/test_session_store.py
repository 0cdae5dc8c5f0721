import pytest

from ama.adapters.sessions.store import FileSessionStore
from ama.domain.conversation.entries import TASK_MARK, Custom
from ama.domain.errors import SessionError
from ama.domain.secrets import Secrets
from ama.testing.sessions import InMemorySessionStore
from tests.support.sessions import NOON_MS, chain, header, one_of_everything, saved, user

SHOP = "/srv/shop"


@pytest.fixture(params=["files", "memory"])
def store(request, tmp_path):
    if request.param == "memory":
        return InMemorySessionStore()
    return FileSessionStore(tmp_path, Secrets(), print)


def test_every_kind_of_entry_comes_back_as_it_went_in(store):
    entries = one_of_everything()
    session = store.read(saved(store, entries, parent="/gone.jsonl"))
    assert session.header == header(parent="/gone.jsonl")
    assert list(session.entries) == entries
    assert session.leaf_id == entries[-1].id


def test_nothing_exists_until_it_is_saved(store):
    log = store.create(header())
    log.append(*chain(user("hi")))
    assert store.latest(SHOP) is store.header(log.path) is store.find("s1", SHOP) is None
    with pytest.raises(SessionError, match="session_not_found"):
        store.open(log.path)
    log.save()
    log.save()
    assert store.latest(SHOP) == log.path
    assert len(store.read(log.path).entries) == 1
    log.close()


def test_one_writer_at_a_time_and_any_number_of_readers(store):
    first, second = chain(user("a"), user("b"))
    path = saved(store, [first])
    log, _ = store.open(path)
    with pytest.raises(SessionError, match="session_locked"):
        store.open(path)
    log.append(second)
    assert list(store.read(path).entries) == [first, second]
    log.close()
    log.close()
    store.open(path)[0].close()
    with pytest.raises(SessionError, match="session_closed"):
        log.append(second)


def test_a_chosen_id_goes_to_only_one_new_session(store):
    first = store.create(header(), reserve_id=True)
    with pytest.raises(SessionError, match="session_locked"):
        store.create(header(), reserve_id=True)
    store.create(header(cwd="/srv-shop"), reserve_id=True).close()
    first.close()
    second = store.create(header(), reserve_id=True)
    second.save()
    second.close()
    with pytest.raises(SessionError, match="session_locked"):
        store.create(header(), reserve_id=True)


@pytest.mark.parametrize("target", ["00000000", None])
def test_a_moved_leaf_holds_until_the_next_entry(store, target):
    *start, last = chain(user("a"), user("b"), user("c"))
    log, _ = store.open(saved(store, start))
    log.move_leaf(target, NOON_MS)
    assert store.read(log.path).leaf_id == target
    assert list(store.read(log.path).entries) == start
    log.append(last)
    assert store.read(log.path).leaf_id == last.id
    log.close()


def test_the_latest_is_of_this_very_folder_and_no_sub_task(store):
    saved(store, session_id="old")
    fork = saved(store, chain(user("a")), session_id="fork", at_ms=NOON_MS + 1, parent="x")
    saved(store, chain(Custom(TASK_MARK)), session_id="task", at_ms=NOON_MS + 2, parent=fork)
    saved(store, session_id="twin", cwd="/srv-shop", at_ms=NOON_MS + 3)
    assert store.latest(SHOP) == fork
    assert store.latest("/elsewhere") is None


def test_a_session_is_found_by_id_path_or_a_start_that_fits_one(store):
    near = saved(store, session_id="abc_1")
    far = saved(store, session_id="abd", cwd="/far")
    shortest = saved(store, session_id="abc", cwd="/far")
    assert store.find("abc_1", SHOP) == store.find("ab", SHOP) == near
    assert store.find("abc", SHOP) == shortest
    assert store.find("abd", SHOP) == store.find(far, SHOP) == far
    assert store.find("zzz", SHOP) is store.find("", SHOP) is None
    with pytest.raises(SessionError, match="abc, abd"):
        store.find("ab", "/far")


def test_exact_takes_only_a_whole_id_of_this_folder(store):
    path = saved(store, session_id="nightly")
    assert store.find("nightly", SHOP, exact=True) == path
    assert store.find("night", SHOP, exact=True) is None
    assert store.find("nightly", "/srv-shop", exact=True) is None
