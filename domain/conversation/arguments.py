"""Reading the arguments that a model wrote for a tool call."""

import json
import math
from typing import Any

from ama.domain.text import well_formed

# Well under the nesting limit for JSON, since requests and session lines wrap the arguments.
MAX_DEPTH = 100


def parse_arguments(text: str) -> dict[str, Any] | None:
    """The arguments as an object; None if they are not one. Empty text means no arguments."""
    text = text.strip()
    if text in ("", "null"):
        return {}
    # Some servers send a blank `{}` before or after the real arguments.
    for candidate in dict.fromkeys((text, text.removeprefix("{}"), text.removesuffix("{}"))):
        try:
            value = storable(json.loads(candidate, strict=False))
        except (ValueError, RecursionError):
            continue
        return value if isinstance(value, dict) else None
    return None


def storable(value: Any, depth_left: int = MAX_DEPTH) -> Any:
    """A copy whose text is well formed. Raises ValueError for what JSON cannot hold."""
    if isinstance(value, str):
        return well_formed(value)
    if depth_left < 0 or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError("not storable as JSON")
    if isinstance(value, dict):
        return {well_formed(key): storable(item, depth_left - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item, depth_left - 1) for item in value]
    return value
