"""Text for a person is marked, so that the catalogue gets it."""

import ast
import re
from functools import cache

import pytest

from tests.support.translations import ROOT

# What shows its arguments to a person, besides the errors.
SHOWS = {"say", "note", "warn", "_warn", "notice", "wait_for", "Option", "Question", "Finding"}
MAKES_A_PHRASE = {"phrase", "plural", "tr"}
# A model reads a ToolError. Only programs and maintainers read what these files say.
NOT_FOR_PEOPLE = ("entrypoints/rpc/", "entrypoints/testing/", "adapters/catalog/maintain.py")
WORDS = re.compile(r"[A-Za-z]{2} [a-z{]|} [a-z]{2}|^[A-Z][a-z]+\.?$")


@cache
def sources():
    layers = ("domain", "application", "adapters", "entrypoints")
    paths = (path for layer in layers for path in (ROOT / layer).rglob("*.py"))
    return {path.relative_to(ROOT).as_posix(): ast.parse(path.read_bytes()) for path in paths}


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def errors_under(base):
    yield base
    for tree in sources().values():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and base in map(name_of, node.bases):
                yield from errors_under(node.name)


def plain_texts(node, assigned):
    """The unmarked strings that an expression may stand for, with `{}` for each field."""
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.JoinedStr(parts):
            yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in parts)
        case ast.Name(name) if name in assigned:
            yield from plain_texts(assigned[name], {})
        case ast.Call(ast.Attribute(template, "format")):
            yield from plain_texts(template, assigned)
        case ast.Call(ast.Name("joined"), [ast.Tuple(parts), *_]) | ast.BoolOp(_, parts):
            for part in parts:
                yield from plain_texts(part, assigned)
        case ast.IfExp(_, one, other) | ast.BinOp(one, _, other):
            yield from (*plain_texts(one, assigned), *plain_texts(other, assigned))


def unmarked(tree, shows):
    nodes = list(ast.walk(tree))
    assigned = {name_of(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        name = name_of(call.func)
        if name in MAKES_A_PHRASE:
            # An f-string is no template: the catalogue cannot hold it.
            arguments = [each for each in call.args if isinstance(each, ast.JoinedStr)]
        else:
            arguments = call.args if name in shows else []
        for argument in arguments:
            yield from filter(WORDS.search, plain_texts(argument, assigned))


def test_errors_notices_and_questions_are_marked():
    shows = {*SHOWS, *errors_under("AmaError")} - {"ToolError"}
    assert {"UsageError", "LoginExpired"} < shows
    found = [
        f"{path}: {text}"
        for path, tree in sources().items()
        if not path.startswith(NOT_FOR_PEOPLE)
        for text in unmarked(tree, shows)
    ]
    assert found == []


@pytest.mark.parametrize(
    "code",
    [
        'say("It is gone.")',
        'ui.say(f"{path} is gone.")',
        'say("{} is gone.".format(path))',
        'said = f"{path} is gone."\nsay(said)',
        'say(phrase("It is here.") if here else "It is gone.")',
        'say(joined((cause, "Try again.")))',
        'say(phrase(f"{path} is gone."))',
    ],
)
def test_each_way_to_leave_text_unmarked_is_found(code):
    assert len(list(unmarked(ast.parse(code), SHOWS))) == 1
