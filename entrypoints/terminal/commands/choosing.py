from collections.abc import Mapping
from typing import TypeVar

from ama.domain.errors import UsageError
from ama.terminal.face import Face, Option, Question

T = TypeVar("T", bound=str)


async def one_of(
    face: Face, title: str, choices: Mapping[T, str], typed: str, current: T
) -> T | None:
    """The choice that was typed, or else the one picked from a list."""
    names = list(choices)
    if typed:
        if chosen := next((name for name in names if name == typed), None):
            return chosen
        raise UsageError(f"'{typed}' is not a choice here. Use {', '.join(names)}.")
    options = [Option(name, about) for name, about in choices.items()]
    default = names.index(current) if current in names else 0
    answer = await face.choose(Question(title, options, default=default))
    return None if answer is None else names[answer.position]
