"""grep and glob keep the same promises with ripgrep and without it."""

import os
import shutil
from dataclasses import replace

import pytest

from ama.adapters.tools import search
from ama.domain.errors import ToolError
from tests.support.bench import Bench


@pytest.fixture(params=["ripgrep", "python"])
def bench(request, tmp_path):
    if request.param == "ripgrep" and not shutil.which("rg"):
        pytest.skip("ripgrep is not installed")
    return Bench(tmp_path, path=None if request.param == "ripgrep" else "")


async def found(bench, **arguments):
    return (await bench.text("grep", pattern="hit", filesOnly=True, **arguments)).split("\n")


async def test_grep_gives_lines_with_context(bench):
    bench.put("a:b.txt", "one\r\n-F(x)\r\nthree\r\nfour\r\n")
    text = await bench.text("grep", pattern="-f(x)", literal=True, ignoreCase=True, context=1)
    assert text == "a:b.txt-1- one\na:b.txt:2: -F(x)\na:b.txt-3- three"
    assert await bench.text("grep", pattern=r"^t\w+$", path="a:b.txt") == "a:b.txt:3: three"


async def test_grep_reads_text_however_it_was_saved_and_nothing_else(bench):
    for encoding in ("utf-16", "utf-8-sig", "latin-1"):
        bench.put(encoding, "hit é\n".encode(encoding))
    bench.put("binary", b"\0\nhit")
    bench.put("large", "hit\n" + "x" * search.MAX_FILE_BYTES)
    os.mkfifo(bench.cwd / "fifo")
    names = await bench.text("grep", pattern="^hit", filesOnly=True)
    assert names.split() == ["latin-1", "utf-16", "utf-8-sig"]


async def test_ignore_files_hold_within_the_repository(bench):
    bench.put("../.gitignore", "*")
    bench.put(".gitignore", "*.log\r\nbuild/\nbad\\\n/src/gen.py\n")
    bench.put("src/.gitignore", "!keep.log")
    names = ".git/x .hidden a.log build/x src/a.py src/gen.py src/b.log src/keep.log"
    for name in names.split():
        bench.put(name, "hit")
    assert await found(bench) == [".hidden", "src/a.py", "src/keep.log"]
    assert await found(bench, path="src", glob="*.{py,md}") == ["src/a.py"]
    assert await found(bench, path="build") == ["build/x"]
    assert await bench.text("glob", pattern="**/*.log") == "src/keep.log"


async def test_a_search_shows_only_what_read_would(bench):
    for name in ("a", ".env", "../notes", "../.ssh/id", "../.config/ama/auth.json"):
        bench.put(name, "hit")
    (bench.cwd / "link").symlink_to(bench.home / "notes")
    notes = str(bench.home / "notes")
    assert await found(bench) == ["a"]
    assert await bench.text("glob", pattern="*") == "a"
    assert (
        bench.decide("glob", pattern="../*") == bench.decide("grep", pattern="a", path="~") == "ask"
    )
    assert await found(bench, path="~") == [notes, "a"]
    bench.policy = replace(bench.policy, mode="full-auto")
    assert await found(bench, path="~") == [".env", notes, "a"]


async def test_grep_stops_at_its_limit_and_cuts_no_secret(bench, secret):
    bench.put("a", f"hit{'x' * 487}{secret}\n" * 50)
    lines = (await bench.text("grep", pattern="hit", limit=2)).split("\n")
    assert len(lines) == 3
    assert "More matches" in lines[2]
    assert secret[:6] not in lines[0]


async def test_glob_lists_the_newest_first(bench):
    for age, name in enumerate(["src/b.py", "a.py", "src/deep/c.py", "src/d.md"]):
        os.utime(bench.put(name), (0, 1000 - age))
    assert await bench.text("glob", pattern="*.py") == "src/b.py\na.py\nsrc/deep/c.py"
    assert await bench.text("glob", pattern=f"{bench.cwd}/src/*") == "src/b.py\nsrc/d.md"
    assert (await bench.text("glob", pattern="src/**", limit=1)).startswith("src/b.py\n[More")


async def test_a_bad_pattern_or_path_is_a_tool_error(bench):
    with pytest.raises(ToolError, match="regex"):
        await bench.call("grep", pattern="(")
    with pytest.raises(ToolError, match="No such file"):
        await bench.call("grep", pattern="a", path="missing")


async def test_a_runaway_pattern_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "TIME_LIMIT_S", 0.3)
    bench = Bench(tmp_path, path="")
    bench.put("a", "a" * 60 + "!")
    assert "unfinished" in await bench.text("grep", pattern="(a+)+$")


@pytest.mark.parametrize(
    "pattern",
    [r"foo[[:space:]]+bar", r"[^[:digit:][:upper:]]oo[[:blank:]_]", r"\Afoo", r"bar[[:punct:]]$"],
)
async def test_grep_knows_the_usual_regex_syntax(bench, pattern):
    bench.put("a", "first\nfoo \tbar]\nlast")
    assert await bench.text("grep", pattern=pattern) == "a:2: foo \tbar]"


async def test_regex_syntax_that_python_would_misread_is_an_error(tmp_path):
    with pytest.raises(ToolError, match="regex"):
        await Bench(tmp_path, path="").call("grep", pattern="[a-z&&[^x]]")


@pytest.mark.parametrize(
    "pattern", ["app/[id]/page.tsx", r"app/\[id\]/*.tsx", "**/[id]/[o-q]age.tsx", "[^x]age.tsx"]
)
async def test_brackets_in_a_glob_also_match_themselves(bench, pattern):
    bench.put("app/[id]/page.tsx", "hit")
    assert await bench.text("glob", pattern=pattern) == "app/[id]/page.tsx"
    assert await found(bench, glob=pattern) == ["app/[id]/page.tsx"]


async def test_grep_gives_as_much_context_as_was_asked(bench):
    bench.put("a", "hit\n" + "more\n" * 20)
    assert (await bench.text("grep", pattern="hit", context=10)).endswith("a-11- more")


@pytest.mark.parametrize("glob", ["*.md, *.py", "src/*.py", "./src/**/*.py", "{root}/*.py"])
async def test_grep_takes_a_glob_as_other_tools_write_it(bench, glob):
    root = bench.put("src/a.py", "hit").parent
    bench.put("src/b.txt", "hit")
    assert await found(bench, path="src", glob=glob.format(root=root)) == ["src/a.py"]


@pytest.mark.parametrize("pattern", [r"foo\|zip", r"\<foo\>"])
async def test_gnu_greps_syntax_is_found_or_pointed_out(bench, pattern):
    bench.put("a", "foo bar")
    text = await bench.text("grep", pattern=pattern)
    assert text == "a:1: foo bar" or "not GNU grep" in text
    assert await bench.text("grep", pattern=pattern, literal=True) == "No matches."
