"""The file in which sessions pool what they learn about long retention."""

import json
from contextlib import suppress
from pathlib import Path

from ama.adapters.files import make_private_folder, read_limited, write_atomically
from ama.adapters.sessions.codec import to_json_value
from ama.domain.cache.retention import RetentionHistory
from ama.domain.errors import AmaError


class RetentionFile:
    """It holds nothing that cannot be learned again, so no fault of it is reported."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def load(self) -> RetentionHistory | None:
        with suppress(OSError, ValueError, AmaError):
            data = json.loads(read_limited(self._path))
            from ama.adapters.sessions.decoding import from_json_value

            return from_json_value(RetentionHistory, data)
        return None

    def save(self, history: RetentionHistory) -> None:
        with suppress(OSError):
            make_private_folder(self._path.parent)
            write_atomically(self._path, json.dumps(to_json_value(history)).encode(), mode=0o600)
