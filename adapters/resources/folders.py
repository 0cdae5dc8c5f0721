"""Finding skills, prompt templates and hooks in the user's, a host's and the project's folders."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from ama.adapters.files import read_user_text
from ama.application.ports.system import Warn
from ama.domain.errors import AmaError
from ama.domain.resources.hooks import Hook
from ama.domain.resources.prompts import Skill, Template
from ama.domain.text import one_line, well_formed
from ama.domain.units import MB
from ama.domain.value import value

T = TypeVar("T")
_OWN_NAMES = ("hooks.json", "skills", "prompts")


@value
class ResourceFolders:
    """The folders that skills, prompt templates and hooks are read from."""

    config_dir: Path
    project_dir: Path
    skill_dirs: Sequence[Path]
    prompt_dirs: Sequence[Path]
    hooks_files: Sequence[Path]
    hook_timeout_ms: int
    warn: Warn

    def project_has_any(self) -> bool:
        is_own = self.project_dir != self.config_dir
        return is_own and any((self.project_dir / name).exists() for name in _OWN_NAMES)

    def skills(self, *, trusted: bool) -> Sequence[Skill]:
        folders = self._places("skills", self.skill_dirs, trusted)
        patterns = ("SKILL.md", "*/SKILL.md")
        return self._read(
            (p for f in folders for each in patterns for p in sorted(f.glob(each))), _skill
        )

    def templates(self, *, trusted: bool) -> Sequence[Template]:
        folders = self._places("prompts", self.prompt_dirs, trusted)
        return self._read((path for f in folders for path in sorted(f.glob("*.md"))), _template)

    def hooks(self, *, trusted: bool) -> Sequence[Hook]:
        paths = [*self._places("hooks.json", self.hooks_files, trusted)]
        if not paths:
            return ()
        from ama.adapters.resources.hooks import read_hooks

        return [hook for p in paths for hook in read_hooks(p, self.hook_timeout_ms, self.warn)]

    def _places(self, name: str, named: Sequence[Path], trusted: bool) -> Iterator[Path]:
        project = [self.project_dir / name] if trusted else []
        for path in dict.fromkeys((self.config_dir / name, *named, *project)):
            if path.exists():
                yield path
            elif path in named:
                self.warn(f"{path} does not exist, so nothing is loaded from it.")

    def _read(self, paths: Iterable[Path], parse: Callable[[Path, str], T]) -> list[T]:
        found = []
        for path in paths:
            try:
                if not path.is_file():  # Opening a pipe would wait for ever.
                    raise ValueError("it is no regular file, or its link is broken.")
                found.append(parse(path, read_user_text(path, MB)))
            except (OSError, AmaError, ValueError) as cause:
                self.warn(f"Skipping {path}: {cause}")
        return found


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """The top-level text values of a YAML front matter, each on one line, and what follows it."""
    found = re.match(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", text, re.DOTALL | re.MULTILINE)
    if found is None:
        return {}, text.strip()
    # Entry by entry, so that one which is not valid YAML does not spoil the others.
    entries = re.findall(r"^([\w-]+):(.*(?:\n[ \t].*|\n(?=\n))*)", found[1], re.MULTILINE)
    return {name: one_line(_yaml_text(raw)) for name, raw in entries}, text[found.end() :].strip()


def _yaml_text(raw: str) -> str:
    """The text that a YAML value stands for. People also write `a: b` or `[a] b` unquoted."""
    import yaml

    try:
        # This loader builds only text, lists and mappings, so `name: no` stays text.
        text = yaml.load(f"key: {raw}", yaml.BaseLoader)["key"]
    except (yaml.YAMLError, RecursionError):
        return raw
    return well_formed(text) if isinstance(text, str) else raw


def _skill(path: Path, text: str) -> Skill:
    front, body = split_front_matter(text)
    name = front.get("name") or path.parent.name
    if not front.get("description"):
        raise ValueError("it needs a front matter, between two --- lines, with a `description`.")
    if not re.fullmatch(r"[\w.-]+", name):
        raise ValueError("its `name` may hold only letters, digits, dots and dashes.")
    return Skill(name, front["description"], str(path), body)


def _template(path: Path, text: str) -> Template:
    front, body = split_front_matter(text)
    if not body:
        raise ValueError("it is empty.")
    description = front.get("description") or body.partition("\n")[0][:80]
    return Template("-".join(path.stem.split()), description, body)
