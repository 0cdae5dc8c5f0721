"""The system's clipboard, through the programs that each system has for it."""

import shutil
import subprocess
import sys
from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ama.adapters.files import make_private_folder, write_atomically
from ama.application.ports.system import Clock, now_ms
from ama.domain.errors import AmaError
from ama.domain.images.header import mime_type_of
from ama.domain.phrase import phrase
from ama.domain.text import well_formed
from ama.domain.value import value

TIMEOUT_S = 10
_MAC_UTF8 = {"LC_CTYPE": "UTF-8"}  # or pbcopy assumes MacRoman
_POWERSHELL = ("powershell.exe", "-NoProfile", "-STA", "-Command")
_PNG_AS_BASE64 = (
    "$image = Get-Clipboard -Format Image; if ($image) { $png = New-Object IO.MemoryStream; "
    "$image.Save($png, [Drawing.Imaging.ImageFormat]::Png); "
    "[Convert]::ToBase64String($png.ToArray()) }"
)
_COPY_UTF8 = (
    "[Console]::InputEncoding = [Text.Encoding]::UTF8; Set-Clipboard ([Console]::In.ReadToEnd())"
)


def _from_applescript(output: bytes) -> bytes:
    """Decode what osascript prints, which looks like «data PNGf89504E47…»."""
    return bytes.fromhex(output.partition(b"PNGf")[2].decode("ascii", "ignore"))


@value
class _Program:
    argv: tuple[str, ...]
    decode: Callable[[bytes], bytes] = bytes


_PASTE = {
    "mac": (
        _Program(("osascript", "-e", "the clipboard as «class PNGf»"), _from_applescript),
        _Program(("pngpaste", "-")),
    ),
    "wayland": (_Program(("wl-paste", "--type", "image/png")),),
    "x11": (_Program(("xclip", "-selection", "clipboard", "-target", "image/png", "-out")),),
    "windows": (_Program((*_POWERSHELL, _PNG_AS_BASE64), b64decode),),
}
_COPY = {
    "mac": (_Program(("pbcopy",)),),
    "wayland": (_Program(("wl-copy",)),),
    "x11": (_Program(("xclip", "-selection", "clipboard")), _Program(("xsel", "-ib"))),
    "windows": (_Program((*_POWERSHELL, _COPY_UTF8)),),
}


class NoClipboard(AmaError):
    code = "clipboard_unavailable"

    def __init__(self) -> None:
        super().__init__(
            phrase(
                "No clipboard can be reached. On a Linux desktop, install wl-clipboard or xclip."
            )
        )


class SystemClipboard:
    """Copies text, and saves a pasted image as a file."""

    def __init__(
        self, folder: Path, environ: Mapping[str, str], clock: Clock, platform: str = sys.platform
    ) -> None:
        self._folder = folder
        self._environ = environ
        self._clock = clock
        self._platform = platform

    def save_image(self) -> str | None:
        for program in self._installed(_PASTE):
            output = self._run(program.argv, stdin=None)
            try:
                image = program.decode(output or b"")
            except ValueError:
                continue
            if mime_type_of(image):
                return self._save(image)
        return None

    def copy_text(self, text: str) -> None:
        data = well_formed(text).encode()
        if all(self._run(program.argv, stdin=data) is None for program in self._installed(_COPY)):
            raise NoClipboard

    def _save(self, image: bytes) -> str:
        path = self._folder / f"{now_ms(self._clock)}.png"
        try:
            make_private_folder(self._folder)
            write_atomically(path, image, mode=0o600)
        except OSError as error:
            raise AmaError(
                phrase(
                    "The image could not be saved to {path}: {reason}.",
                    path=path,
                    reason=error.strerror,
                )
            ) from error
        return str(path)

    def _desktops(self) -> Iterator[str]:
        if self._platform == "darwin":
            yield "mac"
        if self._environ.get("WAYLAND_DISPLAY"):
            yield "wayland"
        if self._environ.get("DISPLAY"):
            yield "x11"
        if self._platform == "win32" or self._environ.get("WSL_DISTRO_NAME"):
            yield "windows"

    def _installed(self, programs: Mapping[str, tuple[_Program, ...]]) -> list[_Program]:
        installed = [
            replace(program, argv=(path, *program.argv[1:]))
            for desktop in self._desktops()
            for program in programs[desktop]
            if (path := shutil.which(program.argv[0], path=self._environ.get("PATH")))
        ]
        if not installed:
            raise NoClipboard
        return installed

    def _run(self, argv: tuple[str, ...], *, stdin: bytes | None) -> bytes | None:
        """The program's output, or None if it failed."""
        try:
            done = subprocess.run(
                argv,
                input=stdin or b"",
                # A program that copies stays behind to serve the text, and would hold a pipe.
                stdout=subprocess.PIPE if stdin is None else subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={**self._environ, **(_MAC_UTF8 if self._platform == "darwin" else {})},
                timeout=TIMEOUT_S,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            return None
        return done.stdout or b""
