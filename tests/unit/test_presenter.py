import ast
import json
from collections import ChainMap
from pathlib import Path
from string import Formatter
from typing import get_args

import pytest

from ama.adapters.sessions.codec import to_json_line
from ama.application.events import ContextPressure
from ama.application.models.diagnose import Topic
from ama.application.notices import announcement
from ama.application.session.inbox import Prompt
from ama.cli.views.channel_probe import DETAILS
from ama.cli.views.doctor import FINDINGS, TOPICS
from ama.cli.views.model_choice import REASONS
from ama.common.presenter import MISS_CAUSES, SENTENCES, WARMING_STOPS, explain_miss, word
from ama.domain.cache.record import Miss, MissCause
from ama.domain.cache.warming import WarmingStop
from ama.domain.notice import Notice
from tests.support.agent import World, cached, says

ROOT = Path(__file__).parents[2]
TABLES = (SENTENCES, DETAILS, FINDINGS, REASONS)


def notices_in_source():
    """The code and field names of each `Notice("code", {...})`."""
    for layer in ("domain", "application", "adapters", "entrypoints"):
        for path in (ROOT / layer).rglob("*.py"):
            text = path.read_text()
            for node in ast.walk(ast.parse(text)) if "Notice(" in text else ():
                match node:
                    case ast.Call(ast.Name("Notice"), [ast.Constant(code)]):
                        yield code, set()
                    case ast.Call(ast.Name("Notice"), [ast.Constant(code), ast.Dict(keys)]) if all(
                        keys
                    ):
                        yield code, {key.value for key in keys}
                    case ast.Call(ast.Name("Notice"), [ast.Constant(code), _]):
                        yield code, None


def test_notices_and_sentences_match_field_for_field():
    notices = list(notices_in_source())
    sentences = ChainMap(*TABLES)
    assert len(sentences) == sum(map(len, TABLES)), "A code is in two tables."
    assert {code for code, _ in notices} == set(sentences)
    for code, given in notices:
        wanted = {name for _, name, _, _ in Formatter().parse(sentences[code]) if name}
        assert given is None or wanted <= given, code


def test_every_cause_of_a_miss_and_every_reason_not_to_warm_has_words():
    assert set(MISS_CAUSES) == set(get_args(MissCause))
    assert set(WARMING_STOPS) == {each for part in get_args(WarmingStop) for each in get_args(part)}


def test_every_topic_of_doctor_has_a_name():
    assert set(TOPICS) == set(get_args(Topic))


def test_a_fields_text_is_not_taken_for_a_template():
    inner = Notice("retry", {"attempt": 1, "attempts": 3, "seconds": 90, "error": "{oops}"})
    said = word(Notice("in_subtask", {"notice": inner}))
    assert said == "In a sub-task: Retry 1 of 3 in 1m 30s. {oops}"


@pytest.mark.parametrize(
    ("fix", "advice"),
    [
        (Notice("set_warming", {"mode": "auto"}), 'cache.warming "auto" would have kept it.'),
        (None, "As stored."),
        (Notice("of_a_later_version"), "As stored."),
        (Notice("not_warmed", {"reason": ["damaged"]}), "As stored."),
    ],
)
def test_a_miss_is_worded_from_its_code_or_else_as_it_was_stored(fix, advice):
    miss = Miss(32_000, "idle", 600_000, 0.11, advice="As stored.", fix=fix)
    cause = "32k tokens re-billed ($0.11): the cache expired in a gap of 10m."
    assert explain_miss(miss) == f"{cause} {advice}"


async def test_events_carry_both_english_and_a_code():
    def broken(event):
        raise RuntimeError("no")

    world = World(*[says(usage=cached(write=50_000))] * 2)
    await world.run()
    await world.clock.advance(600)
    world.session.subscribe(broken)
    await world.session.prompt(Prompt("back"))
    note, miss = (json.loads(to_json_line(e)) for e in world.of_type("notification", "cache_miss"))
    assert (note["code"], note["fields"]["event"]) == ("listener_failed", "before_agent_start")
    assert note["message"] == "A listener failed on before_agent_start: RuntimeError('no')"
    assert miss["fix"] == {"code": "set_warming", "fields": {"mode": "auto"}}
    assert miss["advice"] == 'cache.warming "auto" would have kept it.'


@pytest.mark.parametrize(
    ("turns", "end"), [(0, "tokens left."), (1, "about one turn."), (2, "about 2 turns.")]
)
def test_the_turns_that_are_left_are_counted_in_good_english(turns, end):
    _, notice = announcement(ContextPressure(91.0, 90, 9000, turns), cache_notices=True)
    assert word(notice).endswith(end)
