"""What a face passes to the container: flags, or the arguments of an SDK client."""

import os
from collections.abc import Mapping
from dataclasses import field
from typing import Any

from ama.application.ports.system import Warn
from ama.common.presenter import word
from ama.domain.notice import Notice
from ama.domain.value import value


def _stay_quiet(message: str) -> None:
    """A library prints nothing."""


@value
class StartupOptions:
    """How ama was started. Only this class reads the process's folder and environment."""

    cwd: str = field(default_factory=os.getcwd)
    """Relative paths in these options start here."""
    environ: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)
    warn: Warn = _stay_quiet
    profile: str | None = None
    auth_file: str | None = None
    api_key: str | None = field(default=None, repr=False)
    """For the provider of `model` only."""
    model: str | None = None
    session_dir: str | None = None
    host: str | None = None
    trust: bool | None = None
    """Whether the project's hooks, skills and prompts may load. None: as saved."""
    skill_dirs: tuple[str, ...] = ()
    config: Mapping[str, Any] | None = field(default=None, repr=False)
    """Stands in for the user's and the project's config.json."""
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """The top config layer, in config.json's spelling: flags go here."""

    def notify(self, notice: Notice) -> None:
        """Warn with the words for this notice."""
        self.warn(word(notice))


def has_type(given: object, hint: Any) -> bool:
    """For the SDK, which checks its arguments before it has a container."""
    from ama.adapters.hints import type_test

    return type_test(hint)(given)
