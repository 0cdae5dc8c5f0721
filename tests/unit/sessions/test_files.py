import json
import os
import random
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from ama.adapters.sessions.archive import FileSessionArchive
from ama.adapters.sessions.store import FileSessionStore, UnsavedSessionStore
from ama.application.reports.spending import ReportCache
from ama.cli.views.session_cache import cache_lines
from ama.cli.views.stats import stats_lines
from ama.domain.errors import SessionError, UsageError
from ama.domain.report.transcript import markdown
from ama.domain.secrets import MASK, Secrets
from ama.domain.settings import CacheSettings
from tests.support.sessions import chain, header, one_of_everything, reply, saved, user

LONG = bool(os.environ.get("AMA_TEST_LONG"))
A, B, C = chain(user("a"), user("b 😀"), user("c"))


@pytest.fixture
def store(tmp_path, warnings):
    return FileSessionStore(tmp_path / "sessions", Secrets(), warnings.append)


def resume_and_add(store, path, entry):
    log, _ = store.open(str(path))
    log.append(entry)
    log.close()
    return list(store.read(str(path)).entries)


def test_a_session_is_one_private_file_named_by_time_and_id(store, tmp_path):
    path = Path(saved(store, [A]))
    assert path == tmp_path / "sessions/srv-shop/2026-10-05T12-00-00-000Z_s1.jsonl"
    assert list(path.parent.iterdir()) == [path]
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o600, 0o700]


@pytest.mark.parametrize("session_id", ["", "..", "../x", "a/b", "a\\b", "a:b", "x.", "x" * 129])
def test_an_id_that_cannot_name_a_file_is_refused(store, session_id):
    with pytest.raises(UsageError, match="cannot be a session id"):
        store.create(header(session_id))


@pytest.mark.parametrize("cwd", ["/", "/outputs", "/.trash", "/深" * 300, "C:\\a", "/caf\udce9"])
def test_any_folder_can_have_sessions(store, cwd):
    path = saved(store, cwd=cwd, session_id="x" * 128)
    assert store.latest(cwd) == store.find("x", "/elsewhere") == path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["", "\r\n", '\r\n{"type":"mess'])
def test_a_file_saved_by_an_editor_or_cut_by_a_crash_goes_on(store, warnings, encoding, ending):
    path = Path(saved(store, [A, B]))
    path.write_bytes(("\r\n\r\n".join(path.read_text().splitlines()) + ending).encode(encoding))
    before = path.read_bytes()
    assert list(store.read(str(path)).entries) == [A, B]
    assert path.read_bytes() == before
    assert resume_and_add(store, path, C) == [A, B, C]
    assert len(warnings) == ("mess" in ending)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"version":1', '"version":2', "line 1: version"),
        ('"type":"session"', '"type":"label"', "line 1: it is no session header"),
        ('"text":"a"', '"text":7', r"line 2: message.*content\.0.*string"),
        ('"text":"a"', '"text":', "line 2: it is not JSON"),
        ('"id":"00000001",', "", "line 3: id"),
        ('"id":"00000001"', '"id":"00000000"', "line 3: id was used"),
        ('"parentId":"00000000"', '"parentId":"00000001"', "line 3: parentId"),
        ('"message","id":"00000001"', '"session","id":"x"', "line 3: it is a second header"),
    ],
)
def test_damage_is_named_by_line_and_left_untouched(store, old, new, complaint):
    path = Path(saved(store, [A, B]))
    damaged = path.read_text().replace(old, new) + '{"torn'
    path.write_text(damaged)
    with pytest.raises(SessionError, match=f"session_corrupt: .*{complaint}"):
        store.open(str(path))
    assert path.read_text() == damaged
    assert list(path.parent.iterdir()) == [path]


def test_a_leaf_line_that_names_no_entry_is_ignored(store):
    log, _ = store.open(saved(store, [A, B]))
    log.move_leaf(A.id, 0)
    log.move_leaf("nowhere", 0)
    log.close()
    assert store.read(log.path).leaf_id == A.id


def test_a_secret_is_masked_even_if_it_became_known_after_the_entry(tmp_path):
    secrets, key = Secrets(), 'sk-"quoted"-0123456789'
    store = FileSessionStore(tmp_path, secrets, print)
    first, second = chain(user(f"use {key}"), user(key))
    log = store.create(header())
    log.append(first)
    secrets.add(key)
    log.save()
    log.append(second)
    log.close()
    assert [e.item for e in store.read(log.path).entries] == [user(f"use {MASK}"), user(MASK)]


def test_a_fork_keeps_fields_that_this_version_does_not_know(store):
    parent = Path(saved(store, [A, B]))
    parent.write_text(parent.read_text().replace('"role"', '"mood":"calm","role"'))
    fork = saved(store, store.read(str(parent)).entries[:1], session_id="f", parent=str(parent))
    assert Path(fork).read_text().splitlines()[1:] == parent.read_text().splitlines()[1:2]


def test_a_lack_of_file_descriptors_is_not_blamed_on_the_disk(store):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        with pytest.raises(SessionError) as raised:
            saved(store, [A])
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert raised.value.code == "session_write_failed"
    assert raised.value.message.endswith("raise the limit with `ulimit -n`.")


def test_a_full_disk_leaves_the_file_whole_and_loses_no_entry(store):
    resource = pytest.importorskip("resource")
    path = Path(saved(store, [A]))
    log, _ = store.open(str(path))
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20, limits[1]))
    try:
        with pytest.raises(SessionError, match="session_write_failed"):
            log.append(B)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before
    log.append(C)
    log.close()
    assert list(store.read(str(path)).entries) == [A, B, C]


def test_an_unsaved_session_leaves_no_trace():
    store = UnsavedSessionStore()
    assert saved(store, [A]) is store.latest("/srv/shop") is None


WRITER = """
import itertools, os, pathlib, sys
from ama.adapters.sessions.store import *
from ama.domain.conversation.entries import Custom, Entry
log, stored = FileSessionStore(pathlib.Path(), Secrets(), len).open(sys.argv[1])
leaf = stored.leaf_id
for number in itertools.count(len(stored.entries)):
    log.append(Entry(str(number), leaf, 0, Custom("x", "x" * 100_000)))
    leaf = str(number)
    print(number, flush=True)
"""


@pytest.mark.parametrize("seed", range(200 if LONG else 4))
def test_every_finished_entry_survives_a_kill_and_the_lock_does_not(store, seed):
    path = saved(store)
    with subprocess.Popen([sys.executable, "-c", WRITER, path], stdout=subprocess.PIPE) as writer:
        finished = [writer.stdout.readline() for _ in range(random.Random(seed).randint(1, 30))]
        writer.kill()
        finished += writer.stdout.readlines()
    entries = resume_and_add(store, path, A)
    assert [entry.id for entry in entries[: len(finished)]] == [str(int(n)) for n in finished]
    assert entries[-1] == A


ODD = [
    None,
    True,
    0,
    -1,
    1.5,
    1e-9,
    1e308,
    10**400,
    2**53,
    float("nan"),
    "",
    "x",
    "\ud800",
    [],
    [{}],
    {},
]


def mutated(whole, chance):
    if chance.random() < 0.25:
        at = chance.randrange(len(whole))
        return (
            whole[:at]
            + chance.randbytes(chance.randrange(3))
            + whole[at + chance.choice([1, 9999]) :]
        )
    lines = [json.loads(line) for line in whole.splitlines()]
    node, key = lines, chance.choice([chance.randrange(len(lines)), -1, -2])
    while isinstance(node[key], dict | list) and node[key] and chance.random() < 0.9:
        node = node[key]
        key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
    node[key] = chance.choice(ODD)
    return "".join(f"{json.dumps(line)}\n" for line in lines).encode()


def test_any_file_gives_a_result_or_a_session_error(store, tmp_path):
    late = [reply(20, write=90_000), reply(2000, read=90_000), reply(2400, read=90_000)]
    path = Path(saved(store, one_of_everything() + chain(*late, first=99)))
    archive, whole, opened = FileSessionArchive(tmp_path), path.read_bytes(), 0
    rounds = 50_000 if LONG else 600
    for seed in range(rounds):
        path.write_bytes(mutated(whole, random.Random(seed)))
        with suppress(SessionError):
            archive.summary(str(path))
        with suppress(SessionError):
            report = ReportCache(archive, CacheSettings())(str(path))
            assert [*cache_lines(report), *stats_lines(report.stats)]
        with suppress(SessionError):
            log, session = store.open(str(path))
            log.close()
            assert markdown(session.header, session.entries)
            opened += 1
    assert 0 < opened < rounds
