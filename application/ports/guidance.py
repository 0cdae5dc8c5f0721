from collections.abc import Sequence
from typing import Protocol

from ama.domain.conversation.instructions import Document


class InstructionFiles(Protocol):
    """Files whose text goes into the system prompt."""

    def project_documents(self, cwd: str) -> Sequence[Document]:
        """Each AGENTS.md from the root down to `cwd`, read afresh."""

    def document(self, path: str) -> Document:
        """A file that the user named. Raises UsageError."""
