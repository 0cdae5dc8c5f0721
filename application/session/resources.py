"""What a session loads from files, and the system prompt that comes of it."""

from collections.abc import Callable, Sequence
from functools import partial

from ama.application.ports.resources import InstructionFiles, ResourceFiles
from ama.application.ports.system import Machine
from ama.application.session.options import SessionOptions
from ama.domain.conversation.instructions import CODING_AGENT, Document, documents_section, may_send
from ama.domain.errors import UsageError
from ama.domain.notice import Notice, Notify
from ama.domain.permissions.policy import Policy
from ama.domain.phrase import phrase, with_commas
from ama.domain.resources.hooks import Hook
from ama.domain.resources.prompts import INIT, Skill, Template, skills_section
from ama.domain.value import component

_SKILL_PREFIX = "/skill:"


class Resources:
    """The skills, templates and hooks that a session has loaded."""

    def __init__(self, files: ResourceFiles | None, is_trusted: Callable[[], bool]) -> None:
        self._files = files
        self._is_trusted = is_trusted
        self.skills: Sequence[Skill] = ()
        self.templates: Sequence[Template] = ()
        self.hooks: Sequence[Hook] = ()
        self.outranked: Sequence[Notice] = ()
        """The skills that gave way to another of the same name."""
        self.reload()

    def reload(self) -> None:
        """If it raises, what was loaded stays."""
        if files := self._files:
            trusted = self._is_trusted()
            self.hooks = files.hooks(trusted=trusted)
            # A later one of the same name wins.
            found = files.skills(trusted=trusted)
            skills = {skill.name: skill for skill in found}
            self.skills = list(skills.values())
            self.outranked = [
                Notice("unread_outranked", {"path": each.location, "used": used.location})
                for each in found
                if (used := skills[each.name]).body != each.body
            ]
            templates = (INIT, *files.templates(trusted=trusted))
            self.templates = list({template.name: template for template in templates}.values())

    def is_command(self, text: str) -> bool:
        return self._named(text) is not None

    def expand(self, text: str) -> str:
        if command := self._named(text):
            return command.expand("".join(text.split(maxsplit=1)[1:]))
        if text.startswith(_SKILL_PREFIX):
            known = with_commas(skill.name for skill in self.skills) or phrase("none")
            raise UsageError(
                phrase(
                    "There is no skill {name}. Loaded skills: {known}.",
                    name=text.split()[0],
                    known=known,
                )
            )
        return text

    def _named(self, text: str) -> Skill | Template | None:
        if not text.startswith("/"):
            return None
        # A skill, or a prompt in a subfolder, also answers to its bare name if that is free.
        every: list[Skill | Template] = [*self.skills, *self.templates]
        commands = {f"/{each.name.rpartition(':')[2]}": each for each in every}
        commands |= {f"/{template.name}": template for template in self.templates}
        commands |= {_SKILL_PREFIX + skill.name: skill for skill in self.skills}
        return commands.get(text.split(maxsplit=1)[0])


@component
class DescribeSession:
    """The sections of the system prompt as they should read now."""

    instruction_files: InstructionFiles
    resources: Resources
    options: SessionOptions
    cwd: str
    policy: Policy
    notify: Notify
    machine: Machine | None
    reply_language: str | None
    _has_named_borrowed: bool = False

    def __call__(self) -> dict[str, str]:
        options = self.options
        own = options.system_prompt or ""
        replaces = options.system_prompt_mode == "replace"
        files = self.instruction_files
        named = [files.document(path) for path in options.instructions]
        found = self._standing_documents() if options.reads_project else ()
        personal = [document for document in found if document.is_personal]
        texts = [document.text for document in named]
        found = [each for each in found if not each.is_personal and each.text not in texts]
        named[:0] = (each for each in personal if each.text not in texts)
        sections = {
            "preamble": own if replaces else f"{CODING_AGENT}\n\n{own}".strip(),
            "rules": documents_section("The user's instructions:", named),
            "skills": skills_section(self.resources.skills),
        }
        if self.reply_language:
            rule = f'Write your replies in this language: "{self.reply_language}".'
            sections["rules"] = f"{sections['rules']}\n{rule}".strip()
        if options.reads_project:
            sections["project_context"] = documents_section("The project's instructions:", found)
            system = self.machine.describe() if self.machine else ""
            sections["cwd"] = f"Working folder: {self.cwd}\n{system}".strip()
        return sections

    def subfolder_documents(self, paths: Sequence[str]) -> Sequence[Document]:
        if not self.options.reads_project:
            return ()
        return self.instruction_files.subfolder_documents(paths, partial(may_send, self.policy))

    def _standing_documents(self) -> Sequence[Document]:
        found = self.instruction_files.standing_documents(partial(may_send, self.policy))
        # It was written for another vendor's model, so the user should know where it goes.
        is_borrowed = found and found[0].is_personal and found[0].path.endswith("CLAUDE.md")
        if is_borrowed and not self._has_named_borrowed:
            self._has_named_borrowed = True
            self.notify(Notice("instructions_borrowed", {"path": found[0].path}))
        return found
