"""Checking a file's keys: a misspelt one is an error, any other unknown one is not."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

from pydantic_core import SchemaValidator, ValidationError
from pydantic_core.core_schema import CoreSchema

from ama.adapters.config import jsonc
from ama.application.ports.notices import Warn

_NEAR_MISS_SIMILARITY = 0.85
_MAX_KEYS_SHOWN = 10


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _meant(written: str, known: tuple[str, ...]) -> str | None:
    """The known key that differs in case, punctuation, the order of letters or a slip or two."""
    from difflib import get_close_matches

    if written.startswith(("_", "/", "#")):  # how people switch a key off, or leave a note
        return None
    letters = _letters(written)
    by_letters = {_letters(name): name for name in known}
    close = get_close_matches(letters, by_letters, n=1, cutoff=_NEAR_MISS_SIMILARITY)
    shuffled = [other for other in by_letters if sorted(other) == sorted(letters)]
    return next((by_letters[match] for match in (*close, *shuffled)), None)


def _keys_at(shape: Any, steps: Iterable[str | int]) -> tuple[str, ...]:
    for step in steps:
        if shape["type"] == "typed-dict":
            shape = shape["fields"][step]["schema"]
        else:
            shape = shape.get("items_schema") or shape["values_schema"]
    return tuple(shape["fields"])


def listed(names: Sequence[str]) -> str:
    hidden = len(names) - _MAX_KEYS_SHOWN
    return ", ".join(names[:_MAX_KEYS_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")


class FileFormat:
    def __init__(self, shape: CoreSchema) -> None:
        self.shape: Any = shape
        self._validator: Callable[[], SchemaValidator] = cache(lambda: SchemaValidator(shape))

    def check(
        self, value: object, source: object, warn: Warn | None = None, *, at: Sequence[str] = ()
    ) -> dict[str, Any]:
        """The known keys of `value`, tidied. `at` is its place in the file, if not the top."""
        try:
            return dict(self._validator().validate_python(value))
        except ValidationError as error:
            problems, unknown_keys = self._judge(error, at)
            if problems:
                raise jsonc.invalid(source, problems) from None
            if warn:
                warn(f"{source}: ignoring unknown keys: {listed(unknown_keys)}.")
        return dict(self._validator().validate_python(value, extra="ignore"))

    def _judge(self, error: ValidationError, at: Sequence[str]) -> tuple[list[str], list[str]]:
        problems, unknown_keys = [], []
        meant = cache(_meant)  # thousands of models may repeat one stray key
        for problem in error.errors(include_url=False, include_input=False):
            *parents, name = problem["loc"] or ("",)
            problem["loc"] = (*at, *problem["loc"])
            path = jsonc.json_path(problem["loc"])
            if problem["type"] != "extra_forbidden":
                problems.append(jsonc.describe(problem))
            elif spelling := meant(str(name), _keys_at(self.shape, parents)):
                problems.append(f"{path} is not a known key: write '{spelling}'")
            else:
                unknown_keys.append(path)
        return problems, unknown_keys
