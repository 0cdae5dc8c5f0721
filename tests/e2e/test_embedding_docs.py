"""The examples in the SDK's and RPC's docs run, print what they say, and pass mypy."""

import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from ama.application.events import Event
from ama.rpc.commands import METHODS, NOT_IMPLEMENTED
from ama.sdk.options import CallOptions, RunOptions
from tests.support.rpc import validator

ROOT = Path(__file__).parents[2]
PAGES = {
    name: "".join(page.read_text("utf-8") for page in sorted(ROOT.glob(f"docs/**/{name}.md")))
    for name in ("sdk", "rpc")
}
EXAMPLES = {
    f"{name}_{number}": found
    for name, page in PAGES.items()
    for number, found in enumerate(
        re.findall(r"(?:<!-- script: ([^\n]*) -->\n)?```python\n(.*?)```", page, re.S)
    )
}
TYPE_CLAIMS = """
from typing import assert_type
import ama
assert_type(ama.run("x").output, str)
assert_type(ama.run("x", output_type=list[int]).output, list[int])
ama.run("x", max_costs=1)  # type: ignore[call-overload]
ama.nothing  # type: ignore[attr-defined]
"""


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_does_what_it_says(name, ama, monkeypatch, capsys):
    script, code = EXAMPLES[name]
    (path := ama.cwd / "example.py").write_text(code)
    ama.configure(defaultModel="fake/echo")
    if code.startswith("# host.py"):
        ama.script({"steps": [{"toolCall": {"name": "ticket", "arguments": {"number": 7}}}]})
        done = ama("-p", "go", "--host", path, "--output-format", "json")
        assert "Ticket 7 is open." in done.stdout
        return
    ama.script(*json.loads(script or "[]"))
    ama.env["PATH"] = os.pathsep.join((os.path.dirname(sys.executable), ama.env["PATH"]))
    for variable in {*os.environ} - {*ama.env, "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(variable)
    for variable, value in ama.env.items():
        monkeypatch.setenv(variable, value)
    monkeypatch.chdir(ama.cwd)
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out.splitlines() == re.findall(r"# -> (.*)", code)


def test_the_examples_pass_mypy_strict(tmp_path):
    # mypy cannot follow an editable install, so it gets the package as links. They stay in one
    # place, with its cache, so that only the first run is slow.
    (package := ROOT / ".cache" / "docs" / "ama").mkdir(parents=True, exist_ok=True)
    for link in package.iterdir():
        link.unlink()
    layers = (ROOT / name for name in ("domain", "application", "adapters"))
    for source in (*(ROOT / "entrypoints").iterdir(), *layers):
        (package / source.name).symlink_to(source)
    for name, (_, code) in {**EXAMPLES, "claims": ("", TYPE_CLAIMS)}.items():
        (tmp_path / f"{name}.py").write_text(code)
    flags = ["--strict", "--follow-imports=silent", f"--cache-dir={package.parent / 'mypy'}"]
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *flags, "."],
        cwd=tmp_path,
        env={**os.environ, "MYPYPATH": str(package.parent)},
        capture_output=True,
        text=True,
    )
    assert done.stdout == f"Success: no issues found in {len(EXAMPLES) + 1} source files\n"


def test_the_json_lines_fit_the_schema():
    lines = "".join(re.findall(r"```json\n(.*?)```", PAGES["rpc"], re.S)).splitlines()
    assert lines
    for line in map(json.loads, lines):
        validator("Output" if line["type"] in ("hello", "response") else "Command").validate(line)


def test_every_command_event_and_option_is_named():
    events = [name for kind in get_args(Event) for name in get_args(kind.__annotations__["type"])]
    options = {**CallOptions.__annotations__, **RunOptions.__annotations__}
    wanted = {"rpc": [*METHODS, *NOT_IMPLEMENTED, *events], "sdk": options}
    assert [n for page, names in wanted.items() for n in names if f"`{n}`" not in PAGES[page]] == []
