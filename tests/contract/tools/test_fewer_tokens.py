"""Reads and output that tell the model the same in fewer tokens."""

import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ama.application.ports.tools import ToolContext
from ama.domain.conversation.clipping import clip_output, fold_repeats
from ama.domain.conversation.compaction import files_out_of_view
from ama.domain.conversation.context import Context
from ama.domain.conversation.entries import Compaction, ContextEdit, Entry
from ama.domain.conversation.messages import Text, ToolResultMessage, UserMessage, text_of
from ama.domain.conversation.reads import numbered
from ama.domain.errors import ToolError
from ama.domain.text import clip_middle
from tests.support.bench import Bench

LINES = [f"    value_{n} = compute(value_{n - 1}, scale={n})" for n in range(1, 201)]
UNCHANGED = "[Lines 1-200 are the same as they were when you last read them.]"


def read_of(lines, offset=1, path="/a", notes=()):
    text = "\n".join((*numbered(lines, offset), *notes))
    details = {"path": path, "lines": len(lines), "offset": offset}
    return ToolResultMessage("call", "read", (Text(text),), details=details)


def context_of(*items):
    return Context(
        [Entry(id=str(n), parent_id=None, timestamp=0, item=x) for n, x in enumerate(items)]
    )


def shown(*items):
    results = (s.message for s in context_of(*items).visible if s.message.role == "toolResult")
    return [text_of(result.content) for result in results]


WHOLE = read_of(LINES)
WHOLE_TEXT = text_of(WHOLE.content)


async def test_the_first_the_last_and_every_tenth_line_are_numbered(bench):
    bench.put("a", "x\n" * 30)
    page = await bench.text("read", path="a", offset=8, limit=5)
    assert page == "8\tx\nx\n10\tx\nx\n12\tx\n[More follows: use offset=13.]"


async def test_a_line_that_starts_like_a_number_gets_its_real_one(bench):
    bench.put("a.tsv", "id\tname\n70\tpear\nnone\nend\n")
    assert await bench.text("read", path="a.tsv") == "1\tid\tname\n2\t70\tpear\nnone\n4\tend"


async def test_two_thousand_lines_of_code_come_in_one_call(bench):
    bench.put("a", ("x" * 55 + "\n") * 2000)
    bench.model = replace(bench.model, context_window=200_000)
    assert (await bench.text("read", path="a")).endswith("2000\t" + "x" * 55)


async def test_a_limit_that_the_user_set_holds_for_reads(tmp_path):
    bench = Bench(tmp_path, config={"tools": {"maxToolResultChars": 5000}})
    bench.model = replace(bench.model, context_window=200_000)
    bench.put("a", ("x" * 55 + "\n") * 2000)
    assert 4000 < len(await bench.text("read", path="a")) <= 5000


async def test_a_program_gets_plain_text(bench):
    bench.put("a", "one\ntwo\n")
    context = ToolContext(bench.model, bench.policy.judge, print, for_model=False)
    assert text_of((await bench.plan("read", path="a").run(context)).content) == "one\ntwo\n"
    assert text_of((await bench.plan("read", path="a", offset=2).run(context)).content) == "two"


async def test_a_second_read_of_unchanged_text_is_a_note(bench):
    bench.put("a", "\n".join(LINES))
    reads = [await bench.call("read", path=name) for name in ("a", "./a")]
    assert shown(*reads) == [WHOLE_TEXT, UNCHANGED]


def test_a_read_after_an_edit_shows_the_change_with_the_lines_around_it():
    lines = shown(WHOLE, read_of([*LINES[:100], "new", *LINES[100:]]))[1].split("\n")
    assert lines == [
        "[Lines 1-97 are the same as they were when you last read them.]",
        *numbered([*LINES[97:100], "new", *LINES[100:103]], 98),
        "[Lines 105-201 are the same as lines 104-200 were when you last read them.]",
    ]


def test_notes_after_the_lines_stay():
    again = read_of(LINES, notes=["[More follows: use offset=201.]", "From a hook."])
    assert shown(WHOLE, again)[1] == f"{UNCHANGED}\n[More follows: use offset=201.]\nFrom a hook."


@pytest.mark.parametrize(
    "loss",
    [
        ContextEdit("0", "[pruned]", "prune"),
        ContextEdit("0", clip_middle(WHOLE_TEXT, 2000), "prune"),
        ContextEdit("0", None, "prune"),
        Compaction("A summary.", "1", 0),
    ],
    ids=["pruned", "cut", "hidden", "summarized"],
)
def test_the_text_comes_back_when_the_earlier_read_goes(loss):
    assert shown(WHOLE, read_of(LINES), loss)[-1] == WHOLE_TEXT


def test_a_read_that_was_cut_to_fit_counts_as_far_as_it_goes():
    cut = replace(WHOLE, content=(Text(clip_output(WHOLE_TEXT, 500).text),))
    *kept, note = text_of(cut.content).split("\n")
    assert shown(WHOLE, cut)[1] == f"{UNCHANGED.replace('200', str(len(kept)))}\n{note}"
    _, *rest = shown(cut, WHOLE)[1].split("\n")
    assert rest == numbered(LINES[len(kept) - 3 :], len(kept) - 2)


async def test_only_a_later_read_of_all_of_a_file_makes_up_for_one_that_goes(bench):
    def makes_up(later, *edits):
        return not files_out_of_view(context_of(whole, later, *edits), {"0"})

    bench.put("a", "A file may say [More follows: use offset=2.]\nlike a page.\n")
    whole = await bench.call("read", path="a")
    assert makes_up(whole)
    assert not makes_up(await bench.call("read", path="a", limit=1))
    assert not makes_up(await bench.call("read", path="a", offset=2))
    assert not makes_up(replace(whole, details={**whole.details, "cutAt": 2}))
    assert not makes_up(whole, ContextEdit("1", "1\tA file", "prune"))


def test_a_model_that_asks_a_third_time_in_one_prompt_gets_the_text():
    reads = [read_of(LINES) for _ in range(4)]
    said = shown(*reads[:3], UserMessage((Text("Next."),)), reads[3])
    assert said == [WHOLE_TEXT, UNCHANGED, WHOLE_TEXT, UNCHANGED]


def test_another_file_and_a_read_from_an_older_session_stay_whole():
    older = ToolResultMessage("c", "read", WHOLE.content, details={"path": "/a", "lines": 200})
    assert shown(WHOLE, read_of(LINES, path="/b"), older) == [WHOLE_TEXT] * 3


_READS = st.tuples(
    st.integers(0, 40), st.lists(st.sampled_from(["", "7\tx", "y" * 300]), max_size=3),
    st.integers(0, 3), st.sampled_from([0, 0, 5, 20]), st.sampled_from([15, 99]),
)  # fmt: skip


@given(st.lists(_READS, min_size=2, max_size=6))
def test_following_the_notes_gives_back_every_line(steps):
    file, pages = [f"{n % 7}{'x' * 200}" for n in range(45)], []
    for at, added, removed, skip, limit in steps:
        file[at : at + removed] = added
        pages.append(dict(enumerate(file[skip : skip + limit], skip + 1)))
    known = {}
    texts = shown(*(read_of(list(page.values()), min(page)) for page in pages))
    for page, text in zip(pages, texts, strict=True):
        understood, number = {}, 0
        for line in text.split("\n"):
            if note := re.match(r"\[Lines (\d+)-(\d+) are the same as (?:lines (\d+))?", line):
                first, last, was = int(note[1]), int(note[2]), int(note[3] or note[1])
                understood |= {n: known[n - first + was] for n in range(first, last + 1)}
            else:
                label = re.match(r"(\d+)\t", line)
                number = int(label[1]) if label else number + 1
                understood[number] = line[label.end() if label else 0 :]
        assert understood == page
        known |= understood


def test_a_page_that_is_cut_names_the_next_line():
    clipped = clip_output(text_of(read_of(LINES, 7).content), 700)
    *kept, note = clipped.text.split("\n")
    assert clipped.cut_at == 7 + len(kept)
    assert f"offset={7 + len(kept)}." in note


def test_output_that_only_starts_with_a_number_is_not_taken_for_a_page():
    assert "offset" not in clip_output("4\t./folder\n" * 1000, 200).text


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("a\n" + "retry\n" * 50 + "b", "a\nretry\n[The line above occurs 50 times in a row.]\nb"),
        ("f()\ng()\n" * 49 + "f()\ng()", "f()\ng()\n[The 2 lines above occur 50 times in a row.]"),
        ("}\n}\n}\n\n\n\n", "}\n}\n}\n\n\n\n"),
        ("1 passed\n" + "11 passed\n" * 2, "1 passed\n" + "11 passed\n" * 2),
    ],
    ids=["a line", "a block", "too short to gain", "alike only"],
)  # fmt: skip
def test_repeated_lines_of_output_are_counted(text, folded):
    assert fold_repeats(text) == folded


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (WHOLE_TEXT, "line number"),
        (WHOLE_TEXT.replace("value", "worth"), "line number"),
        (shown(WHOLE, read_of([*LINES, "more"]))[1], "left out"),
        (fold_repeats("retry\n" * 50), "left out"),
        ("a\n[More follows: use offset=2.]\n", "left out"),
        ("a… [line cut]\n", "left out"),
    ],
    ids=["numbers", "numbers on changed lines", "same lines", "repeats", "next page", "cut line"],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_what_a_result_adds_is_never_written_to_a_file(bench, content, cause, newline):
    file = bench.put("a", newline.join(LINES))
    await bench.call("read", path="a")
    with pytest.raises(ToolError, match=cause):
        await bench.call("write", path="a", content=content)
    assert file.read_bytes().decode() == newline.join(LINES)


async def test_an_edit_that_holds_a_line_number_is_told_so(bench):
    bench.put("a", "\n".join(LINES))
    for old, new in ((f"10\t{LINES[9]}", "x"), (LINES[9], f"x\n10\t{LINES[9]}")):
        with pytest.raises(ToolError, match="number"):
            await bench.call("edit", path="a", edits=[{"oldText": old, "newText": new}])


async def test_a_table_may_be_given_ids(bench):
    file = bench.put("a", "\n".join(LINES))
    await bench.call("read", path="a")
    table = "\n".join(f"{n}\t{line}" for n, line in enumerate(LINES, 1))
    await bench.call("write", path="a", content=table)
    assert file.read_text() == table
