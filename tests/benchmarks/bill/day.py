"""A scripted day: the project, the user's prompts and pauses, and the model's replies."""

import random
import re
import sysconfig
from collections import deque
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.benchmarks.peers.failure import require
from tests.support.relay import Call, Reply

FILES = 80
FILE_BYTES = range(5_000, 22_000)
PAUSE_S = (60, 3000)
STEP_S = (5, 40)
SUMMARY = Reply("## Goal\n" + "note " * 1200)
RUN_TESTS = """\
grep -oE 'def [a-z_]+' "$1" | sed "s|def |PASSED tests/test_$(basename "$1")::test_|"
echo "All tests passed."
"""


@dataclass(frozen=True)
class Work:
    """One day, and the endpoint that it is spent on."""

    prompts: int = 20
    pauses: bool = True
    window_tokens: int = 1_000_000
    implicit_cache: bool = False
    long_ttl_s: int = 3600
    read_share: float = 0.1
    """The price of a cache read, as a share of the price of input."""
    fetches_back: bool = False


class Clock:
    """The relay's time, and the file from which libfaketime gives it to the agent."""

    def __init__(self, file):
        self.file, self._offset_s = file, 0
        self.advance(0)

    def now(self):
        return self._offset_s

    def advance(self, seconds):
        self._offset_s += round(seconds)
        draft = self.file.with_suffix(".new")
        draft.write_text(f"+{self._offset_s}\n")
        draft.replace(self.file)


@cache
def _sources():
    """Real code: modules of Python's standard library."""
    root = Path(sysconfig.get_path("stdlib"))
    folders = ("", "asyncio", "email", "importlib", "multiprocessing", "json", "unittest", "xml/*")
    paths = sorted(path for folder in folders for path in root.glob(f"{folder}/*.py".lstrip("/")))
    texts = (path.read_text("utf-8") for path in paths if path.stat().st_size in FILE_BYTES)
    return [text for text in texts if text.isascii() and len(_functions(text)) >= 3]


def _functions(text):
    """The names of the functions whose opening is unique in the file."""
    return [
        name for name in re.findall(r"def ([a-z]\w+)\(", text) if text.count(f"def {name}(") == 1
    ]


class Day:
    """Plays the user and the model. The same seed gives every agent the same work."""

    def __init__(self, work, seed, project, clock):
        self._work, self._project, self._clock = work, project, clock
        self._random, self._step_times = random.Random(seed), random.Random(seed)
        self._replies, self._fetches, self._pruned = deque(), deque(), set()
        self._paths = [f"src/module_{number}.py" for number in range(FILES)]
        (project / "src").mkdir(parents=True)
        (project / "run_tests.sh").write_text(RUN_TESTS)
        for path, text in zip(self._paths, self._random.sample(_sources(), FILES), strict=True):
            (project / path).write_text(text)

    def prompts(self):
        """Each prompt, after the pause that precedes it."""
        for number in range(self._work.prompts):
            pause_s = self._random.uniform(*PAUSE_S)
            self._clock.advance(pause_s if number and self._work.pauses else 20)
            path, other = self._random.sample(self._paths, 2)
            name = self._random.choice(_functions((self._project / path).read_text()))
            self._replies.extend(_replies(path, other, name, f"{name}_v{number}"))
            yield f"Rename {name} in {path} to {name}_v{number}, check its uses, and run the tests."
            require(not self._replies, f"the agent gave up in prompt {number + 1}")

    def respond(self, request):
        if request.is_warming:
            return None
        self._clock.advance(self._step_times.uniform(*STEP_S))
        if "Summarize the conversation" in request.last_user_text:
            return SUMMARY
        for result in request.messages[-1].blocks:
            require(not result.is_error, f"a tool failed: {result.text[:300]}")
        if self._work.fetches_back:
            self._plan_fetches(request)
        return (self._fetches or self._replies).popleft()

    def _plan_fetches(self, request):
        """Ask for every fourth pruned result again, each in a step of its own."""
        for result in request.tool_results:
            if result.text.startswith("[pruned") and result.id not in self._pruned:
                self._pruned.add(result.id)
                if len(self._pruned) % 4 == 0:
                    copy = re.search(r"the text is in (.+)]$", result.text)
                    require(copy, f"a note names no file: {result.text}")
                    self._fetches.append(Reply(calls=[Call("read", {"path": copy[1]})]))


def _replies(path, other, name, new_name):
    def step(text, tool, **arguments):
        return Reply(text, calls=[Call(tool, arguments)], delta_chars=200)

    edit = {"oldText": f"def {name}(", "newText": f"def {new_name}("}
    search = f"grep -n {name} src/*.py | head -n 30"
    report = (
        f"I renamed `{name}` to `{new_name}` in {path}. I searched the project for the old name "
        f"and read {other}, which needs no change. The module's tests pass."
    )
    return (
        step(f"First I will look for uses of `{name}`.", "bash", command=search),
        step("Now the module that defines it.", "read", path=path),
        step("This module may depend on it.", "read", path=other),
        step("Only the definition has to change.", "edit", path=path, edits=[edit]),
        step("Now the tests.", "bash", command=f"sh run_tests.sh {path}"),
        Reply(report, delta_chars=200),
    )
