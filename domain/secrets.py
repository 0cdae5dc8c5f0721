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

    def mask(self, text: str) -> str:
        for secret in self._known:
            text = text.replace(secret, MASK)
        return text
