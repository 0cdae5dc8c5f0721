"""Checking a file's keys: a misspelt one is an error, as is an unknown one in a guard."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from pydantic_core import SchemaValidator, ValidationError
from pydantic_core.core_schema import CoreSchema

from ama.adapters.config import jsonc
from ama.application.ports.system import Warn
from ama.domain.phrase import phrase, with_commas

_NEAR_MISS_SIMILARITY = 0.85
_MAX_KEYS_SHOWN = 10
_MAX_GUESSES = 1000
_GUARD_SECTIONS = ("permission", "hooks")
"""An unknown key in these is refused: ignoring it could leave a user unprotected."""
_SWITCHED_OFF = ("_", "/", "#")
"""How people switch a key off, or leave a note."""

_Steps = tuple[str | int, ...]


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _meant(written: str, known: tuple[str, ...]) -> str | None:
    """The known key that differs in case, punctuation, the order of letters or a slip or two."""
    from difflib import get_close_matches

    if written.startswith(_SWITCHED_OFF):
        return None
    letters = _letters(written)
    by_letters = {_letters(name): name for name in known}
    close = get_close_matches(letters, by_letters, n=1, cutoff=_NEAR_MISS_SIMILARITY)
    shuffled = [other for other in by_letters if sorted(other) == sorted(letters)]
    return next((by_letters[match] for match in (*close, *shuffled)), None)


def _strays(shape: Any, value: Any, steps: _Steps) -> Iterator[tuple[_Steps, tuple[str, ...]]]:
    """The place of each unknown key, and the keys that are known there."""
    if shape["type"] == "typed-dict" and isinstance(value, Mapping):
        keys = shape["fields"]
        known = tuple(keys)
        for name, inner in value.items():
            if name in keys:
                yield from _strays(keys[name]["schema"], inner, (*steps, name))
            else:
                yield (*steps, name), known
    elif shape["type"] == "dict" and isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _strays(shape["values_schema"], inner, (*steps, name))
    elif shape["type"] == "list" and isinstance(value, list | tuple):
        for position, inner in enumerate(value):
            yield from _strays(shape["items_schema"], inner, (*steps, position))
    for choice in shape.get("choices", ()):
        yield from _strays(choice, value, steps)


def _is_guard(steps: _Steps) -> bool:
    is_note = str(steps[-1]).startswith((*_SWITCHED_OFF, "description", "comment"))
    return len(steps) > 1 and steps[0] in _GUARD_SECTIONS and not is_note


def listed(names: Sequence[str]) -> str:
    hidden = len(names) - _MAX_KEYS_SHOWN
    shown = with_commas(names[:_MAX_KEYS_SHOWN])
    return phrase("{names} and {count} more", names=shown, count=hidden) if hidden > 0 else shown


class FileFormat:
    def __init__(self, shape: CoreSchema) -> None:
        self.shape: Any = shape
        self._validator: Callable[[], SchemaValidator] = cache(lambda: SchemaValidator(shape))

    def check(
        self, value: object, source: object, warn: Warn | None = None, *, at: Sequence[str] = ()
    ) -> dict[str, Any]:
        """The known keys of `value`, tidied. `at` is its place in the file, if not the top."""
        tidy, problems, unknown_keys = {}, [], []
        try:
            tidy = dict(self._validator().validate_python(value, extra="ignore"))
        except ValidationError as error:
            for problem in error.errors(include_url=False, include_input=False):
                problem["loc"] = (*at, *problem["loc"])
                problems.append(jsonc.describe(problem))
        if tidy != value:
            meant = cache(_meant)  # thousands of models may repeat one stray key
            for steps, known in _strays(self.shape, value, tuple(at)):
                path, has_time = jsonc.json_path(steps), meant.cache_info().misses < _MAX_GUESSES
                if has_time and (spelling := meant(str(steps[-1]), known)):
                    problems.append(
                        phrase(
                            "{path} is not a known key: write '{spelling}'",
                            path=path,
                            spelling=spelling,
                        )
                    )
                elif _is_guard(steps):
                    problems.append(
                        phrase(
                            "{path} is not supported: use {names}, or remove it",
                            path=path,
                            names=listed(known),
                        )
                    )
                else:
                    unknown_keys.append(path)
        if problems:
            raise jsonc.invalid(source, problems)
        if unknown_keys and warn:
            warn(
                phrase(
                    "{source}: ignoring unknown keys: {names}.",
                    source=source,
                    names=listed(unknown_keys),
                )
            )
        return tidy
