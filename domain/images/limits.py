"""Size limits for images, and which earlier ones must go so that a request still fits.

Bytes are counted after base64.
"""

from base64 import b64decode
from collections.abc import Sequence

from ama.domain.conversation.messages import Image, Message, SystemMessage, Text
from ama.domain.errors import UsageError
from ama.domain.images.header import image_header
from ama.domain.models.model import Model
from ama.domain.phrase import phrase
from ama.domain.units import MB

MAX_SIDE_PX = 8000
MAX_FILE_MB = 100
MAX_MEGAPIXELS = 200

_IMAGE_MB_BY_HOST = {
    "api.anthropic.com": 10,
    "api.openai.com": 20,
    "generativelanguage.googleapis.com": 20,
}

OMITTED_IMAGE = "[earlier image omitted to fit request size]"

# Each removal re-bills the history after it, so one removal makes room for many turns.
_REFILL_SHARE = 0.6
_MANY = 20  # With more images than this, each may have only the smaller side below.
_MAX_SIDE_OF_MANY_PX = 2000

_Images = dict[int, list[Image]]


def max_image_bytes(model: Model) -> int:
    return _IMAGE_MB_BY_HOST.get(model.host, 5) * MB


def max_request_bytes(model: Model) -> int:
    return (32 if model.api == "anthropic-messages" else 20) * MB


def max_image_count(model: Model) -> int:
    if model.api != "anthropic-messages":
        return 1500
    return 600 if (model.context_window or 0) > 200_000 else 100


def base64_bytes(raw_bytes: int) -> int:
    return (raw_bytes + 2) // 3 * 4


def require_image_input(model: Model) -> None:
    if not model.accepts_images:
        raise UsageError(
            phrase("{model} does not accept images. Switch to a model that does.", model=model.ref)
        )


def over_budget(messages: Sequence[Message], model: Model) -> list[int]:
    """The positions of the messages that must lose their images. The newest images stay."""
    images: _Images = {}
    for at, message in enumerate(messages):
        for block in () if isinstance(message, SystemMessage) else message.content:
            if isinstance(block, Image):
                images.setdefault(at, []).append(block)
    return sorted(images.keys() - _kept(images, messages, model).keys()) if images else []


def _kept(images: _Images, messages: Sequence[Message], model: Model) -> _Images:
    newest, largest = max(images), max_image_bytes(model)
    kept = {
        at: found
        for at, found in images.items()
        if at == newest or all(len(image.data) <= largest for image in found)
    }
    text_bytes, budget = _text_bytes(messages), max_request_bytes(model)
    sizes = {at: sum(len(image.data) for image in found) for at, found in kept.items()}
    if sum(sizes.values()) + text_bytes > budget:
        _drop_oldest(kept, sizes, budget * _REFILL_SHARE - text_bytes - 1)
    counts = {at: len(found) for at, found in kept.items()}
    count = sum(counts.values())
    if count > _MANY and any(_is_large(image) for found in kept.values() for image in found):
        _drop_oldest(kept, counts, _MANY)
    elif count > max_image_count(model):
        _drop_oldest(kept, counts, max_image_count(model) * _REFILL_SHARE)
    return kept


def _drop_oldest(kept: _Images, weights: dict[int, int], room: float) -> None:
    total = sum(weights.values())
    for at in list(kept)[:-1]:
        if total > room:
            total -= weights[at]
            del kept[at]


def _text_bytes(messages: Sequence[Message]) -> int:
    contents = (each.content for each in messages if not isinstance(each, SystemMessage))
    return sum(
        len(block.text) for blocks in contents for block in blocks if isinstance(block, Text)
    )


def _is_large(image: Image) -> bool:
    # A JPEG's size comes after its metadata, which may be long.
    for chars in (1024, 128 * 1024, len(image.data)):
        try:
            header = image_header(b64decode(image.data[:chars]))
        except ValueError:
            return False
        if header:
            return max(header.width, header.height) > _MAX_SIDE_OF_MANY_PX
    return False
