from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from ama.domain.conversation.entries import Entry, SessionHeader
from ama.domain.value import value

if TYPE_CHECKING:
    from ama.domain.cache.retention import RetentionHistory


@value
class StoredSession:
    header: SessionHeader
    entries: Sequence[Entry]
    leaf_id: str | None


class SessionLog(Protocol):
    """One session, open for writing and locked against other writers."""

    @property
    def path(self) -> str | None:
        """Where it is or will be saved; None if nowhere."""

    def append(self, entry: Entry) -> None:
        """Once this returns on a saved log, the entry survives a kill.

        A write that fails raises SessionError and leaves the file whole.
        """

    def move_leaf(self, entry_id: str | None, at_ms: int) -> None: ...

    def save(self) -> None:
        """Create the file with all that was appended, if it is not there yet."""

    def close(self) -> None: ...


class SessionStore(Protocol):
    def create(self, header: SessionHeader, *, reserve_id: bool = False) -> SessionLog:
        """The session is not written until the log's `save`.

        `reserve_id` is for an id that the user chose: it raises SessionError if another session
        of this `cwd` has the id, saved or not.
        """

    def open(self, path: str) -> tuple[SessionLog, StoredSession]:
        """Lock, mend a torn last line, and read. Raises SessionError."""

    def read(self, path: str) -> StoredSession:
        """Neither locks nor mends."""

    def header(self, path: str) -> SessionHeader | None:
        """None if the file is gone or is no session."""

    def latest(self, cwd: str) -> str | None:
        """The path of the newest session whose header has this `cwd`, sub-tasks aside."""

    def find(self, name: str, cwd: str, *, exact: bool = False) -> str | None:
        """The path for an id, a path, or the start of just one id; `cwd`'s sessions first.

        `exact` takes only a whole id in `cwd`. An ambiguous name raises SessionError.
        """


class RetentionStore(Protocol):
    """What the user's sessions have learned about long retention. Neither method raises."""

    def load(self) -> "RetentionHistory | None": ...

    def save(self, history: "RetentionHistory") -> None: ...
