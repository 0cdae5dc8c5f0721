"""The system prompt and tool table: fixed by the first message, then only amended."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ama.domain import globs
from ama.domain.conversation.messages import SystemMessage, ToolSpec
from ama.domain.permissions.action import Action
from ama.domain.permissions.policy import Policy
from ama.domain.value import value

# It holds no date, no git state, nor anything else that changes by itself.
CODING_AGENT = """\
You are ama, a coding agent working in the user's project.
- Look before you change: read the code, follow its style, and keep each change to what was asked.
- Use the file tools rather than the shell to read, search and edit. Make independent calls at once.
- Check your work by running it or its tests, and say plainly what failed or was not checked.
- If a call is denied, do not work around it: say what you needed.
- Commit, push or rewrite git history only when asked. Never discard changes that you did not make.
- Be brief. End with what you did or found."""
_SECTION_ORDER = ("preamble", "tools", "rules", "project_context", "skills", "cwd")


@value
class Document:
    """A file of instructions."""

    path: str
    text: str
    is_personal: bool = False
    """Whether it is the user's own, for every project."""


def imported_paths(text: str) -> list[str]:
    """The paths that a CLAUDE.md names as `@path`, outside code."""
    prose = re.sub(r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`", " ", text)
    words = re.findall(r"(?<![^\s(*])@((?:\\ |[^\s\0#])+)", prose)
    paths = (word.replace("\\ ", " ").replace("\\", "/").rstrip(".,;:!?)*。，") for word in words)
    return list(dict.fromkeys(paths))


def may_send(policy: Policy, path: str, folder: str | None) -> bool:
    """Whether a file may go to the model as part of a folder's instructions, or the user's (None).

    A cloned repository must not send the user's files, so one outside it needs an allow rule.
    """
    if not policy.may_send_unasked(path):
        return False
    if folder is None:
        return True
    target, top = policy.paths.resolve(path), policy.paths.resolve(folder)
    if ".git" in globs.names(os.path.relpath(target, top)):
        return False
    as_read = replace(policy, mode="default").judge(Action("read", "read", target))
    return globs.is_within(target, top) or as_read.decision == "allow"


def documents_section(lead: str, documents: Sequence[Document]) -> str:
    files = [
        f'<file path="{d.path}">\n{d.text.strip()}\n</file>' for d in documents if d.text.strip()
    ]
    return "\n".join((lead, *files)) if files else ""


def _in_order(sections: Mapping[str, str | None]) -> dict[str, str]:
    names = dict.fromkeys((*_SECTION_ORDER, *sections))
    return {name: text for name in names if (text := sections.get(name))}


class Instructions:
    """The sections and tools that a conversation's system messages add up to."""

    def __init__(self) -> None:
        self.opening: dict[str, str] = {}
        """The sections of the first message, which are sent as the system prompt."""
        self.system_prompt = ""
        self.current: dict[str, str] = {}
        """The opening with every amendment applied."""
        self.tools: tuple[ToolSpec, ...] = ()
        self.opened = False

    def apply(self, message: SystemMessage) -> None:
        self.current = _in_order({**self.current, **message.sections})
        table = {tool.name: tool for tool in (*self.tools, *(message.tools_added or ()))}
        removed = message.tools_removed or ()
        self.tools = tuple(table[name] for name in sorted(table) if name not in removed)
        if not self.opened:
            self.opened = True
            self.opening = self.current
            self.system_prompt = "\n\n".join(self.opening.values())

    def merged(self, timestamp: int) -> SystemMessage:
        return SystemMessage(self.current, self.tools or None, timestamp=timestamp)

    def amendment(
        self, sections: Mapping[str, str], active: Iterable[ToolSpec], timestamp: int
    ) -> SystemMessage | None:
        """What to append so that the model has these sections and tools; None if it has.

        A tool that is no longer active stays in the table, as cutting it would void the cache.
        """
        wanted = {tool.name: tool for tool in active}
        known = {tool.name: tool.parameters for tool in self.tools}
        # A reworded description is not worth a miss; other parameters are.
        added = tuple(t for name, t in sorted(wanted.items()) if known.get(name) != t.parameters)
        if switched_off := [name for name in known if name not in wanted]:
            refusal = f"These tools are switched off; do not call them: {', '.join(switched_off)}."
            sections = {**sections, "tools": refusal}
        target = _in_order(sections)
        changed = {
            name: target.get(name)
            for name in {**self.current, **target}
            if self.current.get(name) != target.get(name)
        }
        if self.opened and not changed and not added:
            return None
        return SystemMessage(changed, added or None, timestamp=timestamp)
