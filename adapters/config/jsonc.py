"""JSON as people write it, with comments and trailing commas. No error repeats a value."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import ErrorDetails, ValidationError, from_json

from ama.adapters.files import read_user_text
from ama.domain.errors import ConfigError
from ama.domain.text import well_formed

T = TypeVar("T")

MAX_NESTING = 200
"""The parser's own limit."""
_MAX_PROBLEMS_SHOWN = 5

# Each pattern also takes an unclosed string or comment, so that no text is scanned twice.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = r"//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_TRAILING_COMMA = r",(?=\s*+[\]}])"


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
        return f"{source} is empty. Put JSON in it, or delete it."
    cause, _, place = reason.rpartition(" at ")
    if cause == "recursion limit exceeded":
        cause = f"nesting is over the limit of {MAX_NESTING} levels"
    cause = cause.replace("EOF", "the file ends")
    return f"{source}, {place}: {cause}. Mend the JSON there."


def read(path: Path) -> Any:
    """Raises FileNotFoundError for a missing file, and ConfigError for any other fault."""
    try:
        return parse(read_user_text(path), path)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise FileNotFoundError(error.errno, error.strerror, str(path)) from None
    except OSError as error:
        raise ConfigError(
            f"{path} cannot be read: {error.strerror}. Check the path and its permissions."
        ) from None


def json_path(steps: Iterable[str | int]) -> str:
    """Such as `providers.relay.models[0].id`."""
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return path.removeprefix(".").replace(".[key]", " (the name)") or "the top level"


def invalid(source: object, problems: Sequence[str]) -> ConfigError:
    shown = "; ".join(problems[:_MAX_PROBLEMS_SHOWN])
    hidden = len(problems) - _MAX_PROBLEMS_SHOWN
    return ConfigError(f"{source}: {shown}" + (f"; and {hidden} more." if hidden > 0 else "."))


def describe(problem: ErrorDetails) -> str:
    """The place and the rule, in JSON's words, without the value."""
    rule = {
        "missing": "is missing",
        "extra_forbidden": "is not a known key",
        "dict_type": "should be an object",
        "model_type": "should be an object",
        "list_type": "should be an array",
        "tuple_type": "should be an array",
        "int_type": "should be a whole number, with no quotes or decimal point",
        "float_type": "should be a number, with no quotes",
        "bool_type": "should be true or false",
    }.get(problem["type"]) or re.sub(r"^(Input|String|Value error,) ", "", problem["msg"])
    return f"{json_path(problem['loc'])} {rule}"


def checked(value: Any, validate: Callable[[Any], T], source: object) -> T:
    """`validate` is pydantic's: `Model.model_validate`, or an adapter's `validate_python`."""
    try:
        return validate(value)
    except ValidationError as error:
        raise invalid(source, [describe(problem) for problem in error.errors()]) from None


def load(path: Path, validate: Callable[[Any], T]) -> T:
    """Read and check a user's file. Raises as `read` does."""
    return checked(read(path), validate, path)
