"""A unified diff, in bounded time."""

from collections import Counter
from collections.abc import Iterator
from difflib import unified_diff
from itertools import chain, pairwise

from ama.adapters.tools.text_file import take

MAX_DIFF_CHARS = 200_000
_CONTEXT = 3
_MAX_COMPARISONS = 20_000_000


def diff_of(name: str, before: str, after: str) -> str:
    old, new = _split(before), _split(after)
    start = max(_shared(old, new) - _CONTEXT, 0)
    old, new = old[start:], new[start:]
    end = max(_shared(old[::-1], new[::-1]) - _CONTEXT, 0)
    old, new = old[: len(old) - end], new[: len(new) - end]
    hunks = _hunks(old, new, start) if _is_affordable(old, new) else _one_hunk(old, new, start)
    lines, more = take(chain([f"--- {name}", f"+++ {name}"], hunks), MAX_DIFF_CHARS, MAX_DIFF_CHARS)
    return "\n".join([*lines, "[The rest of the diff is left out.]"] if more else lines)


def _split(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _shared(old: list[str], new: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _is_affordable(old: list[str], new: list[str]) -> bool:
    """Whether difflib would be quick: it may compare all pairs of equal lines at each change."""
    counts = Counter(new)
    popular = max(len(new) // 100 + 1, 200 if len(new) < 200 else 0)
    pairs = sum(counts[line] for line in old if counts[line] <= popular)
    changes = len(set(pairwise(old)) - set(pairwise(new)))
    return (pairs + len(old)) * (changes + 1) <= _MAX_COMPARISONS


def _hunks(old: list[str], new: list[str], start: int) -> Iterator[str]:
    for line in list(unified_diff(old, new, n=_CONTEXT, lineterm=""))[2:]:
        if line.startswith("@@"):
            _, removed, added, _ = line.split()
            yield f"@@ {_shifted(removed, start)} {_shifted(added, start)} @@"
        else:
            yield line


def _shifted(span: str, start: int) -> str:
    first, comma, count = span[1:].partition(",")
    return f"{span[0]}{int(first) + start}{comma}{count}"


def _one_hunk(old: list[str], new: list[str], start: int) -> Iterator[str]:
    yield f"@@ -{start + bool(old)},{len(old)} +{start + bool(new)},{len(new)} @@"
    if len(old) == len(new):
        for a, b in zip(old, new, strict=True):
            yield from (f" {a}",) if a == b else (f"-{a}", f"+{b}")
    else:
        yield from (f"-{line}" for line in old)
        yield from (f"+{line}" for line in new)
