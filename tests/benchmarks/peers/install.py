"""Puts the peers and a clean wheel install of ama in .cache/bench."""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from tests.benchmarks.peers.failure import require

CHECKOUT = Path(__file__).parents[3]
CACHE = CHECKOUT / ".cache" / "bench"
NODE, PI, LIBRARIES, AMA = (CACHE / name for name in ("node", "pi", "peers", "ama"))
PI_PACKAGE = "@earendil-works/pi-coding-agent"
LIBRARY_PACKAGES = ("openai", "anthropic", "pydantic-ai-slim", "litellm")


def install():
    """Peers are installed once: delete the folder to get newer ones. ama is always rebuilt."""
    install_pi()
    _once(LIBRARIES, " ".join(LIBRARY_PACKAGES), _install_libraries)
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    _once(AMA, " ".join(project["dependencies"]), lambda: _create_venv(AMA))
    _install_ama()


def install_pi():
    CACHE.mkdir(parents=True, exist_ok=True)
    _once(NODE, "nodejs>=22", _install_node)
    _once(PI, PI_PACKAGE, _install_pi)


def _once(folder, recipe, build):
    stamp, recipe = folder / ".installed", f"{sys.version}\n{recipe}"
    if stamp.exists() and stamp.read_text() == recipe:
        return
    print(f"Installing into {folder.relative_to(CHECKOUT)}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    build()
    stamp.write_text(recipe)


def _install_node():
    conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    require(conda, "Node comes from conda-forge. Install micromamba, or pass --no-peers.")
    _run(
        conda, "create", "-y", "-p", NODE, "--override-channels", "-c", "conda-forge", "nodejs>=22"
    )


def _install_pi():
    env = os.environ | {"PATH": f"{NODE / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    _run(NODE / "bin/npm", "install", "--prefix", PI, "--no-audit", f"{PI_PACKAGE}@latest", env=env)


def _install_libraries():
    _create_venv(LIBRARIES)
    _pip(LIBRARIES, "install", *LIBRARY_PACKAGES)


def _install_ama():
    print("Building ama's wheel", file=sys.stderr)
    listing = _run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    with tempfile.TemporaryDirectory() as scratch:
        source, wheels = Path(scratch, "source"), Path(scratch, "wheels")
        for name in listing.split("\0"):
            if (CHECKOUT / name).is_file():
                (source / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(CHECKOUT / name, source / name)
        _pip(AMA, "wheel", "--no-deps", "--wheel-dir", wheels, source)
        _pip(AMA, "uninstall", "--yes", "ama-agent")
        _pip(AMA, "install", "--compile", *wheels.glob("*.whl"))


def _create_venv(folder):
    _run(sys.executable, "-m", "venv", folder)


def _pip(venv, *args):
    # -I, or pip would take the checkout's egg-info for an installed ama.
    _run(venv / "bin/python", "-I", "-m", "pip", *args)


def _run(*argv, env=None):
    done = subprocess.run(argv, cwd=CHECKOUT, env=env, capture_output=True, text=True, check=False)
    command = " ".join(map(str, argv))
    require(done.returncode == 0, f"`{command}` failed:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout
