"""Gathers every translatable message, and updates and compiles the Chinese catalogue."""

import ast
import io
import json
import re
import sys
from pathlib import Path

import typer
from babel.messages import Catalog, mofile, pofile

from ama.cli.app import conversation_app, subcommand_app
from ama.cli.help import parts_with_help
from ama.cli.table import COMMANDS
from ama.common.language import LOCALES
from ama.common.presenter import without_styles
from tests.support.config_reference import config_json_schema

ROOT = Path(__file__).parents[2]
PO = LOCALES / "zh_CN" / "LC_MESSAGES" / "ama.po"
MO = PO.with_suffix(".mo")
HEADER = "# ama in Simplified Chinese. A language model made this translation."
TEMPLATE_ARGUMENTS = {"phrase": 1, "tr": 1, "plural": 2, "translatable": 1}
FIELD = r"\{[^{}]*\}|[{}]"
TYPED = (
    r"`[^`]+`"
    r"|(?<![\w-])--?[a-z][a-z-]*"  # --flag
    r"|(?<![\w/.}])/[a-z]+"  # /command
    r"|\b[A-Z]+_[A-Z_]+"  # A_VARIABLE
    r"|\b[a-z]+(?:\.[A-Za-z]{2,})+"  # a.key
)


class SteadyCatalog(Catalog):
    """Has no date or Babel version in its header, so the same messages give the same bytes."""

    mime_headers = (("Language", "zh_CN"), ("Content-Type", "text/plain; charset=utf-8"))


def strings_in(node):
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.Dict(values=parts) | ast.Tuple(parts) | ast.List(parts):
            for part in parts:
                yield from strings_in(part)
        case ast.IfExp(_, one, other):
            yield from (*strings_in(one), *strings_in(other))


def marked_in(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        match node:
            case ast.Call(ast.Name(name), arguments) if name in TEMPLATE_ARGUMENTS:
                for argument in arguments[: TEMPLATE_ARGUMENTS[name]]:
                    yield from strings_in(argument)


def descriptions_in(schema):
    if isinstance(schema, dict):
        if isinstance(schema.get("description"), str):
            yield schema["description"]
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        yield from descriptions_in(part)


def messages():
    """Each English template, and the first place that has it."""
    found = [
        (without_styles(text), path.relative_to(ROOT).as_posix())
        for layer in ("domain", "application", "adapters", "entrypoints")
        for path in sorted((ROOT / layer).rglob("*.py"))
        for text in marked_in(path)
    ]
    for app in (conversation_app(), subcommand_app(list(COMMANDS))):
        found += [(part.help, "help") for part in parts_with_help(typer.main.get_command(app))]
    found += [(text, "schema") for text in descriptions_in(json.loads(config_json_schema()))]
    places = {}
    for text, place in found:
        if any(character.isalpha() for character in text):
            places.setdefault(text, place)
    return places


def translations():
    with PO.open("rb") as file:
        catalog = pofile.read_po(file, abort_invalid=True)
    return {each.id: each.string for each in catalog if each.id}


def fault(english, chinese):
    """What is wrong with a translation, if anything."""
    if not chinese:
        return "has no translation"
    for pattern in (FIELD, TYPED):
        wanted, found = (set(re.findall(pattern, text, re.ASCII)) for text in (english, chinese))
        if wanted != found:
            return f"differs from its translation in {', '.join(sorted(wanted ^ found))}"
    return None


def faults(known):
    return [f"{text!r} {found}" for text in known if (found := fault(text, known[text]))]


def catalog_of(known, places=None):
    catalog = SteadyCatalog("zh_CN", header_comment=HEADER, fuzzy=False)
    for english, chinese in known.items():
        catalog.add(english, chinese, [(places[english], None)] if places else ())
    return catalog


def compiled(known):
    buffer = io.BytesIO()
    mofile.write_mo(buffer, catalog_of(known))
    return buffer.getvalue()


def update(known):
    """Writes both files for the messages now in the code, and returns their translations."""
    places = messages()
    kept = {text: known.get(text, "") for text in places}
    with PO.open("wb") as file:
        pofile.write_po(file, catalog_of(kept, places), width=0, include_lineno=False)
    MO.write_bytes(compiled(kept))
    return kept


def main():
    try:
        known = translations()
    except pofile.PoFileError as error:
        return f"{PO}, line {error.lineno + 1}, cannot be read: {error.line}"
    kept = update(known)
    for text, chinese in known.items():
        if text not in kept:
            # A message that was only reworded can start from its old translation.
            print(f"Removed {text!r}: {chinese}")
    if found := faults(kept):
        return "\n".join((*found, f"Mend these in {PO}, then run this again."))
    print(f"All {len(kept):,} messages are translated, and {MO.name} is up to date.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
