"""Guidance that joins a conversation on its way: a subfolder's instructions, and skills in use."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import field

from ama.application.session.resources import DescribeSession
from ama.application.session.transcript import Transcript
from ama.domain.conversation.entries import CustomMessage, Entry
from ama.domain.conversation.instructions import documents_section
from ama.domain.conversation.messages import (
    AssistantMessage,
    ToolCall,
    ToolResultMessage,
    UserMessage,
    text_of,
)
from ama.domain.conversation.size import text_tokens
from ama.domain.permissions.action import Action
from ama.domain.resources.prompts import Skill, skill_named_in
from ama.domain.secrets import Secrets
from ama.domain.value import component

_FOLDER_NOTE, _SKILL_NOTE = "ama.folder_instructions", "ama.skill"
_PATH_IN_COMMAND = r"(?<=\bcd )[\w./-]+|(?<![\w./-])[\w.-]*/[\w./-]*"
_MAX_COMMAND_CHARS = 2000
_MOST_SKILL_TOKENS = 20_000


@component
class Guidance:
    transcript: Transcript
    session: DescribeSession
    secrets: Secrets
    _touched: list[str] = field(default_factory=list)

    def note_call(self, call: ToolCall, action: Action) -> None:
        """Remember the paths of a call that was allowed to run."""
        if action.path:
            self._touched.append(action.path)
        if action.command:
            folder = str(call.arguments.get("cwd") or ".")
            words = re.findall(_PATH_IN_COMMAND, action.command[:_MAX_COMMAND_CHARS])
            self._touched += (os.path.join(folder, word) for word in (".", *words))

    def tell_of_folders(self) -> None:
        """Send the instructions of the folders that work has reached, unless the model has them."""
        touched, self._touched = self._touched, []
        if not (touched and (documents := self.session.subfolder_documents(touched))):
            return
        visible = [seen.entry for seen in self.transcript.context.visible]
        read, notes = set(self._files_read(visible)), "".join(_notes(visible, _FOLDER_NOTE))
        new = [
            d for d in documents if d.path not in read and f'<file path="{d.path}">' not in notes
        ]
        lead = "Instructions for the folders that you have begun to work in:"
        self.transcript.tell_model(_FOLDER_NOTE, self.secrets.mask(documents_section(lead, new)))

    def restore_skills(self, room_tokens: int | None) -> None:
        """Send again the skills that a summary replaced. One that is too long is only named."""
        if not self.session.resources.skills:
            return
        kept = self._skills_in([seen.entry for seen in self.transcript.context.visible])
        left = min(room_tokens // 8, _MOST_SKILL_TOKENS) if room_tokens else _MOST_SKILL_TOKENS
        for skill in reversed(self._skills_in(self.transcript.tree.branch())):
            if skill not in kept:
                text = skill.restored()
                if text_tokens(text) > left:
                    text = skill.pointer()
                left -= text_tokens(text)
                self.transcript.tell_model(_SKILL_NOTE, self.secrets.mask(text))

    def _skills_in(self, entries: list[Entry]) -> list[Skill]:
        """The skills that the user sent or the model read in these entries."""
        prompts = (text_of(e.item.content) for e in entries if isinstance(e.item, UserMessage))
        names = map(skill_named_in, (*prompts, *_notes(entries, _SKILL_NOTE)))
        skills, resolve = self.session.resources.skills, self.session.policy.paths.resolve
        by_path = {resolve(skill.location): skill for skill in skills}
        by_name: dict[str | None, Skill] = {skill.name: skill for skill in skills}
        used = (*map(by_path.get, self._files_read(entries)), *map(by_name.get, names))
        return list(dict.fromkeys(filter(None, used)))

    def _files_read(self, entries: Iterable[Entry]) -> Iterator[str]:
        """The real paths of the Markdown files that the model read."""
        policy, asked = self.session.policy, dict[str, str]()
        for item in (entry.item for entry in entries):
            if isinstance(item, AssistantMessage):
                reads = (call for call in item.tool_calls if call.name == "read")
                asked = {c.id: str(c.arguments.get("path")) for c in reads}
            elif isinstance(item, ToolResultMessage) and not item.is_error:
                path = asked.get(item.tool_call_id, "")
                if path.endswith(".md"):
                    yield policy.paths.resolve(os.path.join(policy.cwd, policy.paths.expand(path)))


def _notes(entries: Iterable[Entry], kind: str) -> Iterator[str]:
    for entry in entries:
        if isinstance(entry.item, CustomMessage) and entry.item.custom_type == kind:
            yield text_of(entry.item.content)
