"""The language keys, and config faults and the schema in another language."""

import json
import re

import pytest

from ama.adapters.config import jsonc
from ama.adapters.config.paths import create_config_folder, find_paths
from ama.adapters.config.profile import read_profile
from ama.adapters.config.schema import CONFIG
from ama.domain.errors import ConfigError
from ama.domain.phrase import in_language
from tests.support.config_reference import config_json_schema
from tests.support.translations import ROOT, descriptions_in, marked_in


def test_nothing_under_ui_stops_a_file_from_opening():
    warnings = []
    ui = {"theme": {"a": 1}, "language": "fr", "replyLanguage": "a\nb", "replylanguage": "x"}
    assert CONFIG.check({"ui": ui}, "file", warnings.append) == {"ui": {}}
    assert warnings == [
        "file: ui.language should be 'auto', 'zh' or 'en'.",
        "file: ui.replyLanguage should be one line of up to 60 characters.",
        "file: ui.replylanguage is not a known key: write 'replyLanguage'.",
    ]


def test_a_profile_may_set_the_language(tmp_path):
    warnings = []
    (tmp_path / "profile.json").write_text('{"language": "zh"}')
    read_profile(tmp_path / "profile.json", warnings.append)
    assert not warnings


def test_a_reply_language_adds_one_rule_and_only_if_set(ama, tmp_path):
    def request_with(**ui):
        record = tmp_path / f"{len(ui)}.jsonl"
        ama.configure(defaultModel="fake/echo", ui=ui)
        ama.env["AMA_FAKE_RECORD"] = str(record)
        assert ama("-p", "hi").returncode == 0
        return record.read_text()

    assert "this language" not in request_with(language="en")
    assert request_with(language="en", replyLanguage="Welsh {x}").count("Welsh {x}") == 1


@pytest.mark.parametrize(
    "text",
    [
        '{"thinkingLevel": "much", "version": 2, "bell": 1}',
        '{"retry": {"maxRetries": -1}, "defaultModel": "", "fallbackModel": 3}',
        '{"providers": {"a/b": {}}, "sandbox": {"writable": ["here"]}}',
        '{"bell": true "version": 1}',
        "{bell: true}",
        "[]",
    ],
)
def test_every_word_of_a_fault_can_be_translated(text):
    marked = {each for path in (ROOT / "adapters/config").glob("*.py") for each in marked_in(path)}
    with pytest.raises(ConfigError) as raised:
        CONFIG.check(jsonc.parse(text, "file"), "file")

    def fields_only(template):
        fields = re.findall(r"{.+?}", template)
        return " ".join(("译", *fields)) if template in marked else template

    shown = in_language(raised.value.message, fields_only)
    assert "译" in shown
    assert not {"should", "expected", "must", "top"} & set(shown.split())


def test_the_schema_is_written_in_the_users_language(tmp_path):
    paths = find_paths({"AMA_CONFIG_DIR": str(tmp_path), "HOME": str(tmp_path)}, str(tmp_path))
    create_config_folder(paths, lambda text: in_language(text, lambda each: f"译{each}"))
    written = json.loads(paths.schema_file.read_bytes())
    english = descriptions_in(json.loads(config_json_schema()))
    assert list(descriptions_in(written)) == [f"译{each}" for each in english]
