import os
import subprocess
import sys

import pytest

from ama.adapters.config.editor import FileConfigEditor
from ama.adapters.config.splice import JsonEdit
from ama.domain.errors import ConfigError
from ama.testing.config import InMemoryConfigEditor

MODELS = ("providers", "r", "models")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config.json"


@pytest.fixture(params=["file", "memory"])
def editor(request, path):
    return FileConfigEditor(path) if request.param == "file" else InMemoryConfigEditor()


def pick_model(_):
    return [JsonEdit("set", ("defaultModel",), "r/m")]


def test_no_edits_leave_no_file(editor):
    editor.update(lambda _: [])
    assert editor.read() == {}


def test_edits_apply_in_order_to_what_is_there_now(editor):
    many = [{"id": f"m{number}"} for number in range(5000)]
    editor.update(lambda _: [JsonEdit("extend", MODELS, many)])
    editor.update(
        lambda now: [
            JsonEdit("remove", (*MODELS, 0)),
            JsonEdit("set", ("defaultModel",), now["providers"]["r"]["models"][0]["id"]),
        ]
    )
    assert editor.read()["providers"]["r"]["models"] == many[1:]
    assert editor.read()["defaultModel"] == "m0"


def test_an_invalid_result_is_not_saved(editor):
    with pytest.raises(ConfigError, match=r"models\[0\].id is missing"):
        editor.update(lambda now: [*pick_model(now), JsonEdit("extend", MODELS, [{}])])
    assert editor.read() == {}


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_the_file_keeps_its_bytes_and_gets_an_equally_private_backup(path, codec, mark):
    text = mark + '// é {\r\n{\r\n\t"mine": 1.50, "defaultModel": "old",\r\n}'
    path.write_bytes(text.encode(codec))
    path.chmod(0o600)
    FileConfigEditor(path).update(pick_model)
    backup = path.with_name("config.json.bak")
    assert path.read_bytes() == text.replace("old", "r/m").encode(codec)
    assert backup.read_bytes() == text.encode(codec)
    assert {file.stat().st_mode & 0o777 for file in (path, backup)} == {0o600}


@pytest.mark.parametrize("damaged", ["", '{"providers": {', "[]"])
def test_a_damaged_file_is_never_overwritten(path, damaged):
    path.write_text(damaged)
    with pytest.raises(ConfigError):
        FileConfigEditor(path).update(pick_model)
    assert path.read_text() == damaged


def test_twenty_processes_lose_no_edit(path):
    script = """
import os, pathlib, sys
from ama.adapters.config.editor import JsonEdit, FileConfigEditor
editor = FileConfigEditor(pathlib.Path(sys.argv[1]))
for number in range(20):
    if not os.fork():
        editor.update(lambda _: [JsonEdit("set", ("providers", f"p{number}"), {})])
        os._exit(0)
sys.exit(any([os.wait()[1] for _ in range(20)]))
"""
    subprocess.run([sys.executable, "-c", script, path], check=True)
    assert len(FileConfigEditor(path).read()["providers"]) == 20


def test_a_writer_killed_at_any_moment_leaves_a_whole_file_and_a_free_lock(path):
    script = """
import os, pathlib, random, signal, sys, time
from ama.adapters.config.editor import JsonEdit, FileConfigEditor
editor = FileConfigEditor(pathlib.Path(sys.argv[1]))
add = lambda _: [JsonEdit("extend", ("permission", "deny"), ["rule"])]
moments = random.Random(1)
for _ in range(int(sys.argv[2])):
    editor.update(add)
    finished = len(editor.read()["permission"]["deny"])
    if not (writer := os.fork()):
        while True:
            editor.update(add)
    time.sleep(moments.uniform(0, 0.02))
    os.kill(writer, signal.SIGKILL)
    os.wait()
    assert len(editor.read()["permission"]["deny"]) >= finished
"""
    kills = 200 if os.environ.get("AMA_TEST_LONG") else 20
    subprocess.run([sys.executable, "-c", script, path, str(kills)], check=True)
    assert len(FileConfigEditor(path).read()["permission"]["deny"]) >= kills
