"""The Python file that `--host` or a profile names."""

import inspect
import sys
import traceback
import uuid
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from types import ModuleType

from ama.application.host import HOST_API, Host
from ama.domain.errors import HostError


async def load_host(path: Path, api: Host) -> None:
    """Run the file, then its `create(api)`."""
    if not path.is_file():
        raise HostError(f"The host module {path} does not exist. Check the path.")
    try:
        with redirect_stdout(sys.stderr):
            created = _create_of(_run(path))(api)
            if inspect.isawaitable(created):
                await created
    except HostError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}," for frame in frames if frame.filename == str(path)]
        raise HostError(
            f"The host module {path}{''.join(lines[-1:])} failed: "
            f"{type(error).__name__}: {error}. Mend it, or start without it."
        ) from error


def _run(path: Path) -> ModuleType:
    module = ModuleType(f"ama_host_{uuid.uuid4().hex}")
    # Stdout carries ama's answer, so what the host prints goes beside ama's own notes.
    vars(module).update(__file__=str(path), print=partial(print, file=sys.stderr))
    sys.modules[module.__name__] = module  # Dataclasses and pydantic look their module up.
    # As for a script, the files beside it can be imported; last, so that they shadow nothing.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _create_of(module: ModuleType) -> Callable[[Host], object]:
    if (wanted := getattr(module, "host_api", HOST_API)) != HOST_API:
        raise HostError(
            f"{module.__file__} is written for host API {wanted!r}, and this ama has {HOST_API}. "
            "Update the one that is older.",
            code="host_api_version",
        )
    create: Callable[[Host], object] | None = getattr(module, "create", None)
    if not callable(create):
        raise HostError(f"{module.__file__} has no function create(api). Add one.")
    return create
