from typing import Protocol


class Clipboard(Protocol):
    """Both methods raise AmaError, naming what to install, if no clipboard can be reached."""

    def save_image(self) -> str | None:
        """Save the clipboard's image and return the file's path; None if it holds no image."""

    def copy_text(self, text: str) -> None: ...
