"""JSON as people write it, with comments and trailing commas. No error repeats a value."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import ErrorDetails, ValidationError, from_json

from ama.adapters.files import read_user_text
from ama.domain.errors import ConfigError, advice_for
from ama.domain.phrase import joined, phrase, translatable
from ama.domain.text import well_formed

T = TypeVar("T")

MAX_NESTING = 200
"""The parser's own limit."""
_MAX_PROBLEMS_SHOWN = 5

# Each pattern also takes an unclosed string or comment, so that no text is scanned twice.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = r"//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_TRAILING_COMMA = r",(?=\s*+[\]}])"

_SYNTAX_FAULTS = translatable(
    {
        "EOF while parsing a list": "the file ends inside an array",
        "EOF while parsing an object": "the file ends inside an object",
        "EOF while parsing a string": "the file ends inside a string",
        "EOF while parsing a value": "the file ends before a value",
        "expected `:`": "expected a colon",
        "expected `,` or `]`": "expected a comma or the end of the array",
        "expected `,` or `}`": "expected a comma or the end of the object",
        "expected ident": "expected true, false, null or text in double quotes",
        "expected value": "expected a value",
        "invalid escape": "a backslash in a string must be doubled",
        "invalid number": "invalid number",
        "key must be a string": "a key must be in double quotes",
        "trailing characters": "there is more text after the end",
        r"control character (\u0000-\u001F) found while parsing a string": (
            "a string holds a line break or another control character"
        ),
        "recursion limit exceeded": "nesting is over the limit of {limit} levels",
    }
)
"""By the parser's own words."""
_RULES = translatable(
    {
        "missing": "is missing",
        "extra_forbidden": "is not a known key",
        "dict_type": "should be an object",
        "model_type": "should be an object",
        "list_type": "should be an array",
        "tuple_type": "should be an array",
        "int_type": "should be a whole number, with no quotes or decimal point",
        "float_type": "should be a number, with no quotes",
        "finite_number": "should be a finite number",
        "bool_type": "should be true or false",
        "string_type": "should be a valid string",
        "string_too_short": "should have at least {min_length} character",
        "literal_error": "should be {expected}",
        "greater_than": "should be greater than {gt:.16g}",
        "greater_than_equal": "should be greater than or equal to {ge:.16g}",
        "less_than_equal": "should be less than or equal to {le:.16g}",
    }
)
"""By pydantic's type of error. The fields are those of the error's context."""


def _blank(pattern: str, text: str) -> str:
    def spaces(match: re.Match[str]) -> str:
        return match[0] if match[1] is None else re.sub(r"[^\r\n]", " ", match[1])

    return re.sub(f"{_STRING}|({pattern})", spaces, text)


def without_comments(text: str) -> str:
    """Comments become spaces, so that offsets and line numbers stay true."""
    return _blank(_COMMENT, text)


def without_trailing_commas(uncommented: str) -> str:
    return _blank(_TRAILING_COMMA, uncommented)


def parse(text: str, source: object) -> Any:
    """`source` names the text in errors."""
    text = well_formed(text)
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        plain = without_trailing_commas(without_comments(text))
    try:
        return from_json(plain, allow_inf_nan=False)
    except ValueError as error:
        raise ConfigError(_syntax_problem(str(error), plain, source)) from None


def _syntax_problem(reason: str, text: str, source: object) -> str:
    if not text.strip():
        return phrase("{source} is empty. Put JSON in it, or delete it.", source=source)
    cause, _, place = reason.rpartition(" at ")
    line, _, column = place.removeprefix("line ").partition(" column ")
    if known := _SYNTAX_FAULTS.get(cause):
        cause = phrase(known, limit=MAX_NESTING)
    return phrase(
        "{source}, line {line} column {column}: {cause}. Mend the JSON there.",
        source=source,
        line=line,
        column=column,
        cause=cause,
    )


def read(path: Path) -> Any:
    """Raises FileNotFoundError for a missing file, and ConfigError for any other fault."""
    try:
        return parse(read_user_text(path), path)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise FileNotFoundError(error.errno, error.strerror, str(path)) from None
    except OSError as error:
        raise ConfigError(
            phrase(
                "{path} cannot be read: {reason}. {advice}",
                path=path,
                reason=error.strerror,
                advice=advice_for(error, phrase("Check the path and its permissions.")),
            )
        ) from None


def json_path(steps: Iterable[str | int]) -> str:
    """Such as `providers.relay.models[0].id`."""
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    path = path.removeprefix(".")
    if path.endswith(".[key]"):
        return phrase("{path} (the name)", path=path.removesuffix(".[key]"))
    return path or phrase("the top level")


def invalid(source: object, problems: Sequence[str]) -> ConfigError:
    shown = problems[:_MAX_PROBLEMS_SHOWN]
    if hidden := len(problems) - len(shown):
        shown = [*shown, phrase("and {count} more", count=hidden)]
    return ConfigError(phrase("{source}: {problems}.", source=source, problems=joined(shown, "; ")))


def describe(problem: ErrorDetails) -> str:
    """The place and the rule, in JSON's words, without the value."""
    context = problem.get("ctx", {})
    if " or " in (expected := context.get("expected", "")):
        others, _, last = expected.rpartition(" or ")
        rule = phrase("should be {others} or {last}", others=others, last=last)
    elif template := _RULES.get(problem["type"]):
        rule = phrase(template, **context)
    else:
        # A rule of ama's own comes back as plain text, which is also its template.
        rule = phrase(re.sub(r"^(Input|String|Value error,) ", "", problem["msg"]))
    if not problem["loc"]:
        return phrase("the top level {rule}", rule=rule)
    return joined((json_path(problem["loc"]), rule))


def checked(value: Any, validate: Callable[[Any], T], source: object) -> T:
    """`validate` is pydantic's: `Model.model_validate`, or an adapter's `validate_python`."""
    try:
        return validate(value)
    except ValidationError as error:
        raise invalid(source, [describe(problem) for problem in error.errors()]) from None


def load(path: Path, validate: Callable[[Any], T]) -> T:
    """Read and check a user's file. Raises as `read` does."""
    return checked(read(path), validate, path)
