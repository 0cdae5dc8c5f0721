"""Installs that happen once, however many test runs ask for them."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

CACHE = Path(__file__).resolve().parents[3] / ".cache" / "real"


def installed(name: str, version: str, install: Callable[[Path], object]) -> Path:
    """The folder that `install` filled. An interrupted or outdated install starts over."""
    folder = CACHE / name
    stamp = folder / ".installed"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not stamp.exists() or stamp.read_text() != version:
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            stamp.write_text(version)
    return folder


def run(program: str | Path, *arguments: str | Path) -> None:
    if not shutil.which(program):
        raise RuntimeError(f"These tests need `{program}`. Install it and put it on PATH.")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{program} exited with {done.returncode}:\n{done.stdout}{done.stderr}")


def make_venv(folder: Path, *packages: str) -> None:
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin" / "pip", "install", *packages)


def from_conda(name: str, package: str) -> Path:
    """The folder with the programs of a conda-forge package."""

    def install(folder: Path) -> None:
        run(
            "micromamba", "create", "--yes", "--prefix", folder, "--channel", "conda-forge", package
        )

    return installed(name, package, install) / "bin"
