"""Which earlier images must go so that a request still fits."""

from base64 import b64decode
from collections.abc import Sequence

from ama.domain.conversation.messages import Image, Message, SystemMessage, Text
from ama.domain.models.model import Model

OMITTED_IMAGE = "[earlier image omitted to fit request size]"

# Each removal re-bills the history after it, so one removal makes room for many turns.
_REFILL_SHARE = 0.6
_CROWD = 20
_MAX_SIDE_IN_CROWD_PX = 2000

_Images = dict[int, list[Image]]


def over_budget(messages: Sequence[Message], model: Model) -> list[int]:
    """Positions of the messages whose images are to be replaced. Never the newest with any."""
    images: _Images = {}
    for at, message in enumerate(messages):
        for block in () if isinstance(message, SystemMessage) else message.content:
            if isinstance(block, Image):
                images.setdefault(at, []).append(block)
    return sorted(images.keys() - _kept(images, messages, model).keys()) if images else []


def _kept(images: _Images, messages: Sequence[Message], model: Model) -> _Images:
    from ama.domain.images import limits

    newest, largest = max(images), limits.max_image_bytes(model)
    kept = {
        at: found
        for at, found in images.items()
        if at == newest or all(len(image.data) <= largest for image in found)
    }
    text_bytes, budget = _text_bytes(messages), limits.max_request_bytes(model)
    sizes = {at: sum(len(image.data) for image in found) for at, found in kept.items()}
    if sum(sizes.values()) + text_bytes > budget:
        _drop_oldest(kept, sizes, budget * _REFILL_SHARE - text_bytes - 1)
    counts = {at: len(found) for at, found in kept.items()}
    count = sum(counts.values())
    if count > _CROWD and any(_is_large(image) for found in kept.values() for image in found):
        _drop_oldest(kept, counts, _CROWD)
    elif count > limits.max_image_count(model):
        _drop_oldest(kept, counts, limits.max_image_count(model) * _REFILL_SHARE)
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
    from ama.domain.images.header import image_header

    # A JPEG's size comes after its metadata, which may be long.
    for chars in (1024, 128 * 1024, len(image.data)):
        try:
            header = image_header(b64decode(image.data[:chars]))
        except ValueError:
            return False
        if header:
            return max(header.width, header.height) > _MAX_SIDE_IN_CROWD_PX
    return False
