import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress


def open_browser(url: str, environ: Mapping[str, str]) -> None:
    """Try to open a desktop browser. `webbrowser` would start lynx in the terminal and block."""
    with suppress(OSError):
        if program := environ.get("BROWSER") or _desktop_opener(environ):
            silent = subprocess.DEVNULL
            subprocess.Popen(
                [program, url],
                stdin=silent,
                stdout=silent,
                stderr=silent,
                env=environ,
                start_new_session=True,
            )
        elif sys.platform == "win32":
            os.startfile(url)


def _desktop_opener(environ: Mapping[str, str]) -> str | None:
    has_display = environ.get("DISPLAY") or environ.get("WAYLAND_DISPLAY")
    return {"darwin": "open", "win32": None}.get(sys.platform, "xdg-open" if has_display else None)
