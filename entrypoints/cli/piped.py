import json
import sys
import threading

from ama.cli.output import note
from ama.domain.errors import UsageError
from ama.domain.units import MB

_MAX_BYTES = 32 * MB
_NOTICE_AFTER_S = 2.0


def piped_text() -> str:
    """All of stdin, unless it is a terminal."""
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    waiting = "Waiting for piped input to end. Pass --no-stdin to go without it."
    notice = threading.Timer(_NOTICE_AFTER_S, note, [waiting])
    notice.start()
    try:
        data = sys.stdin.buffer.read(_MAX_BYTES + 1)
    finally:
        notice.cancel()
    if len(data) > _MAX_BYTES:
        raise UsageError("The piped input is over 32 MB. Save it and name the file in the prompt.")
    return data.decode(json.detect_encoding(data), "replace").replace("\r\n", "\n").rstrip()
