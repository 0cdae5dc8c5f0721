"""A user's JSON file that is about to be rewritten, in the encoding that it came in."""

import codecs
import json
from collections.abc import Sequence
from typing import Any

from ama.adapters.config import jsonc
from ama.adapters.config.splice import spliced
from ama.adapters.files import MAX_TEXT_BYTES, decode_user_text
from ama.application.ports.config_editor import ConfigEdit
from ama.domain.errors import ConfigError
from ama.domain.units import MB


def value_of(data: bytes, source: object) -> Any:
    return jsonc.parse(decode_user_text(data, source), source)


def edited(data: bytes, edits: Sequence[ConfigEdit], source: object) -> bytes:
    """`data` must hold a valid JSON object."""
    codec: str = json.detect_encoding(data)
    if codec in ("utf-16", "utf-32"):
        # Naming the byte order keeps it, and keeps its mark as the text's first character.
        codec += "-le" if data.startswith(codecs.BOM_LE) else "-be"
    result = spliced(data.decode(codec), edits).encode(codec)
    if len(result) > MAX_TEXT_BYTES:
        raise ConfigError(
            f"The change would take {source} over the limit of {MAX_TEXT_BYTES // MB} MB. "
            "Add less, or remove what you do not use."
        )
    return result
