"""Instruction files on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ama.adapters.files import read_user_text
from ama.application.ports.system import Warn
from ama.domain.conversation.instructions import Document
from ama.domain.errors import AmaError, UsageError
from ama.domain.units import MB

_MAX_BYTES = MB


@dataclass(eq=False, repr=False)
class LocalInstructionFiles:
    """Reads AGENTS.md files, and the instruction files that the user names."""

    cwd: str
    warn: Warn
    _warned: set[Path] = field(default_factory=set)

    def project_documents(self, cwd: str) -> Sequence[Document]:
        folder = Path(cwd)
        candidates = (each / "AGENTS.md" for each in reversed((folder, *folder.parents)))
        return [document for path in candidates if (document := self._project_document(path))]

    def document(self, path: str) -> Document:
        try:
            return Document(path, read_user_text(Path(self.cwd, path), _MAX_BYTES))
        except OSError as error:
            raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None

    def _project_document(self, path: Path) -> Document | None:
        try:
            if not path.is_file():
                return None
            # A cloned repository could otherwise send any of the user's files to the model.
            if path.resolve().is_relative_to(path.parent.resolve()):
                return Document(str(path), read_user_text(path, _MAX_BYTES))
            problem = "it links outside its folder"
        except (OSError, AmaError) as error:
            problem = str(error)
        if path not in self._warned:
            self._warned.add(path)
            self.warn(f"Skipping {path}: {problem}")
        return None
