from collections.abc import Sequence
from typing import Protocol

from ama.domain.conversation.system_prompt import Document


class Guidance(Protocol):
    def project_documents(self, cwd: str) -> Sequence[Document]:
        """Each AGENTS.md from the root down to `cwd`, read afresh."""

    def document(self, path: str) -> Document:
        """A file that the user named. Raises UsageError."""
