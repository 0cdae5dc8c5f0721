from typing import Protocol

from ama.domain.report.totals import SessionTotals


class TotalsCache(Protocol):
    """Keeps the totals of sessions from one run to the next. It may forget, and never fails."""

    def load(self) -> None: ...

    def get(self, path: str) -> SessionTotals | None:
        """None if the session has changed since the `get` that came before its `put`."""

    def put(self, path: str, totals: SessionTotals) -> None: ...

    def save(self) -> None: ...
