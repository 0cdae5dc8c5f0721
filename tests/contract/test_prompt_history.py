from ama.adapters.terminal import FileHistory
from ama.domain.secrets import Secrets

KEY = "sk-0123456789abcdef"


def test_history_is_per_folder_holds_no_key_and_outlives_a_torn_line(tmp_path):
    secrets = Secrets()
    secrets.add(KEY)
    history = FileHistory(tmp_path, "/shop", secrets)
    for text in ("again", "two\nlines", f"use {KEY}"):
        history.add(text)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes() + b'\n"torn \xff')
    history.add("again")
    assert history.recent() == ["two\nlines", secrets.mask(f"use {KEY}"), "again"]
    assert KEY.encode() not in file.read_bytes()
    assert FileHistory(tmp_path, "/other", secrets).recent() == []
