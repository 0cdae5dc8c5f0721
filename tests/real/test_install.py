"""ama as a user installs it: outside the checkout, with its dependencies from the registry."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.command import Ama
from tests.support.live import relay_config
from tests.support.relay import Call, Relay, Reply

ROOT = Path(__file__).parents[2]
INSTALLED_AS = {
    "entrypoints": "ama",
    "domain": "ama/domain",
    "application": "ama/application",
    "adapters": "ama/adapters",
}
USERS_PROGRAM = """
import ama
import domain

print(domain.OWNER, ama.run("hi").text)
print(ama.__file__)
"""


class Installed(Ama):
    def __init__(self, root, program):
        super().__init__(root)
        self.program = program

    def argv(self, *args):
        return [self.program, *map(str, args)]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tracked_files(repository, *folders):
    names = run("git", "ls-files", "-z", *folders, cwd=repository).split("\0")
    return [name for name in names if (repository / name).is_file()]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that no build writes into the checkout."""
    copy = tmp_path_factory.mktemp("repository")
    for name in tracked_files(ROOT):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for command in (("init",), ("add", "."), ("commit", "--no-gpg-sign", "-m", "Copy")):
        run("git", *author, *command, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def uv(tmp_path_factory):
    home = tmp_path_factory.mktemp("uv")
    run(sys.executable, "-m", "venv", home)
    run(home / "bin/python", "-m", "pip", "install", "uv")
    env = {**os.environ, "UV_CACHE_DIR": str(home / "cache"), "UV_PYTHON_DOWNLOADS": "never"}
    return lambda *args, **more: run(home / "bin/uv", *args, cwd=home, env=env | more)


@pytest.fixture(scope="module")
def wheel(repository, uv, tmp_path_factory):
    """Built by way of the source archive, as a release is."""
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--python", sys.executable, "--out-dir", folder, repository)
    return next(folder.glob("*.whl"))


@pytest.fixture(params=["wheel", "git"])
def source(request, repository, wheel):
    return wheel if request.param == "wheel" else f"git+{repository.as_uri()}"


@pytest.fixture(params=["python3.11", "python3.13"])
def python(request):
    found = shutil.which(request.param)
    # A version manager's shim is on PATH even where its version is switched off.
    if not found or subprocess.run([found, "-V"], capture_output=True, check=False).returncode:
        pytest.skip(f"{request.param} is not on PATH")
    return found


@pytest.fixture(params=["pip", "uv"])
def environment(request, python, source, uv, tmp_path):
    """The installed command, and the Python that it runs on."""
    if request.param == "pip":
        run(python, "-m", "venv", tmp_path / "venv")
        run(tmp_path / "venv/bin/pip", "install", source, cwd=tmp_path)
        return tmp_path / "venv/bin/ama", tmp_path / "venv/bin/python"
    folders = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    uv("tool", "install", "--python", python, source, **folders)
    return tmp_path / "bin/ama", tmp_path / "tools/ama-agent/bin/python"


def test_the_wheel_holds_the_source_with_its_data_and_nothing_else(repository, wheel):
    tracked = tracked_files(repository, *INSTALLED_AS)
    # A translation is shipped compiled.
    sources = (name.partition("/") for name in tracked if not name.endswith(".po"))
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == {f"{INSTALLED_AS[folder]}/{rest}" for folder, _, rest in sources}
    assert {"ama/py.typed", "ama/adapters/catalog/data/providers.json"} <= held


def test_the_command_works_and_the_sdk_leaves_a_users_package_alone(environment, tmp_path):
    program, python = environment
    ama = Installed(tmp_path, program)
    (ama.cwd / "calc.py").write_text("print(2 - 3)\n")
    (ama.cwd / "domain").mkdir()
    (ama.cwd / "domain/__init__.py").write_text("OWNER = 'mine'\n")
    edit = Call("edit", {"path": "calc.py", "edits": [{"oldText": "-", "newText": "+"}]})
    with Relay() as relay:
        ama.configure(**relay_config(relay))
        relay.script(
            Reply(calls=[Call("read", {"path": "calc.py"})]),
            Reply(calls=[edit, Call("bash", {"command": f"{python} calc.py"})]),
            Reply("Fixed."),
        )
        done = ama("-p", "fix the sum", "--permission-mode", "full-auto")
        assert (done.returncode, done.stdout, done.stderr) == (0, "Fixed.\n", "")
        assert relay.requests[-1].tool_results[-1].text.strip() == "5"

        said, origin = run(python, "-c", USERS_PROGRAM, cwd=ama.cwd, env=ama.env).splitlines()
        assert said == "mine ok"
        assert Path(origin).is_relative_to(tmp_path)
        assert relay.rejections == []
