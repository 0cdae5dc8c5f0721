from typing import Protocol

from ama.domain.report.bill import SessionBill
from ama.domain.report.totals import SessionTotals
from ama.domain.value import value


@value
class SessionSummary:
    id: str
    path: str
    cwd: str
    name: str | None
    first_prompt: str
    """On one line, and cut short."""
    modified_at: int
    """Epoch milliseconds."""
    is_subtask: bool = False
    is_one_shot: bool = False
    is_empty: bool = False
    """An editor opened it, and nothing was said."""

    @property
    def is_conversation(self) -> bool:
        """Whether a person would want to go on with it."""
        return not (self.is_subtask or self.is_empty)


class SessionArchive(Protocol):
    """Saved sessions in bulk. A file that is damaged or gone raises SessionError."""

    def paths(self, cwd: str | None = None) -> list[str]:
        """By creation, newest first. With `cwd`, those of that folder and perhaps a few more."""

    def modified_at(self, path: str) -> int: ...

    def summary(self, path: str) -> SessionSummary: ...

    def bill(self, path: str) -> SessionBill: ...

    def parent_of(self, path: str) -> str | None:
        """The session that ran this sub-task. None if it is no sub-task, or does not say."""


class SessionTrash(Protocol):
    def put(self, path: str, at_ms: int) -> None:
        """Raises SessionError, with the code `session_locked` if the session is in use."""

    def purge(self, before_ms: int) -> int:
        """Delete the sessions put here before then, with their tool output. Says how many."""

    def purge_pasted_images(self, before_ms: int) -> int: ...


class TotalsCache(Protocol):
    """Keeps the totals of sessions from one run to the next. It may forget, and never fails."""

    def load(self) -> None: ...

    def get(self, path: str) -> SessionTotals | None:
        """None if the session has changed since the `get` that came before its `put`."""

    def put(self, path: str, totals: SessionTotals) -> None: ...

    def save(self) -> None: ...
