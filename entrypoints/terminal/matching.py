from collections.abc import Sequence

from ama.terminal.face import Option


def matching(options: Sequence[Option], query: str) -> list[int]:
    """The positions of the options that hold every word, in any case and order."""
    words = query.casefold().split()
    texts = (f"{option.label} {option.detail}".casefold() for option in options)
    return [at for at, text in enumerate(texts) if all(word in text for word in words)]
