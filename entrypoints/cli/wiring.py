from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from ama.cli.output import warn

if TYPE_CHECKING:
    from ama.container.base import BaseWiring

W = TypeVar("W", bound="BaseWiring")


def wired(
    wiring: Callable[..., W], *, profile: str | None = None, session_dir: str | None = None
) -> W:
    """A container for a subcommand, on this process's folder and environment."""
    from ama.container.base import Launch

    return wiring(launch=Launch(warn=warn, profile=profile, session_dir=session_dir))
