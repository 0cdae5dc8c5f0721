"""A command's output: its end stays in memory, and its start goes to a file once it is long."""

import codecs
from pathlib import Path

from ama.adapters.tools.workspace import MAX_LINES, MAX_SCRIPT_CHARS, Workspace
from ama.domain.errors import ToolError
from ama.domain.secrets import StreamMask
from ama.domain.text import printable
from ama.domain.units import MB

MAX_SPILL_MB = 64
_REPLACEMENT = "\ufffd"


class Output:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._mask = StreamMask(workspace.secrets)
        self._tail = ""
        self._is_cut = False
        self._has_lost_bytes = False
        self._spill_room = MAX_SPILL_MB * MB
        self.spill_path: Path | None = None

    def feed(self, data: bytes) -> None:
        self._keep(self._mask.feed(self._decoded(data)))

    def latest(self, max_chars: int) -> str:
        return printable(self._tail[-max_chars:])

    def continuation(self) -> "Output":
        """An empty Output for what follows, so that no character or secret is cut in two."""
        following = Output(self._workspace)
        following._decoder, following._mask = self._decoder, self._mask
        return following

    def finish(self, *, is_last: bool = True, whole: bool = False) -> str:
        """With `whole`, raises ToolError if it cannot give all of it."""
        if is_last:
            self._keep(self._mask.feed(self._decoded(b"", final=True), final=True))
        if whole:  # As `$(…)` gives it, since a script may write it to a file.
            return self._workspace.secrets.mask(self._all().removesuffix("\n"))
        lines = self._tail.removesuffix("\n").split("\n")[-MAX_LINES:]
        # A progress bar redraws its line: only its last state counts.
        text = printable("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines))
        text = self._workspace.secrets.mask(text)
        if not self._is_cut:
            return text
        if self.spill_path is None:
            return f"[Only the end is shown; the rest could not be saved.]\n{text}"
        saved = "All of it" if self._spill_room > 0 else "Its start"
        return f"[Only the end is shown. {saved} is in {self.spill_path}]\n{text}"

    def _decoded(self, data: bytes, *, final: bool = False) -> str:
        begun, _ = self._decoder.getstate()
        text = self._decoder.decode(data, final)
        if replaced := text.count(_REPLACEMENT):
            self._has_lost_bytes |= replaced > (begun + data).count(_REPLACEMENT.encode())
        return text

    def _all(self) -> str:
        if self._has_lost_bytes:
            raise ToolError(
                "The command ran, but its output is not UTF-8, so a script would lose some of it. "
                "Redirect it to a file, or pipe it through iconv or base64."
            )
        if not self._is_cut:
            return self._tail
        saved_bytes = MAX_SPILL_MB * MB - self._spill_room
        if self.spill_path is None or saved_bytes > MAX_SCRIPT_CHARS:
            raise ToolError(
                "The command ran, but printed too much for a script. Filter its output."
            )
        return self.spill_path.read_bytes().decode()

    def _keep(self, text: str) -> None:
        max_chars = self._workspace.max_chars
        if self._is_cut:
            self._spill(text)
        else:
            text, self._tail = self._tail + text, ""
            if len(text) > max_chars or text.count("\n") > MAX_LINES:
                self._is_cut = True
                self._spill(text)
        self._tail = (self._tail + text[-max_chars:])[-max_chars:]

    def _spill(self, text: str) -> None:
        if self._spill_room <= 0:
            return
        data = text.encode()[: self._spill_room]
        self._spill_room -= len(data)
        try:
            self.spill_path = self.spill_path or self._workspace.outputs.create(".txt")
            with self.spill_path.open("ab") as file:
                file.write(data)
        except OSError:  # A full disk must not cost the command its result.
            self._spill_room = 0
