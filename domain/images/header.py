"""An image's type and size, from its first bytes."""

import struct

from ama.domain.value import value

_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


@value
class Header:
    """The type of an image, and its size in pixels."""

    mime_type: str
    width: int
    height: int


def mime_type_of(data: bytes) -> str | None:
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    if data.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    if data.startswith((b"GIF87a", b"GIF89a")):
        return "image/gif"
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return "image/webp"
    return None


def image_header(data: bytes) -> Header | None:
    """None if this is no image of a known type, or ends before its size."""
    try:
        match mime_type := mime_type_of(data):
            case "image/png":
                return Header(mime_type, *struct.unpack_from(">II", data, 16))
            case "image/gif":
                return Header(mime_type, *struct.unpack_from("<HH", data, 6))
            case "image/jpeg":
                return Header(mime_type, *_jpeg_size(data))
            case "image/webp":
                return Header(mime_type, *_webp_size(data))
    except struct.error:
        pass
    return None


def _jpeg_size(data: bytes) -> tuple[int, int]:
    at = 2
    for _ in range(10_000):
        marker, length = struct.unpack_from(">xBH", data, at)
        if marker in _JPEG_FRAMES:
            height, width = struct.unpack_from(">HH", data, at + 5)
            return width, height
        at += 1 if marker == 0xFF else 2 + length
    raise struct.error("no frame header")


def _webp_size(data: bytes) -> tuple[int, int]:
    if data[12:16] == b"VP8X":
        width, height = (int.from_bytes(s, "little") for s in struct.unpack_from("3s3s", data, 24))
        return width + 1, height + 1
    if data[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", data, 26)
    return width & 0x3FFF, height & 0x3FFF
