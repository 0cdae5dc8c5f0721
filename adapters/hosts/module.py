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
from ama.domain.phrase import phrase


async def load_host(path: Path, api: Host) -> None:
    """Run the file, then its `create(api)`."""
    if not path.is_file():
        raise HostError(phrase("The host module {path} does not exist. Check the path.", path=path))
    try:
        with redirect_stdout(sys.stderr):
            created = _create_of(_run(path))(api)
            if inspect.isawaitable(created):
                await created
    except HostError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = phrase("{path}, line {line},", path=path, line=lines[-1]) if lines else path
        raise HostError(
            phrase(
                "The host module {place} failed: {kind}: {error}. Mend it, or start without it.",
                place=place,
                kind=type(error).__name__,
                error=error,
            )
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
            phrase(
                "{path} is written for host API {wanted!r}, and this ama has {host_api}. Update "
                "the one that is older.",
                path=module.__file__,
                wanted=wanted,
                host_api=HOST_API,
            ),
            code="host_api_version",
        )
    create: Callable[[Host], object] | None = getattr(module, "create", None)
    if not callable(create):
        raise HostError(
            phrase("{path} has no function create(api). Add one.", path=module.__file__)
        )
    return create
