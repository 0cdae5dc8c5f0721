from typing import Any

from ama.domain.errors import AmaError
from ama.domain.text import map_strings

MASK = "[ama:secret]"
MIN_SECRET_CHARS = 12


class Secrets:
    """The keys and tokens that this process holds, so that no output repeats one."""

    def __init__(self) -> None:
        self._known: list[str] = []

    def add(self, secret: str | None) -> None:
        if secret and len(secret) >= MIN_SECRET_CHARS and secret not in self._known:
            # Longest first: one secret may contain another.
            self._known = sorted([*self._known, secret], key=len, reverse=True)

    @property
    def longest(self) -> int:
        """How much of a stream to hold back so that no secret is cut in two."""
        return len(self._known[0]) if self._known else 0

    def opening_at_end(self, text: str) -> int:
        """Where the text ends in what may be the start of a secret; its length if nowhere."""
        earliest = len(text)
        for secret in self._known:
            at = text.find(secret[0], -len(secret))
            while at >= 0 and not secret.startswith(text[at:]):
                at = text.find(secret[0], at + 1)
            if 0 <= at < earliest:
                earliest = at
        return earliest

    def mask_data(self, data: Any) -> Any:
        return map_strings(data, self.mask)

    def mask_error(self, error: AmaError) -> None:
        """In place, so that it keeps its type and details. Its `repr` shows `args`."""
        error.message = self.mask(error.message)
        error.args = (error.message,)

    def mask(self, text: str) -> str:
        for secret in self._known:
            text = text.replace(secret, MASK)
        return text
