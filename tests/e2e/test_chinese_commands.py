"""The commands in Chinese: what a person reads changes, and what a program reads does not."""

import io
import json
import re
import sys

import pytest
from rich.cells import cell_len

from ama.adapters.sessions.store import FileSessionStore
from ama.cli.stdin import ask
from ama.cli.table import COMMANDS
from ama.common.columns import has_chinese, wrap
from ama.common.language import LanguageChoice, use_language
from ama.domain.secrets import Secrets
from tests.support.sessions import chain, reply, saved, user


@pytest.fixture(autouse=True)
def english_afterwards():
    yield
    use_language(LanguageChoice())


@pytest.mark.parametrize("command", [(), ("models",), *COMMANDS], ids=" ".join)
def test_help_is_chinese_and_fits_80_columns(ama, command):
    ama.env["COLUMNS"] = "80"
    shown = ama.here(*command, "--help", "--lang", "zh")
    assert shown.returncode == 0
    assert shown.stdout.startswith("用法：ama")
    assert not re.search(r"Options|Arguments|Commands|Show this|default:|required", shown.stdout)
    assert max(map(cell_len, shown.stdout.splitlines())) <= 80


@pytest.mark.parametrize(
    "mistake",
    [
        "--modle x",
        "--model",
        "--no-tui=1",
        "--max-turns x",
        "--max-cost x",
        "stats --by week",
        "stats more",
        "models lsit",
        "models check",
        "sessions prune --older-than -1",
        "sessions prune --older-than x",
    ],
)
def test_a_usage_error_is_chinese_and_keeps_its_exit_code(ama, mistake):
    english, chinese = (ama.here("--lang", name, *mistake.split()) for name in ("en", "zh"))
    assert chinese.returncode == english.returncode == 2
    error = chinese.stderr.splitlines()[-1]
    assert error.startswith("错误：")
    assert not re.search(r"[A-Za-z]{2} [a-z]{2}", error)


@pytest.mark.parametrize(
    "args", ["--lang zh auth list", "auth --lang=zh list", "auth list --lang zh"]
)
def test_lang_works_before_and_after_a_subcommand(ama, args):
    assert has_chinese(ama.here(*args.split()).stdout)


def test_lang_after_two_dashes_belongs_to_the_other_command(ama):
    added = ama.here("mcp", "add", "--project", "docs", "--", "serve", "--lang", "zh")
    assert added.stdout.startswith("Added docs")
    assert "--lang" in (ama.cwd / ".mcp.json").read_text()


def test_an_unknown_language_is_refused(ama):
    refused = ama.here("stats", "--lang", "fr")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "--lang takes en or zh" in refused.stderr


@pytest.mark.parametrize(
    "args",
    [
        "-p hello --no-session",
        "doctor --json",
        "config show --json",
        "models list --all --json",
        "providers list --json",
        "sessions show --cache --json",
        "stats --json",
    ],
)
def test_what_a_program_reads_is_the_same_in_both_languages(ama, args):
    ama.configure(defaultModel="fake/echo")
    ama.here("-p", "hello")
    english, chinese = (ama.here(*args.split(), "--lang", name) for name in ("en", "zh"))
    assert chinese.stdout == english.stdout != ""
    assert chinese.returncode == english.returncode


def test_a_pipe_gets_utf_8_whatever_the_locale(ama):
    assert has_chinese(ama("auth", "list", "--lang", "zh", env={"PYTHONIOENCODING": "gbk"}).stdout)


def test_lists_take_chinese_punctuation_but_an_error_code_keeps_its_colon(ama):
    error = ama.here("-p", "hi", "--model", "fake/echo", "--tools", "zip", "--lang", "zh").stderr
    assert error.startswith("invalid_arguments: ")
    assert "read、write、edit" in error


def test_a_table_aligns_by_display_width(ama):
    lines = ama.here("config", "path", "--lang", "zh").stdout.splitlines()
    assert len({cell_len(line.rpartition("  ")[0]) for line in lines}) == 1
    assert all(map(has_chinese, lines))


@pytest.mark.parametrize(
    ("language", "heading"), [("en", "retention  warming"), ("zh", "保留时长   保温")]
)
def test_the_replayed_settings_stand_under_their_headings(ama, language, heading):
    store = FileSessionStore(ama.data_dir / "sessions", Secrets(), print)
    saved(store, chain(user("a"), reply(write=40_000), reply(900, write=45_000)))
    lines = ama.here("stats", "--lang", language).stdout.splitlines()
    head, row = (next(n for n in lines if n.startswith(s)) for s in (heading, "long       off"))
    assert cell_len(head) == cell_len(row)
    assert max(map(cell_len, lines)) <= 80


def test_a_line_breaks_between_chinese_characters_but_not_before_a_full_stop():
    assert wrap("检查配置。运行 ama doctor（见上）", 8) == [
        "检查配",
        "置。运行",
        "ama",
        "doctor",
        "（见上）",
    ]


@pytest.mark.parametrize(
    ("typed", "agreed"),
    [("是", True), ("YES", True), ("否", False), ("", False), ("好像\ny", True)],
)
def test_a_question_takes_answers_in_both_languages(monkeypatch, typed, agreed):
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{typed}\n"))
    assert ask("Go on?") is agreed


@pytest.mark.parametrize(
    ("event", "command"),
    [("SessionStart", "exit 2"), ("UserPromptSubmit", "exit 2"), ("PreToolUse", "exit 1")],
)
def test_a_hooks_denial_is_chinese_for_the_person_and_english_for_the_model(ama, event, command):
    ama.configure(defaultModel="fake/echo")
    hooks = [{"command": command}, {"command": f"{command} # too"}]
    (ama.config_dir / "hooks.json").write_text(json.dumps({"hooks": {event: [{"hooks": hooks}]}}))
    ama.script({"steps": [{"toolCall": {"name": "read", "arguments": {"path": "a"}}}]})
    shown = ama.here("-p", "hi", "--lang", "zh").stderr
    assert f"钩子 `{command}`" in shown
    assert "hook `" not in shown
    if event == "PreToolUse":
        saved = ama.sessions()[0].read_text()
        assert "Denied. The PreToolUse hook `exit 1`" in saved
        assert not has_chinese(saved)


def test_a_fault_of_a_whole_file_has_no_space_between_chinese_words(ama):
    ama.configure(defaultModel="fake/echo")
    (ama.cwd / "bad.jsonl").write_text("nonsense\n")
    assert "内容不是 JSON" in ama.here("sessions", "show", "bad.jsonl", "--lang", "zh").stderr
    (ama.config_dir / "config.json").write_text("[]")
    assert "顶层应为对象" in ama.here("config", "show", "--lang", "zh").stderr
