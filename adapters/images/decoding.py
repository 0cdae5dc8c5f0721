"""Decoding an image within a fixed amount of memory, whatever size it claims."""

import base64
import io
import math
import threading
import zlib
from collections.abc import Callable

from PIL import GifImagePlugin, ImageFile, JpegImagePlugin, PngImagePlugin, WebPImagePlugin
from PIL import Image as Pillow

from ama.domain.conversation.messages import Image
from ama.domain.errors import UsageError
from ama.domain.images.header import Header
from ama.domain.phrase import phrase
from ama.domain.units import MB

MAX_MEMORY_MB = 160
MAX_DECODED_PIXELS = 8_500_000
"""A 4K screen. Vendors scale anything larger down themselves."""
_MAX_SOURCE_SIDE_PX = 65535
_STRIP_PIXELS = 500_000
_WEBP_COPIES = 5  # its decoder's canvases and buffers, and Pillow's two copies
_PNG_SIGNATURE_BYTES = 8
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"
_PIXEL_LIMIT_LOCK = threading.Lock()


def _open_jpeg(file: io.BytesIO) -> ImageFile.ImageFile:
    """Pillow's limit counts the full size, although a JPEG is decoded at a fraction of it."""
    with _PIXEL_LIMIT_LOCK:
        limit, Pillow.MAX_IMAGE_PIXELS = Pillow.MAX_IMAGE_PIXELS, None
        try:
            return JpegImagePlugin.JpegImageFile(file)  # reads only the header
        finally:
            Pillow.MAX_IMAGE_PIXELS = limit


# Called directly, since `open` has a pixel limit of its own that is global to the process.
_READERS: dict[str, Callable[[io.BytesIO], ImageFile.ImageFile]] = {
    "image/png": PngImagePlugin.PngImageFile,
    "image/jpeg": _open_jpeg,
    "image/gif": GifImagePlugin.GifImageFile,
    "image/webp": WebPImagePlugin.WebPImageFile,
}


def without_damaged_metadata(png: bytes) -> bytes:
    """The PNG without its optional chunks whose checksum is wrong, which viewers skip too."""
    view, kept, kept_from, start = memoryview(png), bytearray(), 0, _PNG_SIGNATURE_BYTES
    # A chunk is its data's length, its type, its data and a checksum of the type and the data.
    while (end := start + 12 + int.from_bytes(view[start : start + 4])) <= len(png):
        kind, checksum = png[start + 4 : start + 8], int.from_bytes(view[end - 4 : end])
        if kind == b"IEND" or not kind.isalpha():
            break
        if kind[:1].islower() and zlib.crc32(view[start + 4 : end - 4]) != checksum:
            kept += view[kept_from:start]
            kept_from = end
        start = end
    return b"".join((kept, view[kept_from:])) if kept else png


def verify(header: Header, data: bytes) -> None:
    """Raise if the image is damaged: in the history, it would fail every later request."""
    picture = _READERS[header.mime_type](io.BytesIO(data))
    picture.draft(None, (1, 1))
    if header.mime_type == "image/png":
        picture.verify()
    elif _fits_memory(picture, header, data):
        picture.load()
    elif header.mime_type == "image/jpeg" and data.rfind(_JPEG_END) < data.rfind(_JPEG_SCAN):
        raise EOFError(phrase("it is cut off"))  # A WebP that is cut off does not even open.


def decoded(header: Header, data: bytes) -> Pillow.Image:
    """The picture in mode L, RGB or RGBA, shrunk to at most MAX_DECODED_PIXELS."""
    picture = _READERS[header.mime_type](io.BytesIO(data))
    factor = _shrink_factor(picture)
    picture.draft(None, (picture.width // factor or 1, picture.height // factor or 1))
    if not _fits_memory(picture, header, data):
        raise UsageError(
            phrase(
                "Shrinking this {width}x{height} image would pass the limit of {limit} MB of "
                "memory. Shrink it yourself, or save it as a baseline JPEG.",
                width=header.width,
                height=header.height,
                limit=MAX_MEMORY_MB,
            )
        )
    return _reduced(picture)


def _shrink_factor(picture: Pillow.Image) -> int:
    return max(1, math.ceil(math.sqrt(picture.width * picture.height / MAX_DECODED_PIXELS)))


def _fits_memory(picture: Pillow.Image, header: Header, data: bytes) -> bool:
    pixels = picture.width * picture.height
    source = pixels * (1 if picture.mode in ("1", "L", "P") else 4)
    if header.mime_type == "image/webp":
        source *= _WEBP_COPIES
    elif isinstance(picture, JpegImagePlugin.JpegImageFile) and picture.info.get("progressive"):
        # Every coefficient of the full-size image is held, in two bytes, however small the draft.
        samples = [across * down for _, across, down, _ in picture.layer]
        source += header.width * header.height * 2 * sum(samples) // max(1, *samples)
    result = pixels * 4 // _shrink_factor(picture) ** 2
    needed_mb = (len(data) + source + result) / MB
    return needed_mb <= MAX_MEMORY_MB and max(picture.size) <= _MAX_SOURCE_SIDE_PX


def _reduced(picture: Pillow.Image) -> Pillow.Image:
    """Shrink it strip by strip, since converting the whole would copy it at full size."""
    picture.load()
    factor, (width, height) = _shrink_factor(picture), picture.size
    opaque = "L" if Pillow.getmodebase(picture.mode) == "L" else "RGB"
    mode = "RGBA" if picture.has_transparency_data else opaque
    result = Pillow.new(mode, (math.ceil(width / factor), math.ceil(height / factor)))
    rows = factor * max(1, _STRIP_PIXELS // (width * factor))
    for top in range(0, height, rows):
        strip = picture.crop((0, top, width, min(top + rows, height)))
        if strip.mode == "I;16":  # `convert` would clip it to white
            strip = strip.point(lambda grey: grey / 256)
        result.paste(strip.convert(mode).reduce(factor), (0, top // factor))
    result.info = {name: value for name, value in picture.info.items() if name != "transparency"}
    return result


def first_frame(gif: Image) -> Image | None:
    """The first frame as a PNG, or None if the GIF cannot be read."""
    png = io.BytesIO()
    try:
        Pillow.open(io.BytesIO(base64.b64decode(gif.data)), formats=["GIF"]).save(png, "PNG")
    except (OSError, ValueError, Pillow.DecompressionBombError):
        return None
    return Image(base64.b64encode(png.getvalue()).decode(), "image/png")
