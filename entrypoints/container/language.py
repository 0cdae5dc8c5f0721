"""Reads the language setting before anything else, as even `--help` depends on it."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ama.adapters.config.language import configured_languages
from ama.adapters.config.paths import find_paths


def language_settings(
    environ: Mapping[str, str], profile: str | None
) -> Iterator[tuple[str, object]]:
    return configured_languages(find_paths(environ, "."), Path(profile) if profile else None)
