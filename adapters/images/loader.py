"""Checks an image and makes it fit the endpoint."""

import io
import math
import struct
from base64 import b64encode
from pathlib import Path

from PIL import Image as Pillow
from PIL import ImageOps

from ama.adapters.images.decoding import decoded, verify, without_damaged_metadata
from ama.domain.conversation.messages import Image
from ama.domain.errors import UsageError
from ama.domain.globs import with_home
from ama.domain.images.header import Header, image_header
from ama.domain.images.limits import (
    MAX_FILE_MB,
    MAX_MEGAPIXELS,
    MAX_SIDE_PX,
    base64_bytes,
    max_image_bytes,
    require_image_input,
)
from ama.domain.models.model import Model
from ama.domain.phrase import phrase
from ama.domain.units import MB

_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error)
_JPEG_QUALITY = 85
_TOO_LARGE = phrase(
    "The image is over the limit of {limit} MB. Make it smaller.", limit=MAX_FILE_MB
)


class PillowImageLoader:
    """Reads images, and shrinks those that the model's endpoint would refuse."""

    def __init__(self, cwd: str, home: str, *, may_resize: bool) -> None:
        self._cwd = cwd
        self._home = home
        self._may_resize = may_resize

    def load(self, path: str, model: Model) -> Image:
        require_image_input(model)
        file = Path(self._cwd, with_home(path, self._home))
        try:
            if not file.is_file():
                raise UsageError(phrase("There is no such file. Check the path."))
            if file.stat().st_size > MAX_FILE_MB * MB:
                raise UsageError(_TOO_LARGE)
            return self.fit(file.read_bytes(), model)
        except UsageError as error:
            raise UsageError(phrase("{path}: {reason}", path=path, reason=error.message)) from error
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}.") from error

    def fit(self, data: bytes, model: Model) -> Image:
        require_image_input(model)
        header, max_bytes = _checked_header(data), max_image_bytes(model)
        if header.mime_type == "image/png":
            data = without_damaged_metadata(data)
        is_too_wide = max(header.width, header.height) > MAX_SIDE_PX
        # No GIF is sent: Gemini takes none, OpenAI no animated one, and models get switched.
        is_gif = header.mime_type == "image/gif"
        try:
            if is_too_wide or (not is_gif and base64_bytes(len(data)) > max_bytes):
                self._require_resizing(header, data, max_bytes)
            elif not is_gif:
                verify(header, data)
                return Image(b64encode(data).decode(), header.mime_type)
            return self._redrawn(header, data, max_bytes)
        except (*_DAMAGE, Pillow.DecompressionBombError) as error:
            raise UsageError(
                phrase("The image is damaged ({error}). Save it again.", error=error)
            ) from error

    def _redrawn(self, header: Header, data: bytes, max_bytes: int) -> Image:
        picture = decoded(header, data)
        side = min(max(picture.size), MAX_SIDE_PX)
        is_photo = header.mime_type == "image/jpeg"
        while True:
            picture.thumbnail((side, side), reducing_gap=1.0)
            ImageOps.exif_transpose(picture, in_place=True)
            encoded = _encoded(picture, as_jpeg=is_photo)
            excess = base64_bytes(len(encoded)) / max_bytes
            if excess <= 1:
                return Image(b64encode(encoded).decode(), "image/jpeg" if is_photo else "image/png")
            self._require_resizing(header, encoded, max_bytes)
            if is_photo or picture.mode == "RGBA":
                side = int(side * 0.9 / math.sqrt(excess))
            else:
                is_photo = True  # What PNG cannot shrink keeps more of its detail as a JPEG.

    def _require_resizing(self, header: Header, data: bytes, max_bytes: int) -> None:
        if not self._may_resize:
            raise UsageError(
                phrase(
                    "The image is {width}x{height} and {size:.1f} MB as base64; this endpoint "
                    "takes {pixels} px a side and {limit} MB. Shrink it, or set images.resize "
                    'to "auto".',
                    width=header.width,
                    height=header.height,
                    size=base64_bytes(len(data)) / MB,
                    pixels=MAX_SIDE_PX,
                    limit=max_bytes // MB,
                )
            )


def _checked_header(data: bytes) -> Header:
    if len(data) > MAX_FILE_MB * MB:
        raise UsageError(_TOO_LARGE)
    header = image_header(data)
    if header is None:
        raise UsageError(
            phrase("This is not a whole PNG, JPEG, GIF or WebP image. Save it as one.")
        )
    if header.width * header.height > MAX_MEGAPIXELS * 1_000_000:
        raise UsageError(
            phrase(
                "The image is over the limit of {limit} megapixels. Shrink it.",
                limit=MAX_MEGAPIXELS,
            )
        )
    return header


def _encoded(picture: Pillow.Image, *, as_jpeg: bool) -> bytes:
    buffer = io.BytesIO()
    if as_jpeg:
        picture.save(buffer, "JPEG", quality=_JPEG_QUALITY)
    else:
        picture.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()
