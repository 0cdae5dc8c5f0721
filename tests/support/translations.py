"""Gathers every translatable message, and updates and compiles the Chinese catalogue."""

import ast
import io
import json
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
        return {each.id: each.string for each in pofile.read_po(file) if each.id}


def compiled(catalog):
    buffer = io.BytesIO()
    mofile.write_mo(buffer, catalog)
    return buffer.getvalue()


def update(known):
    catalog = Catalog("zh_CN", "ama", HEADER, project="ama", fuzzy=False)
    for text, place in messages().items():
        catalog.add(text, known.get(text, ""), [(place, None)])
    with PO.open("wb") as file:
        pofile.write_po(file, catalog, width=0, include_lineno=False)
    MO.write_bytes(compiled(catalog))
    return sum(not each.string for each in catalog if each.id)


if __name__ == "__main__":
    print(f"{update(translations())} messages in {PO.name} have no translation.")
