"""The system prompt. It holds no date, no git state, nor anything else that changes by itself."""

from collections.abc import Sequence
from typing import NamedTuple

CODING_AGENT = """\
You are ama, a coding agent working in the user's project.
- Look before you change: read the code, follow its style, and keep each change to what was asked.
- Use the file tools rather than the shell to read, search and edit. Make independent calls at once.
- Check your work by running it or its tests, and say plainly what failed or was not checked.
- If a call is denied, do not work around it: say what you needed.
- Be brief. End with what you did or found."""


class Document(NamedTuple):
    path: str
    text: str


def documents_section(lead: str, documents: Sequence[Document]) -> str:
    files = [
        f'<file path="{d.path}">\n{d.text.strip()}\n</file>' for d in documents if d.text.strip()
    ]
    return "\n".join((lead, *files)) if files else ""
