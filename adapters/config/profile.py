"""The file that `--profile` names."""

import os
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from ama.adapters.catalog.rows import Row
from ama.adapters.config import jsonc
from ama.adapters.config.file_format import FileFormat
from ama.adapters.config.shapes import (
    ANY_OBJECT,
    FLAG,
    NAME,
    VERSION,
    array,
    either,
    key,
    record,
    text_where,
)
from ama.application.ports.system import Warn
from ama.domain.config import Profile
from ama.domain.errors import ConfigError
from ama.domain.phrase import phrase
from ama.domain.text import camel_case

# A host cannot know the folder that ama will run in.
_PATH = text_where(os.path.isabs, phrase("should be an absolute path"))

PROFILE = FileFormat(
    record(
        version=VERSION,
        host=key(_PATH, "A host module."),
        instructions=key(array(_PATH), "Files added to the system prompt."),
        skillDirs=key(array(_PATH), "More folders of skills."),
        promptDirs=key(array(_PATH), "More folders of prompt templates."),
        hooksFile=key(_PATH, "Hooks that run beside the user's."),
        authFile=key(_PATH, "Keys that outrank the user's. Logins are saved here."),
        authEnv=key(FLAG, "`false` hides key and base-URL variables from ama.", default=True),
        sessionDir=key(_PATH, "Where sessions are saved."),
        config=key(
            either(_PATH, ANY_OBJECT, rule=phrase("should be an absolute path or an object")),
            "A config layer above the user's, or the path of its file.",
        ),
        trustProject=key(FLAG, "Whether the project's hooks, skills and prompts may load."),
        language=key(NAME, "The language of ama's own words. It outranks `ui.language`."),
    )
)


def read_profile(path: Path, warn: Warn) -> Profile:
    try:
        written = PROFILE.check(jsonc.read(path), path, warn)
    except FileNotFoundError:
        raise ConfigError(
            phrase("The profile {path} does not exist. Check --profile.", path=path)
        ) from None
    given = {
        each.name: written.get(camel_case(each.name), each.default) for each in fields(Profile)
    }
    values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in given.items()}
    return Profile(**values)


def without_key_variables(
    environ: Mapping[str, str], providers: Mapping[str, Row]
) -> dict[str, str]:
    """The environment as `authEnv: false` leaves it."""
    named = {name for row in providers.values() for name in row.get("envKeys", ())}
    return {
        name: value
        for name, value in environ.items()
        if name not in named
        and not name.endswith(("_API_KEY", "_BASE_URL"))
        and not name.startswith("AMA_API_KEY_")
    }
