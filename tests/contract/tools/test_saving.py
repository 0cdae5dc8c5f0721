"""A change touches what was asked for and nothing else: not other bytes, the owner or a link."""

import errno
import os
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ama.adapters.files import write_atomically
from ama.adapters.tools.replace import replace
from ama.domain.errors import ToolError
from tests.support.bench import Bench

GBK = "# 你好\nx = '丄'\n".encode("gbk")


@pytest.mark.parametrize(
    ("before", "old"),
    [("const variance = 1;", "var "), ("variance", "var\r"), ("a\nb", "a\n  "), ("a\nb", "  \nb")],
)
async def test_a_loose_match_begins_and_ends_only_where_the_exact_text_could(bench, before, old):
    file = bench.put("a", before)
    with pytest.raises(ToolError, match="is not in the file"):
        await bench.edit("a", old, "let ")
    assert file.read_text() == before


async def test_the_result_says_when_a_match_was_loose(bench):
    bench.put("a", "say “hi”\n")
    assert "loosely" in (await bench.edit("a", '"hi"', "bye")).content[0].text
    assert (await bench.edit("a", "bye", "hi")).content[0].text == "Changed a."


def may_cover(old):
    """All that `old` may stand for: other quotes and line ends, and other spaces before those."""
    *lines, last = [line.removesuffix("\r") for line in old.split("\n")]

    def literal(text):
        return re.sub("['’]", "['’]", re.escape(text))

    pattern = "".join(literal(line.rstrip(" ")) + r" *\r?\n" for line in lines)
    if lines and not lines[0].strip(" "):
        pattern = rf"(?:{literal(lines[0])}|(?<![^\n]) +|(?<![^\n]))\r?\n" + pattern[7:]
    spaces = len(last) - len(last.rstrip(" "))
    ending = rf"(?: {{{spaces}}}| {{0,{spaces}}}(?=\r?\n|\Z))"
    return re.compile(pattern + literal(last.rstrip(" ")) + ending)


PIECES = st.lists(st.sampled_from(["a", "b", " ", " ", "\n", "\r\n", "'", "’"]), max_size=5)


@settings(derandomize=True, max_examples=400)
@given(PIECES, PIECES.filter(bool), PIECES, st.data())
def test_an_edit_changes_only_what_its_old_text_covers_or_nothing(head, middle, tail, data):
    text = "".join(head + middle + tail)
    misquoted = [
        data.draw(st.sampled_from([piece, f"{piece} ", f" {piece}", piece.strip(" "), "'"]))
        for piece in middle
    ]
    if not (old := "".join(misquoted)):
        return
    try:
        result = replace(text, [(old, "#")], everywhere=False)
    except ToolError:
        return
    before, after = result.text.split("#")
    assert text.startswith(before)
    assert text.endswith(after)
    covered = may_cover(old).match(text, len(before))
    assert covered
    assert covered.end() == len(text) - len(after)


async def test_read_says_when_a_file_is_not_utf8(bench):
    bench.put("latin", b"M\xfcller\n")
    bench.put("utf8", "M\ufffdller\n")
    assert (await bench.text("read", path="latin")).startswith("1\tM\ufffdller\n[The file is not")
    assert await bench.text("read", path="utf8") == "1\tM\ufffdller"


@pytest.mark.parametrize(("old", "new"), [("x =", "再见 ="), ("A", "B")], ids=["add", "half"])
async def test_an_edit_that_would_garble_another_encoding_is_refused(bench, old, new):
    file = bench.put("a", GBK)
    with pytest.raises(ToolError, match="not UTF-8"):
        await bench.edit("a", old, new)
    await bench.edit("a", "x =", "y =")
    assert file.read_bytes() == GBK.replace(b"x =", b"y =")


@pytest.mark.parametrize(
    ("before", "cause"), [(b"M\xfcller", "not UTF-8"), (b"x" * 3000, "cut")], ids=["latin", "long"]
)
async def test_writing_back_what_read_could_not_show_is_refused(bench, before, cause):
    file = bench.put("a", before)
    shown = (await bench.text("read", path="a")).split("\n")[0].removeprefix("1\t")
    with pytest.raises(ToolError, match=cause):
        await bench.call("write", path="a", content=shown)
    assert file.read_bytes() == before


async def test_utf32_is_not_taken_for_utf16(bench):
    bench.put("a", "one".encode("utf-32"))
    with pytest.raises(ToolError, match="binary"):
        await bench.call("read", path="a")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
async def test_the_owner_and_mode_stay(bench):
    file = bench.put("a", "old")
    os.chown(file, 1000, 1001)
    file.chmod(0o2755)
    await bench.edit("a", "old", "new")
    status = file.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o7777) == (1000, 1001, 0o2755)


async def test_extended_attributes_stay(bench):
    file = bench.put("a", "old")
    try:
        os.setxattr(file, "user.tag", b"red")
    except (AttributeError, OSError):
        pytest.skip("no extended attributes here")
    await bench.edit("a", "old", "new")
    assert os.getxattr(file, "user.tag") == b"red"


async def test_a_hard_link_stays(bench):
    os.link(bench.put("a", "the old text"), bench.cwd / "b")
    await bench.edit("a", "the old text", "new")
    assert (bench.cwd / "b").read_text() == "new"


async def test_a_file_that_is_a_mount_point_is_written_in_place(bench, mocker):
    file = bench.put("a", "old")
    mocker.patch.object(Path, "replace", side_effect=OSError(errno.EBUSY, "resource busy"))
    await bench.edit("a", "old", "new")
    assert file.read_text() == "new"
    assert os.listdir(bench.cwd) == ["a"]


def test_a_failed_write_in_place_restores_the_file(bench, mocker):
    file = bench.put("a", "old")
    os.link(file, bench.cwd / "b")

    def disk_full_once(descriptor):
        if file.read_text() == "longer":
            raise OSError(errno.ENOSPC, "No space left")

    mocker.patch("os.fsync", disk_full_once)
    with pytest.raises(OSError, match="No space"):
        write_atomically(file, b"longer")
    assert file.read_text() == "old"


def test_what_is_no_regular_file_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "config.json")
    with pytest.raises(OSError, match="regular file"):
        write_atomically(tmp_path / "config.json", b"{}")
    assert (tmp_path / "config.json").is_fifo()


@pytest.mark.parametrize("name", [".venv/lib/a.py", "web/node_modules/a.js"])
async def test_a_change_to_a_file_of_a_shared_package_cache_always_asks(tmp_path, name):
    bench = Bench(tmp_path, config={"permission": {"mode": "full-auto"}})
    file = bench.put(name, "old")
    assert bench.decide("write", path=name, content="new") == "allow"
    os.link(file, bench.home / "cached")
    assert bench.decide("write", path=name, content="new") == "ask"
