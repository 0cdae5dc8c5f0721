"""`apply_patch`, and what it shares with `edit`."""

import pytest

from ama.adapters.tools import change
from ama.domain.errors import ToolError

TWICE = "def a():\n    x\ndef b():\n    x\n"


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


@pytest.mark.parametrize(
    ("before", "hunks", "after"),
    [
        ("\ufeffa\r\nb\r\n", " a\n-b\n+c\n+d", "\ufeffa\r\nc\r\nd\r\n"),
        ("a\nb\r\nc", "-c", "a\nb"),
        ("a\nb", "-b\n+c", "a\nc"),
        ("a  \n\n“b”\n", ' a\n\n-"b"\n+c', "a  \n\nc\n"),
        ("ab\nb\n", "-b", "ab\n"),
        (TWICE, "@@ def b():\n-    x\n+    y", "def a():\n    x\ndef b():\n    y\n"),
        (TWICE, "@@\n-    x\n+    1\n@@\n-    x\n+    2", "def a():\n    1\ndef b():\n    2\n"),
        (TWICE, "-    x\n*** End of File", "def a():\n    x\ndef b():\n"),
        ("a\nb\n", "@@ -2 +2 @@\n-b\n+2\n\n@@\n-a\n+1", "1\n2\n"),
        ("a\nb\n", "@@ a\n+1\n*** Update File: f\n@@\n+2", "a\n1\nb\n2\n"),
        ("f_all()\nx\nf()\nx\n", "@@ f\n-x\n+y", "f_all()\nx\nf()\ny\n"),
        ("A\nf\nx\nB\nf\nx\nC\nf\nx\n", "@@ B\n@@ f\n-x", "A\nf\nx\nB\nf\nC\nf\nx\n"),
        ("f\nx\nf\ny\n", "@@ f\n-y", "f\nx\nf\n"),
        ("f\nx\nf\nx\n", "@@ f\n-x\n+1\n@@ f\n-x\n+2", "f\n1\nf\n2\n"),
    ],
)
async def test_hunks_change_only_their_lines(bench, before, hunks, after):
    file = bench.put("f", before)
    await bench.call("apply_patch", input=patch("*** Update File: f", hunks))
    assert file.read_bytes().decode() == after


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ("*** Update File: f\n-    x", "occur 2 times"),
        ("*** Update File: f\n-nope", "not in f"),
        ("*** Update File: f\nno sign", "must start with a space"),
        ("*** Update File: f\n-def a():\n+[ama:secret]", "secret"),
        ("*** Update File: f\n*** Move to: g", "exists already"),
        ("*** Update File: gone\n+x", "does not exist"),
        ("*** Add File: f\n+x", "Read f before"),
        ("*** Add File: ./new\n+x", "twice"),
        ("*** Delete File: link", "is a link"),
    ],
)
async def test_one_fault_leaves_every_file_alone(bench, section, cause):
    file, other = bench.put("f", TWICE), bench.put("g", "g")
    (bench.cwd / "link").symlink_to(other)
    with pytest.raises(ToolError, match=cause):
        await bench.call("apply_patch", input=patch("*** Add File: new", "+x", section))
    assert (file.read_text(), other.read_text()) == (TWICE, "g")
    assert not (bench.cwd / "new").exists()


@pytest.mark.parametrize(
    ("before", "hunk"),
    [("f\nx\nf\nx\n", "@@ f\n-x"), ("f\nx\nf\nx\n", "@@ f\n+y"), ("f\nx \ng\nx\n", "@@ f\n-x")],
)
async def test_an_anchor_that_leaves_two_places_is_refused(bench, before, hunk):
    file = bench.put("f", before)
    with pytest.raises(ToolError, match="more context"):
        await bench.call("apply_patch", input=patch("*** Update File: f", hunk))
    assert file.read_text() == before


async def test_a_write_that_fails_takes_back_those_before_it(bench):
    file = bench.put("f", "a\n")
    sections = ("*** Update File: f\n*** Move to: e\n-a", "*** Add File: g\n+g\n*** Add File: g/h")
    with pytest.raises(ToolError):
        await bench.call("apply_patch", input=patch(*sections))
    assert (list(bench.cwd.iterdir()), file.read_text()) == ([file], "a\n")


async def test_text_that_matches_once_needs_no_read_but_other_changes_do(bench):
    file = bench.put("f", "a b b")
    await bench.call("edit", path="f", oldText="a", newText="1")
    with pytest.raises(ToolError, match="Read f before"):
        await bench.call("edit", path="f", oldText="b", newText="2", replaceAll=True)
    await bench.call("read", path="f")
    file.write_text("1, b, b, formatted")
    await bench.call("edit", path="f", oldText="1", newText="0")
    with pytest.raises(ToolError, match="changed since"):
        await bench.call("write", path="f", content="")
    with pytest.raises(ToolError, match="2 times, not 3"):
        await bench.call("edit", path="f", oldText="b", newText="2", expected_replacements=3)
    assert file.read_text() == "0, b, b, formatted"


async def test_a_file_that_changes_while_an_edit_is_prepared_is_kept(bench, mocker):
    file = bench.put("f", "a")
    mocker.patch.object(change, "diff_of", side_effect=lambda *_: file.write_text("the user's"))
    with pytest.raises(ToolError, match="changed just now"):
        await bench.call("edit", path="f", oldText="a", newText="b")
    assert file.read_text() == "the user's"


async def test_arguments_that_only_other_agents_have_are_honoured(bench):
    bench.put("f", "a\nb\nc\nd\n")
    assert (await bench.text("read", path="f", start_line=2, end_line=3)).startswith(
        "2\tb\n3\tc\n["
    )
    assert len(await bench.text("bash", cmd="seq 1000", max_output_tokens=200)) < 900
    assert "Job 1" in await bench.text("bash", cmd="sleep 60", yield_time_ms=10)
    await bench.builtin.jobs.stop_all()
