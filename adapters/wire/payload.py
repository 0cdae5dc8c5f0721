"""JSON to and from the wire."""

import json
import math
from typing import Any

from pydantic_core import PydanticSerializationError, from_json, to_json

from ama.domain.phrase import phrase
from ama.domain.text import well_formed
from ama.domain.units import MB

Json = dict[str, Any]
MAX_PAYLOAD_BYTES = 32 * MB
_MAX_COUNT = 10**12


def load(data: bytes) -> Any:
    """Raises ValueError, also for nesting past 200 levels."""
    try:
        return from_json(data)
    except ValueError as error:
        if "recursion limit" not in str(error):
            # The fast parser refuses half an emoji, which servers do send.
            try:
                return json.loads(data.decode("utf-8-sig", "replace"), strict=False)
            except RecursionError:
                pass
        raise ValueError(phrase("JSON is nested past the limit of 200 levels")) from None


def dump(value: Any) -> bytes:
    try:
        return to_json(value, fallback=dict)
    except PydanticSerializationError:
        return well_formed(dump_text(value)).encode()


def dump_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=dict)


def as_text(value: object) -> str:
    """A field that should be text; anything else counts as absent."""
    return well_formed(value) if isinstance(value, str) else ""


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_amount(value: object) -> float | None:
    """A number that is finite and not negative, also when it is written as text."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        amount = float(value)
    except (ValueError, OverflowError):
        return None
    return amount if math.isfinite(amount) and 0 <= amount < _MAX_COUNT else None


def count_at(source: Json, *paths: str) -> int | None:
    """The largest count at these dotted paths, since relays fill unused names with 0."""
    found = []
    for path in paths:
        value: object = source
        for key in path.split("."):
            value = as_object(value).get(key)
        if (amount := as_amount(value)) is not None:
            found.append(int(amount))
    return max(found, default=None)
