"""Masking the keys and tokens that ama holds."""

from collections.abc import Iterator
from typing import Any

from ama.domain.errors import AmaError
from ama.domain.text import map_strings

MASK = "[ama:secret]"
MIN_SECRET_CHARS = 12
_PIECE = 16
"""This many characters in a row of a secret are masked, as the whole would be."""
# Every piece contains a block that starts at a multiple of the stride.
_BLOCK = 8
_STRIDE = _PIECE - _BLOCK + 1
_MAX_PROBES = 32


def _slices(text: str, size: int, step: int = 1) -> Iterator[str]:
    return (text[at : at + size] for at in range(0, len(text) - size + 1, step))


class Secrets:
    """The keys and tokens that this process holds, so that no output repeats one."""

    def __init__(self) -> None:
        self._known: list[str] = []
        self._short: list[str] = []
        self._pieces: set[str] = set()
        self._blocks: set[str] = set()
        self._probes: list[str] = []

    def add(self, secret: str | None) -> None:
        if not secret or len(secret) < MIN_SECRET_CHARS or secret in self._known:
            return
        self._known = sorted([*self._known, secret], key=len, reverse=True)
        if len(secret) < _PIECE:
            self._short.append(secret)
        else:
            self._pieces.update(_slices(secret, _PIECE))
            self._blocks.update(_slices(secret, _BLOCK))
            self._probes += _slices(secret, _BLOCK, _STRIDE)

    @property
    def longest(self) -> int:
        """The length of the longest secret; 0 if there is none."""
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
        if len(text) < MIN_SECRET_CHARS or not (spans := self.spans(text)):
            return text
        return _masked(text, spans, 0, len(text))

    def spans(self, text: str) -> list[tuple[int, int]]:
        """The start and end of each stretch to mask, in order."""
        found = [(at, at + _PIECE) for at in self._piece_starts(text)]
        for secret in self._short:
            at = -1
            while (at := text.find(secret, at + 1)) >= 0:
                found.append((at, at + len(secret)))
        spans: list[tuple[int, int]] = []
        for start, end in sorted(found):
            if spans and start < spans[-1][1]:
                spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
            else:
                spans.append((start, end))
        return spans

    def _piece_starts(self, text: str) -> Iterator[int]:
        # A few substring searches clear most text. With long tokens, the scan below is quicker.
        if len(self._probes) <= _MAX_PROBES and not any(map(text.__contains__, self._probes)):
            return
        blocks = self._blocks
        for at in range(0, len(text), _STRIDE):
            if text[at : at + _BLOCK] in blocks:
                starts = range(max(0, at - _STRIDE + 1), at + 1)
                yield from (each for each in starts if text[each : each + _PIECE] in self._pieces)


class StreamMask:
    """Masks text that arrives in chunks. What may be the start of a secret is held back."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._passed = ""
        self._held = ""
        self._ends_masked = False

    def feed(self, chunk: str, *, final: bool = False) -> str:
        """The text that can be shown now."""
        new = self._held + chunk
        # A piece may have begun in the text that was already passed on.
        text, start = self._passed + new, len(self._passed)
        end = len(text) if final else start + self._secrets.opening_at_end(new)
        self._passed, self._held = text[max(0, end - _PIECE) : end], text[end:]
        spans = [span for span in self._secrets.spans(text) if span[1] > start and span[0] < end]
        if start == end:
            return ""
        shown = _masked(text, spans, start, end)
        if spans and spans[0][0] < start and self._ends_masked:
            shown = shown.removeprefix(MASK)
        self._ends_masked = bool(spans) and spans[-1][1] >= end
        return shown


def _masked(text: str, spans: list[tuple[int, int]], start: int, end: int) -> str:
    """`text[start:end]`, with the mask in place of each span."""
    kept = []
    for span_start, span_end in spans:
        kept.append(text[start:span_start])
        start = span_end
    return MASK.join([*kept, text[start:end]])
