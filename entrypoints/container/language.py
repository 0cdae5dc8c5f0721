"""Reads the language setting before anything else, as even `--help` depends on it."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ama.adapters.config.language import configured_languages
from ama.adapters.config.paths import find_paths


def language_settings(
    environ: Mapping[str, str], profile: str | None, cwd: str = ".", config: object = None
) -> Iterator[tuple[str, object]]:
    """`config` stands in for the user's and the project's files, as in the SDK."""
    profile_file = Path(cwd, profile) if profile else None
    return configured_languages(find_paths(environ, cwd), profile_file, config)
