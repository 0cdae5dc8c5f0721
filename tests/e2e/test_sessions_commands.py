import json
import os
import time
from pathlib import Path

import pytest

from ama.container import Container
from ama.domain.cache.record import Miss
from ama.domain.conversation.entries import TASK_MARK, Compaction, Custom, ModelChange, SessionInfo
from tests.support.sessions import NOON_MS, chain, priced, reply, saved, user, warming

DAY_S = 86_400
MISS = Miss(32_000, "idle", 1_100_000, 0.1104, advice='cache.warming "auto" would have kept it.')
TASK = chain(
    user("Fix the\nfailing \x1b[31mtest"),
    reply(0, write=30_000),
    (270, warming(30_000)),
    reply(400, read=30_000, write=2000),
    reply(1500, write=33_000, after_pause=True, miss=MISS),
    Compaction("## Goal", "00000000", 33_000, priced(cache_read=33_000, output=500)),
    reply(1520, write=5000, reset=True),
)


@pytest.fixture
def store(ama):
    return Container(ama.launch()).agent.session_store()


def aged(path, days):
    os.utime(path, (time.time() - days * DAY_S,) * 2)
    return Path(path)


def test_list_shows_this_folders_conversations_last_used_first(ama, store):
    here = str(ama.cwd)
    first = saved(store, TASK, cwd=here, session_id="first")
    renamed = chain(SessionInfo("Old"), user("x" * 300_000), SessionInfo("Cart"))
    aged(saved(store, renamed, cwd=here, session_id="named", at_ms=NOON_MS + 1), 1)
    saved(store, chain(Custom(TASK_MARK)), cwd=here, session_id="task", parent=first)
    saved(store, session_id="far")
    Path(saved(store, cwd=here, session_id="broken")).write_text("{\n")

    listed = ama("sessions", "list")
    rows = [line.split(maxsplit=3) for line in listed.stdout.splitlines()[1:]]
    assert [(row[0], row[3]) for row in rows] == [
        ("first", "Fix the failing test"),
        ("named", "Cart"),
    ]
    assert "broken.jsonl, line 1" in listed.stderr
    everything = json.loads(ama("sessions", "list", "--all", "--json").stdout)
    assert {session["id"] for session in everything} == {"first", "named", "task", "far"}


def test_show_prints_markdown_or_the_files_own_json(ama, store):
    path = saved(store, TASK, cwd=str(ama.cwd))
    assert "## User\n\nFix the\nfailing test\n" in ama("sessions", "show").stdout
    shown = json.loads(ama("sessions", "show", "s1", "--json").stdout)
    lines = [json.loads(line) for line in Path(path).read_text().splitlines()]
    assert [shown["header"], *shown["entries"]] == lines
    missing = ama("sessions", "show", "nope")
    assert (missing.returncode, "session_not_found" in missing.stderr) == (5, True)


def test_the_cache_view_draws_each_request_and_explains_the_miss(ama, store):
    saved(store, TASK)
    lines = ama("sessions", "show", "s1", "--cache").stdout.splitlines()
    words = " ".join(" ".join(lines).split())
    assert max(map(len, lines)) == 80
    assert f"2 6m 40s {'░' * 30}▓▓ 30k 2k · $0.0180" in words
    assert "↻ kept warm by 1 request 30k" in words
    assert "Miss: 32k tokens re-billed ($0.11): the cache expired in a gap of 18m 20s." in words
    assert "└ A summary request." in words
    assert "Warming saved $0.0945, counting 1 request for $0.0090" in words


@pytest.mark.parametrize(("tokens", "advised"), [(30_000, False), (300_000, True)])
def test_a_change_of_settings_is_not_advised_for_a_few_cents(ama, store, tokens, advised):
    saved(store, chain(user("Hi."), reply(write=tokens)))
    assert ('"retention": "none"' in ama.here("stats").stdout) == advised


def test_stats_sums_every_kind_of_request_once_and_names_a_damaged_file(ama, store):
    parent = saved(store, TASK)
    saved(store, TASK, session_id="fork", at_ms=NOON_MS + 9_000_000, parent=parent)
    saved(store, chain(reply(7, full=10, rates=None, state="unknown", model="m")), session_id="u")
    broken = Path(saved(store, chain(reply(8, write=99), user("x")), session_id="broken"))
    broken.write_text(broken.read_text()[:-5] + "\n")

    result = json.loads(ama("stats", "--by", "model", "--json").stdout)
    usages = [entry.item.usage for entry in TASK[1:]]
    assert result["total"]["pricedUsd"] == pytest.approx(sum(usage.cost.total for usage in usages))
    assert {name: spend["requests"] for name, spend in result["groups"].items()} == {
        "relay/sonnet": 6,
        "relay/m": 1,
    }
    assert result["total"]["hitRate"] == 93_000 / 163_010
    table = ama("stats")
    assert "+$? on 7 requests, 1 with no price" in table.stdout
    assert "← cheapest" in table.stdout
    assert max(map(len, table.stdout.splitlines())) <= 80
    assert "broken.jsonl, line 3" in table.stderr


def test_prune_trashes_the_old_spares_the_open_and_purges_after_a_week(ama, store):
    root, clipboard = ama.data_dir / "sessions", ama.data_dir / "clipboard"
    old = aged(saved(store, session_id="old", cwd="/long" * 60), 31)
    busy = aged(saved(store, session_id="busy"), 31)
    recent = aged(saved(store, session_id="recent"), 29)
    notes = recent.with_name("notes.jsonl")
    expired = [
        root / f".trash/1000__a__2020-01-01T00-00-00-000Z_{id}.jsonl" for id in ("gone", "recent")
    ]
    outputs = {name: root / "outputs" / name / "1.txt" for name in ("old", "gone", "recent")}
    for file in (notes, *expired, *outputs.values(), clipboard / "a.png", clipboard / "b.png"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        aged(file, 6 if file.name == "b.png" else 40)

    log, _ = store.open(str(busy))
    pruned = json.loads(ama("sessions", "prune", "--json").stdout)
    log.close()
    assert pruned == {"trashed": [str(old)], "inUse": [str(busy)], "purged": 2, "purgedImages": 1}
    assert [file.name.split("__")[-1] for file in (root / ".trash").iterdir()] == [old.name]
    assert sorted(os.listdir(root / "outputs")) == ["old", "recent"]
    assert os.listdir(clipboard) == ["b.png"]
    assert all(file.exists() for file in (busy, recent, notes))


def test_prune_keeps_a_subtask_as_long_as_its_session(ama, store):
    parent = saved(store, session_id="parent")
    task = aged(saved(store, chain(Custom(TASK_MARK)), session_id="task", parent=parent), 40)
    assert json.loads(ama("sessions", "prune", "--json").stdout)["trashed"] == []
    aged(parent, 31)
    pruned = json.loads(ama("sessions", "prune", "--json").stdout)
    assert sorted(pruned["trashed"]) == sorted([parent, str(task)])


def test_a_summary_after_a_switch_is_billed_to_the_new_model(ama, store):
    summary = Compaction("## Goal", "00000000", 33_000, priced(input=33_000))
    saved(store, chain(reply(0, write=30_000), ModelChange("other", "small"), summary))
    groups = json.loads(ama("stats", "--by", "model", "--json").stdout)["groups"]
    assert sorted(groups) == ["other/small", "relay/sonnet"]
