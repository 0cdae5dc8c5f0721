import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ama.adapters.tools.diff import diff_of
from ama.adapters.tools.replace import replace as replace_text
from ama.domain.errors import ToolError
from ama.domain.secrets import MASK


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_a_file_reads_the_same_and_keeps_its_form(bench, encoding, newline):
    def saved(text):
        return text.replace("\n", newline).encode(encoding)

    file = bench.put("a", saved("é\u2028\ntwo\nthree\n"))
    assert await bench.text("read", path="a") == "1\té\u2028\ntwo\n3\tthree"
    await bench.edit("a", "two\nthree", "2\n2.5\n3")
    assert file.read_bytes() == saved("é\u2028\n2\n2.5\n3\n")
    await bench.call("write", path="a", content="new\n")
    assert file.read_bytes() == saved("new\n")


async def test_read_pages_through_a_long_file(bench):
    bench.put("a", "".join(f"line {n}\n" for n in range(1, 60_001)))
    assert (await bench.text("read", path="a")).endswith("[More follows: use offset=2001.]")
    page = await bench.text("read", path="a", offset=59_999)
    assert page == "59999\tline 59999\n60000\tline 60000"
    with pytest.raises(ToolError, match="fewer than 60001"):
        await bench.call("read", path="a", offset=60_001)


async def test_a_page_fits_the_result_limit(bench):
    bench.put("a", ("x" * 100 + "\n") * 1000)
    assert 25_000 < len(await bench.text("read", path="a")) <= 30_000


async def test_a_giant_line_is_cut_but_never_through_a_secret(bench, secret):
    bench.put("a", "x" * 1990 + secret + "y" * 3_000_000 + "\nnext")
    text = await bench.text("read", path="a")
    assert text.endswith("[line cut]\n2\tnext")
    assert secret[:6] not in text


@pytest.mark.parametrize(
    ("name", "cause"),
    [("binary", "binary"), ("fifo", "pipe"), (".", "folder"), ("missing", "No such file")],
)
async def test_what_is_no_text_file_is_refused(bench, name, cause):
    bench.put("binary", b"a\0b")
    os.mkfifo(bench.cwd / "fifo")
    with pytest.raises(ToolError, match=cause):
        await bench.call("read", path=name)
    if name != "missing":
        with pytest.raises(ToolError, match=cause):
            await bench.call("write", path=name, content="")


async def test_a_link_escapes_no_rule(bench):
    (bench.cwd / "out").symlink_to(bench.put("../notes"))
    (bench.cwd / "keys").symlink_to(bench.put("../.config/ama/auth.json"))
    (bench.home / ".ssh").symlink_to(bench.put("dotfiles/id").parent)
    assert bench.decide("read", path="out") == "ask"
    assert bench.decide("read", path="keys") == "deny"
    assert bench.decide("read", path="~/.ssh/id") == "deny"
    planned = bench.plan("read", path="later")
    (bench.cwd / "later").symlink_to(bench.home / "notes")
    with pytest.raises(ToolError, match="became a link"):
        await bench.run(planned)


async def test_a_file_must_be_read_as_it_is_now_before_it_changes(bench):
    file = bench.put("a", "old")
    with pytest.raises(ToolError, match="Read a before"):
        await bench.call("write", path="a", content="new")
    await bench.call("read", path="a")
    file.write_text("the user's")
    with pytest.raises(ToolError, match="changed since"):
        await bench.call("write", path="a", content="new")
    assert file.read_text() == "the user's"


@pytest.mark.parametrize(
    ("text", "pages", "unseen"),
    [
        ("x\n" * 9, [{"limit": 1}], 2),
        ("x\n" * 9, [{"offset": 5}], 1),
        ("x\n" * 9, [{"limit": 3}, {"offset": 5}], 4),
        ("x\n" * 2500, [{}], 2001),
    ],
    ids=["start", "end", "gap", "long file"],
)
async def test_a_file_is_replaced_only_once_all_of_it_was_read(bench, text, pages, unseen):
    file = bench.put("a", text)
    for page in pages:
        await bench.call("read", path="a", **page)
    with pytest.raises(ToolError, match=f"offset={unseen}\\."):
        await bench.call("write", path="a", content="new")
    assert file.read_text() == text
    await bench.call("read", path="a", offset=unseen, limit=600)
    await bench.call("write", path="a", content="new")
    await bench.call("write", path="a", content="newer")
    assert file.read_text() == "newer"


async def test_an_edit_or_a_cut_line_does_not_count_as_seeing_the_rest(bench):
    bench.put("edited", "a\nb\n")
    await bench.call("read", path="edited", limit=1)
    await bench.call("edit", path="edited", oldText="a", newText="c")
    bench.put("cut", "a\n" + "b" * 3000)
    await bench.call("read", path="cut")
    for name in ("edited", "cut"):
        with pytest.raises(ToolError, match="would lose"):
            await bench.call("write", path=name, content="new")


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"\xe9 a\nb\r\nc\n", "a", "z", b"\xe9 z\nb\r\nc\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nd", b"a\r\nb\nd\r\n"),
        (b"caf\xe9\nb\n", "caf\ufffd\nb", "caf\ufffd\nc", b"caf\xe9\nc\n"),
        ("“a”  \nb\n’\n".encode(), '"a"\nb', '"a"\nc', "“a”  \nc\n’\n".encode()),
        (b"a  \nx = 1\n", "a\nx = ", "a\ny = ", b"a  \ny = 1\n"),
        (b"a\r\nb\r\nc", "\nb", "", b"a\r\nc"),
    ],
)
async def test_an_edit_leaves_every_other_byte(bench, before, old, new, after):
    file = bench.put("a", before)
    file.chmod(0o755)
    await bench.edit("a", old, new)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (after, 0o755)


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ([("one", "1"), ("absent", "")], r"edits\[1\].oldText is not in"),
        ([("two", "2")], "more than once"),
        ([("one t", ""), ("ne", "")], "overlap"),
        ([("one", MASK)], "secret"),
        ([("\ufffd x", "\ufffd y")], "not UTF-8"),
    ],
)
async def test_a_bad_edit_changes_nothing(bench, edits, cause):
    file = bench.put("a", b"one two two \xe9 x")
    await bench.call("read", path="a")
    with pytest.raises(ToolError, match=cause):
        await bench.call("edit", path="a", edits=[{"oldText": a, "newText": b} for a, b in edits])
    assert file.read_bytes() == b"one two two \xe9 x"


@given(*(st.text("ab \n", min_size=least, max_size=20) for least in (0, 1, 0, 0)))
def test_replacing_everywhere_agrees_with_python(head, old, tail, new):
    text = head + old + tail
    assert replace_text(text, [(old, new)], everywhere=True).text == text.replace(old, new)


async def test_preview_and_details_show_a_masked_diff(bench, secret):
    file = bench.put("a", "\n" * 10 + f"{secret}\nold\n")
    await bench.call("read", path="a")
    planned = bench.plan("edit", path="a", edits=[{"oldText": "old", "newText": "new"}])
    expected = ("--- a", "+++ a", "@@ -9,4 +9,4 @@", " ", " ", f" {MASK}", "-old", "+new")
    assert planned.preview().lines == expected
    assert (await bench.run(planned)).details["diff"] == "\n".join(expected)
    assert file.read_text().endswith(f"{secret}\nnew\n")
    with pytest.raises(ToolError, match="is not in the file"):
        planned.preview()


def test_a_diff_too_costly_to_work_out_is_still_true():
    before = "".join(f"{n} {'a' * (n % 2)}\n" for n in range(20_000))
    lines = diff_of("a", before, before.replace("a", "b")).split("\n")
    assert lines[3:7] == [" 0 ", "-1 a", "+1 b", " 2 "]


async def test_ls_marks_folders_and_hides_what_is_denied(bench):
    for name in ("b/x", "a", ".ssh/id"):
        bench.put(name)
    assert await bench.text("ls") == "a\nb/"
