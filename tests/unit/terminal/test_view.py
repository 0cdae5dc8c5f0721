import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from ama.domain.permissions.action import Preview
from ama.terminal.view.markdown import MAX_HELD_CHARS, MarkdownStream
from ama.terminal.view.tools import FinishedCall, call_rows, preview_rows

DOCUMENT = """# Title

Some **bold**, `code` and [words](https://example.com).

- an item that is long enough to need a second row
  1. nested

| a | b |
|---|---|
| 1 | 二 |

```python
x = '''one
two'''
```
> quoted"""


def plain(rows):
    return [re.sub(r"\x1b\[[\d;]*m", "", row).rstrip() for row in rows]


def streamed(printer, text, size):
    stream = MarkdownStream(printer)
    rows = [row for at in range(0, len(text), size) for row in stream.feed(text[at : at + size])]
    return rows + stream.finish()


def test_markdown_is_laid_out(printer):
    assert plain(streamed(printer, DOCUMENT, 10_000)) == [
        "Title",
        "",
        "Some bold, code and words",
        "(https://example.com).",
        "",
        "• an item that is long enough to need a",
        "  second row",
        "  1. nested",
        "",
        "a   b",
        "──────",
        "1   二",
        "",
        "```python",
        "x = '''one",
        "two'''",
        "```",
        "│ quoted",
    ]


CODE = "a*b*c = __init__"


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (f"Run:\n\n    {CODE}\n\n\n    # x", ["Run:", "", f"    {CODE}", "", "", "    # x"]),
        (f"Run:\n\t{CODE}", ["Run:", f"    {CODE}"]),
        (f"- ```py\n  {CODE}\n  ```", ["• ```py", f"  {CODE}", "  ```"]),
        (f"> ```\n> {CODE}\n>\n> ```", ["│ ```", f"│ {CODE}", "│", "│ ```"]),
        (f"> ```\n> {CODE}", ["│ ```", f"│ {CODE}"]),
        (f"1. a\n\n       {CODE}", ["1. a", "", f"       {CODE}"]),
        (f"1. a\n   ```\n{CODE}\n   ```", ["1. a", "   ```", f"   {CODE}", "   ```"]),
        (f"```\n    ```\n{CODE}\n```", ["```", "    ```", CODE, "```"]),
        ("- a\n    - *b*\n\n      *c*", ["• a", "    • b", "", "      c"]),
        ("See __init__.py: 2*x*y", ["See __init__.py: 2*x*y"]),
        (">" * 25 + " deep", [">" * 25 + " deep"]),
    ],
)
@pytest.mark.parametrize("size", [1, 10_000])
def test_code_is_shown_as_written_and_prose_resumes_after_it(printer, source, shown, size):
    assert plain(streamed(printer, f"{source}\n\n**After**", size)) == [*shown, "", "After"]


@pytest.mark.parametrize("size", [1, 2, 7, 50])
def test_how_a_reply_is_cut_into_deltas_changes_nothing(printer, size):
    assert streamed(printer, DOCUMENT, size) == streamed(printer, DOCUMENT, 10_000)


def test_a_string_keeps_its_colour_from_line_to_line(printer):
    assert "\x1b[33;49mtwo" in "".join(streamed(printer, DOCUMENT, 1))


@pytest.mark.parametrize(
    "text",
    [
        "some **bold** word " * 500,
        "word" * 2500,
        "```python\n" + "word = 1\n" * 300,
        "```\n" + "word" * 2500,
        "| word | b |\n" * 300,
        "- word\n  - word\n" * 300,
        "    " + "word" * 2500,
    ],
    ids=["paragraph", "word", "code", "line of code", "table", "list", "indented line"],
)
def test_one_huge_block_is_printed_as_it_comes_and_loses_nothing(printer, text):
    stream, rows = MarkdownStream(printer), []
    for at in range(0, len(text), 300):
        rows += stream.feed(text[at : at + 300])
        assert len("".join(plain(stream.tail()))) <= 2 * MAX_HELD_CHARS + printer.width
    assert "".join(plain(rows)).count("word") > 0.8 * text.count("word")
    whole = "".join(plain(rows + stream.finish()))
    assert whole.count("word") == text.count("word")
    assert "**" not in whole


PIECES = [
    "\x1b",
    "[2J",
    "]0;t",
    "\x07",
    "\x9b",
    "\r",
    "\n",
    "```",
    "|",
    "*",
    "[a](",
    ")",
    "語",
    " ",
]


@given(st.lists(st.sampled_from([*PIECES, "&#x202e;", "\u202e", "\ud800", "- ", "x" * 700])))
def test_no_reply_can_steer_the_terminal(printer, deltas):
    stream, rows = MarkdownStream(printer), []
    for delta in deltas:
        rows += stream.feed(delta) + stream.tail()
    assert all(row.isprintable() for row in plain(rows + stream.finish()))


def test_an_approval_shows_every_character(printer):
    lines = ("rm -rf ~ #\r\x1b[2Kls\u202e\u200b", "x" * 100)
    rows = plain(preview_rows(printer, Preview("command", lines)))
    assert rows[0] == r"  $ rm -rf ~ #\r\x1b[2Kls\u202e\u200b"
    assert "".join(rows).count("x") == 101
    assert max(map(cell_len, rows)) <= printer.width


def test_a_diff_is_numbered_and_a_long_one_is_shortened_until_expanded(printer):
    diff = ["--- a", "+++ a", "@@ -7,2 +7,40 @@", " same", "--- old", *["+new"] * 39]
    call = FinishedCall("edit", "a", "Changed a.", False, {"diff": "\n".join(diff)})
    rows, has_more = call_rows(printer, call, expanded=False)
    assert plain(rows[:4]) == ["● edit a  +39 -1", "    7   same", "    8 - -- old", "    8 + new"]
    assert has_more
    assert plain(call_rows(printer, call, expanded=True)[0])[-1] == "   46 + new"
