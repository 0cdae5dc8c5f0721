"""Finds the language setting without checking the files, so that their faults are shown in it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ama.adapters.files import read_user_text
from ama.domain.config import Paths
from ama.domain.errors import AmaError
from ama.domain.phrase import phrase


def configured_languages(
    paths: Paths, profile: Path | None, given: object = None
) -> Iterator[tuple[str, object]]:
    """Each setting with its source, the strongest first."""
    host = _read(profile, holding="")
    if isinstance(host, dict):
        yield phrase("the profile's language"), host.get("language")
    layer = host.get("config") if isinstance(host, dict) else None
    layer = _read(Path(layer)) if isinstance(layer, str) else layer
    project = _read(paths.project_config_file) if given is None else None
    user = _read(paths.config_file) if given is None else given
    for config in (project, layer, user):
        match config:
            case {"ui": {"language": language}}:
                yield "ui.language", language


def _read(path: Path | None, holding: str = "language") -> object:
    with suppress(AmaError, OSError, ValueError):
        # Few files have the word, and loading the parser would slow `--help` down.
        if path and path.is_file() and holding in read_user_text(path):
            from ama.adapters.config import jsonc

            return jsonc.read(path)
    return None
