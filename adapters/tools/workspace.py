"""What the tools of one session share."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from ama.adapters.files import make_private_folder
from ama.application.ports.images import ImageLoader
from ama.domain.errors import ToolError
from ama.domain.globs import is_within, with_home
from ama.domain.secrets import MASK, Secrets
from ama.domain.settings import ToolSettings

MAX_LINES = 2000
_MAX_CHARS = 50 * 1024
_NOTE_CHARS = 500


class Workspace:
    def __init__(
        self,
        *,
        cwd: str,
        home: str,
        output_dir: Path,
        environ: Mapping[str, str],
        settings: ToolSettings,
        secrets: Secrets,
        images: Callable[[], ImageLoader],
    ) -> None:
        self.cwd = os.path.realpath(cwd)
        self.home = home
        self.output_dir = output_dir
        self.environ = environ
        self.settings = settings
        self.secrets = secrets
        self.images = images
        self._seen: dict[str, tuple[int, int]] = {}

    @property
    def max_chars(self) -> int:
        """Room for output, so that it and its notes need no clipping in the middle."""
        return min(_MAX_CHARS, max(self.settings.max_tool_result_chars - _NOTE_CHARS, _NOTE_CHARS))

    def resolve(self, path: str) -> str:
        if "\0" in path:
            raise ToolError("A path cannot hold a NUL character.")
        return os.path.realpath(os.path.join(self.cwd, with_home(path, self.home)))

    def shown(self, path: str) -> str:
        if not is_within(path, self.cwd):
            return path
        return path[len(self.cwd) :].lstrip(os.sep).replace(os.sep, "/") or "."

    def note_seen(self, path: str, status: os.stat_result) -> None:
        self._seen[path] = (status.st_mtime_ns, status.st_size)

    def require_seen(self, path: str, status: os.stat_result) -> None:
        if path not in self._seen:
            raise ToolError(f"Read {self.shown(path)} before changing it.")
        if self._seen[path] != (status.st_mtime_ns, status.st_size):
            raise ToolError(f"{self.shown(path)} has changed since you read it. Read it again.")

    def create_output(self, suffix: str) -> Path:
        """A new, empty file that only the user can read."""
        for folder in (self.output_dir.parent.parent, self.output_dir.parent, self.output_dir):
            make_private_folder(folder)
        path = self.output_dir / f"{os.urandom(6).hex()}{suffix}"
        path.touch(mode=0o600, exist_ok=False)
        return path


def refuse_mask(text: str) -> None:
    if MASK in text:
        raise ToolError(
            f"{MASK} stands for a secret that you cannot see; writing it would destroy the real "
            "value. Use edit on the text around it."
        )
