from collections.abc import Callable, Sequence

from ama.application.ports.extras import ResourceFiles
from ama.domain.errors import UsageError
from ama.domain.resources.hooks import Hook
from ama.domain.resources.prompts import Skill, Template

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
