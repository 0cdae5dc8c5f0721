"""Mending JSON that the SDK's parser refuses."""

import re

_HALF = rb"(?i)\\ud[89a-f][0-9a-f]{2}"
_ESCAPE = _HALF + rb"(?:(?<=d[89ab]..)\\ud[c-f][0-9a-f]{2})?|\\\\"


def without_half_characters(lines: bytes) -> bytes:
    """JavaScript writes half of an emoji where it has cut a string. That becomes U+FFFD."""

    def mended(escape: re.Match[bytes]) -> bytes:
        return rb"\ufffd" if re.fullmatch(_HALF, escape[0]) else escape[0]

    return re.sub(_ESCAPE, mended, lines) if re.search(_HALF, lines) else lines
