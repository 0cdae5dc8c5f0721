"""What a session loads from files, whether it may, and the system prompt that comes of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ama.application.ports.resources import InstructionFiles, ResourceFiles, TrustStore
from ama.application.ports.system import Clock, now_ms
from ama.application.session.options import SessionOptions
from ama.domain.conversation.instructions import CODING_AGENT, Document, documents_section
from ama.domain.errors import UsageError
from ama.domain.notice import Notice, Notify
from ama.domain.permissions.policy import Policy
from ama.domain.resources.hooks import Hook
from ama.domain.resources.prompts import Skill, Template, skills_section

_SKILL_PREFIX = "/skill:"


class Resources:
    """The skills, templates and hooks that a session has loaded."""

    def __init__(self, files: ResourceFiles | None, is_trusted: Callable[[], bool]) -> None:
        self._files = files
        self._is_trusted = is_trusted
        self.skills: Sequence[Skill] = ()
        self.templates: Sequence[Template] = ()
        self.hooks: Sequence[Hook] = ()
        self.reload()

    def reload(self) -> None:
        """If it raises, what was loaded stays."""
        if files := self._files:
            trusted = self._is_trusted()
            self.hooks = files.hooks(trusted=trusted)
            # A later one of the same name wins.
            self.skills = list({s.name: s for s in files.skills(trusted=trusted)}.values())
            self.templates = list({t.name: t for t in files.templates(trusted=trusted)}.values())

    def is_command(self, text: str) -> bool:
        return self._named(text) is not None

    def expand(self, text: str) -> str:
        if command := self._named(text):
            return command.expand("".join(text.split(maxsplit=1)[1:]))
        if text.startswith(_SKILL_PREFIX):
            known = ", ".join(skill.name for skill in self.skills) or "none"
            raise UsageError(f"There is no skill {text.split()[0]}. Loaded skills: {known}.")
        return text

    def _named(self, text: str) -> Skill | Template | None:
        if not text.startswith("/"):
            return None
        commands: dict[str, Skill | Template] = {f"/{t.name}": t for t in self.templates}
        commands |= {_SKILL_PREFIX + skill.name: skill for skill in self.skills}
        return commands.get(text.split(maxsplit=1)[0])


@dataclass(eq=False, repr=False)
class DescribeSession:
    """The sections of the system prompt as they should read now."""

    instruction_files: InstructionFiles
    resources: Resources
    options: SessionOptions
    cwd: str
    policy: Policy
    notify: Notify
    _skipped: set[str] = field(default_factory=set)

    def __call__(self) -> dict[str, str]:
        options = self.options
        own = options.system_prompt or ""
        replaces = options.system_prompt_mode == "replace"
        named = [self.instruction_files.document(path) for path in options.instructions]
        sections = {
            "preamble": own if replaces else f"{CODING_AGENT}\n\n{own}".strip(),
            "rules": documents_section("The user's instructions:", named),
            "skills": skills_section(self.resources.skills),
        }
        if options.reads_project:
            found = list(filter(self._may_send, self.instruction_files.project_documents(self.cwd)))
            sections["project_context"] = documents_section("The project's instructions:", found)
            sections["cwd"] = f"Working folder: {self.cwd}"
        return sections

    def _may_send(self, document: Document) -> bool:
        allowed = self.policy.may_send_unasked(document.path)
        if not allowed and document.path not in self._skipped:
            self._skipped.add(document.path)
            self.notify(Notice("instructions_skipped", {"path": document.path}))
        return allowed


@dataclass(eq=False, repr=False)
class ProjectTrust:
    """Whether the project's own hooks, skills and prompts may load. Unasked, they may not."""

    cwd: str
    given: bool | None
    """By a flag or a profile."""
    store: Callable[[], TrustStore]
    """Opened only for a project that has something to trust."""
    files: ResourceFiles
    clock: Clock
    notify: Notify
    _warned: bool = False

    @property
    def needs_answer(self) -> bool:
        return self.files.project_has_any() and self._decision() is None

    def answer(self, trusted: bool) -> None:
        self.given = trusted
        self.store().save(self.cwd, trusted, now_ms(self.clock))

    def __call__(self) -> bool:
        if not self.files.project_has_any():
            return False
        decision = self._decision()
        if decision is None and not self._warned:
            self._warned = True
            self.notify(Notice("project_untrusted"))
        return bool(decision)

    def _decision(self) -> bool | None:
        return self.store().decision(self.cwd) if self.given is None else self.given
