import sys

from ama.domain.errors import UsageError

_MAX_KEY_BYTES = 64 * 1024


def read_key(name: str) -> str:
    """From stdin, so that it stays out of the shell's history. A terminal does not echo it."""
    if sys.stdin.isatty():
        import getpass

        try:
            return getpass.getpass(f"API key for {name} (hidden): ")
        except EOFError:
            return ""
    import json

    data = sys.stdin.buffer.read(_MAX_KEY_BYTES + 1)
    if len(data) > _MAX_KEY_BYTES:
        raise UsageError(f"A key is at most {_MAX_KEY_BYTES // 1024} KB. Pipe in the key alone.")
    return data.decode(json.detect_encoding(data), "replace")
