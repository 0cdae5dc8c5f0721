"""The environment of a command in the sandbox: no keys, and caches that it can write."""

import os
import re
from collections.abc import Mapping, Sequence

from ama.adapters.shell.sandbox.layout import is_under
from ama.domain.secrets import Secrets

_SECRET_NAME = (
    r"(^|_)((API_?)?KEY|TOKEN|CREDENTIALS?)$|PASS(WORD|WD|PHRASE)$|^MYSQL_PWD$|(^|_)SECRET(_|$)"
)
_CACHES = (
    "CCACHE_DIR",
    "GOCACHE",
    "PIP_CACHE_DIR",
    "POETRY_CACHE_DIR",
    "UV_CACHE_DIR",
    "YARN_CACHE_FOLDER",
    "npm_config_cache",
)


def without_keys(environ: Mapping[str, str], secrets: Secrets) -> dict[str, str]:
    """Leaves out the variables that hold one of ama's keys, or are named like a secret."""
    return {
        name: text
        for name, text in environ.items()
        if not (re.search(_SECRET_NAME, name.upper()) or secrets.spans(text))
    }


def cache_variables(
    environ: Mapping[str, str], temp: str, writable: Sequence[str]
) -> dict[str, str]:
    """Points package caches into the temporary folder, unless one is in a writable place."""
    return {
        name: os.path.join(temp, "cache", name.lower())
        for name in _CACHES
        if not (name in environ and is_under(environ[name], writable))
    }


def git_setting(environ: Mapping[str, str], key: str, text: str) -> dict[str, str]:
    """The variables that add one git setting to those in the environment."""
    given = environ.get("GIT_CONFIG_COUNT", "")
    count = int(given) if given.isdecimal() else 0
    return {
        "GIT_CONFIG_COUNT": str(count + 1),
        f"GIT_CONFIG_KEY_{count}": key,
        f"GIT_CONFIG_VALUE_{count}": text,
    }
