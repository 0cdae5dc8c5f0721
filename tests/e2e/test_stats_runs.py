"""`ama stats` over enough sessions to be spread over the cores, and run again."""

import json

import pytest

from ama.adapters.processes import LEAST_BYTES_PER_PROCESS
from tests.benchmarks.sessions import write_sessions


def test_a_second_run_gives_the_same_figures_and_a_third_sees_what_changed(ama):
    count = 100
    last = write_sessions(ama.data_dir / "sessions", range(count), entries=200)
    assert count * last.stat().st_size > 2 * LEAST_BYTES_PER_PROCESS

    def stats():
        return json.loads(ama("stats", "--json").stdout)

    first = stats()
    assert (first["sessions"], first["total"]["requests"]) == (count, 100 * count)
    assert stats() == first

    with last.open("a") as file:
        file.write("damage\n")
    third = stats()
    assert (third["sessions"], len(third["skipped"])) == (count - 1, 1)


ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0"}


@pytest.mark.parametrize("first", [{}, ASCII], ids=["utf-8", "ascii"])
def test_a_folder_with_a_chinese_name_is_reported_in_any_locale(ama, first):
    ama.cwd /= "项目 %41"
    ama.cwd.mkdir()
    ama.configure(defaultModel="fake/echo")
    ama.here("-p", "hi", "--session-id", "one")
    figures = ama("stats", "--json", env=first).stdout
    assert json.loads(figures)["sessions"] == 1
    assert ama("stats", "--json", "--lang", "zh", env=ASCII).stdout == figures
    assert ama("sessions", "show", "one", "--cache", env=ASCII).returncode == 0
