"""Reading the Markdown files that hold a skill or a prompt."""

import os
import re

import yaml

from ama.domain.phrase import phrase
from ama.domain.resources.prompts import Skill, Template, from_claude_command
from ama.domain.text import one_line, well_formed

_FRONT_MATTER = r"(?ms)\s*---[ \t]*\n(.*?)^---[ \t]*$"
_KEYS = ("name", "description", "disable-model-invocation")
_ENTRY = rf"(?m)^({'|'.join(_KEYS)})[ \t]*:(.*(?:\n[ \t].*|\n(?=\n))*)"
_MAX_DESCRIPTION_CHARS = 1536


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """The values that ama uses in a YAML front matter, each on one line, and what follows it."""
    found = re.match(_FRONT_MATTER, text)
    if found is None:
        return {}, text.strip()
    values = _yaml_texts(found[1])
    # People also write `a: b` or `[a] b` unquoted. That is text, and spoils no other entry.
    for key, raw in re.findall(_ENTRY, found[1]):
        if key not in values:
            values[key] = _yaml_texts(f"{key}: {raw}").get(key, raw)
    lines = {key: one_line(well_formed(each)) for key, each in values.items()}
    return lines, text[found.end() :].strip()


def _yaml_texts(source: str) -> dict[str, str]:
    """Those of ama's keys whose value is text. Empty if the source is no valid mapping."""
    # These loaders build only text, lists and mappings, so `name: no` stays text. The one in C
    # is ten times as fast, but deep nesting would overflow its stack.
    is_fast = yaml.__with_libyaml__ and len(source) <= _MAX_DESCRIPTION_CHARS
    try:
        loaded = yaml.load(source, yaml.CBaseLoader if is_fast else yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return {}
    if not isinstance(loaded, dict):
        return {}
    return {key: loaded[key] for key in _KEYS if isinstance(loaded.get(key), str)}


def parse_skill(path: str, real_folder: str, text: str) -> Skill:
    """Raises ValueError, with the cause."""
    front, body = split_front_matter(text)
    description = front.get("description") or _first_line(body)
    if not (front and description):
        raise ValueError(
            phrase("it needs a front matter, between two --- lines, with a `description`.")
        )
    name = front.get("name", "")
    if not re.fullmatch(r"[\w.:-]+", name):  # Some write a title here.
        name = re.sub(r"[^\w.-]+", "-", os.path.basename(os.path.dirname(path)))
    is_hidden = front.get("disable-model-invocation", "").lower() in ("true", "yes", "on", "1")
    return Skill(name, description[:_MAX_DESCRIPTION_CHARS], path, body, real_folder, not is_hidden)


def parse_template(path: str, name: str, text: str) -> Template:
    """Raises ValueError, with the cause."""
    front, body = split_front_matter(text)
    if not body:
        raise ValueError(phrase("it is empty."))
    description = front.get("description") or _first_line(body)
    if os.path.join(".claude", "commands", "") in path:
        body = from_claude_command(body)
    return Template("-".join(name.split()), description, body)


def _first_line(body: str) -> str:
    return body.partition("\n")[0][:80]
