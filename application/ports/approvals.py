from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol

from ama.application.events import Decision, PermissionRequest

Approver = Callable[[PermissionRequest], Awaitable[Decision]]
"""Asks someone. It is never called again before it has answered or been cancelled."""


class Grants(Protocol):
    """Rules that the user allowed for good in one project, kept with the user's own files."""

    def rules(self, cwd: str) -> Sequence[str]: ...

    def add(self, cwd: str, rules: Sequence[str]) -> None: ...
