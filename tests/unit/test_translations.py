"""The Chinese catalogue keeps up with the code."""

import gettext

import pytest

from ama.common import language
from tests.support import translations as catalogue

UPDATE = "Run `python -m tests.support.translations`."


@pytest.fixture(scope="module")
def known():
    return catalogue.translations()


def test_the_catalogue_holds_the_messages_in_the_code_and_no_others(known):
    assert sorted(catalogue.messages().keys() ^ known.keys()) == [], UPDATE


def test_every_message_is_translated_and_keeps_its_fields_and_code(known):
    assert catalogue.faults(known) == []


def test_the_compiled_catalogue_is_up_to_date(known):
    is_current = catalogue.MO.read_bytes() == catalogue.compiled(known)
    assert is_current, UPDATE


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        ("Done.", ""),
        ("Read {path}.", "已读取。"),
        ("Read {path}.", "已读取 {file}。"),
        ("Read {path}.", "已读取 {path}}。"),
        ("{count:,} lines", "{count} 行"),
        ("{name!r} is unknown.", "{name} 未知。"),
        ("Run `ama doctor`.", "请运行 `ama 诊断`。"),
        ("Add --yes.", "请加上 -yes。"),
        ("See /model.", "见 /模型。"),
        ("Set NO_PROXY.", "请设置代理。"),
        ("Set cache.warming.", "请设置 cache.保温。"),
    ],
)
def test_a_faulty_translation_is_noticed(english, chinese):
    assert catalogue.fault(english, chinese)


@pytest.fixture
def copied(monkeypatch, tmp_path):
    monkeypatch.setattr(catalogue, "PO", tmp_path / "ama.po")
    monkeypatch.setattr(catalogue, "MO", tmp_path / "ama.mo")
    monkeypatch.setattr(catalogue, "messages", lambda: {"Yes": "a.py", "No": "a.py"})
    catalogue.update({"Yes": "是"})
    return catalogue.PO


def test_updating_names_what_was_removed_and_what_is_left_to_translate(copied, capsys):
    copied.write_bytes(copied.read_bytes() + 'msgid "Old"\nmsgstr "旧"\n'.encode())
    assert catalogue.main().startswith("'No' has no translation\n")
    assert capsys.readouterr().out == "Removed 'Old': 旧\n"
    assert catalogue.translations() == {"Yes": "是", "No": ""}


def test_updating_leaves_a_broken_catalogue_alone(copied):
    copied.write_bytes(broken := b"<<<<<<< HEAD\n" + copied.read_bytes())
    assert "line 1, cannot be read" in catalogue.main()
    assert copied.read_bytes() == broken


@pytest.mark.parametrize(("name", "loads"), [("en", 0), ("zh", 1)])
def test_only_chinese_loads_a_catalogue(ama, mocker, name, loads):
    mocker.patch.object(language, "_chosen", language.LanguageChoice())
    language._chinese.cache_clear()
    loading = mocker.spy(gettext, "translation")
    assert ama.here("config", "path", "--lang", name).returncode == 0
    assert [call.args[0] for call in loading.call_args_list].count("ama") == loads
