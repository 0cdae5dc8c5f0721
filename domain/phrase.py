"""English text for a person, which a face can show in another language.

A `Phrase` is a plain string to models, files and programs. Cutting it, or joining it with an
f-string, leaves only the English: write whole sentences, and pass one phrase as a field of another.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import TypeVar

T = TypeVar("T")
_FULL_WIDTH_STOPS = ("\N{IDEOGRAPHIC FULL STOP}", "\N{FULLWIDTH QUESTION MARK}")


class Phrase(str):
    template: str
    fields: Mapping[str, object]

    def __str__(self) -> str:
        """Itself, so that it stays a phrase as a field, and as the text of an exception."""
        return self


def phrase(template: str, /, **fields: object) -> str:
    """The template, filled in as by `str.format` if there are fields."""
    # An error is kept as its text, which holds no traceback and can always be pickled.
    kept = {name: str(v) if isinstance(v, Exception) else v for name, v in fields.items()}
    made = Phrase(template.format_map(kept) if kept else template)
    made.template, made.fields = template, kept
    return made


def plural(one: str, many: str, /, count: int, **fields: object) -> str:
    return phrase(one if count == 1 else many, count=count, **fields)


def joined(parts: Iterable[str], separator: str = " ") -> str:
    """`separator.join` that leaves out empty parts, and keeps the others translatable."""
    fields = {f"part{number}": part for number, part in enumerate(parts) if part}
    # Punctuation is a phrase of its own, since it differs between languages.
    between = "{mark}" if separator.strip() else separator
    template = between.join(f"{{{name}}}" for name in fields)
    return phrase(template, mark=phrase(separator), **fields)


def with_commas(names: Iterable[str]) -> str:
    """Names or nouns, with commas between them."""
    return joined(names, ", ")


def either(choices: Iterable[str]) -> str:
    """One or more choices, with "or" between them."""
    return reduce(lambda one, other: phrase("{one} or {other}", one=one, other=other), choices)


def without_stop(text: str) -> str:
    """Others' words, to end a sentence of ours. A clause of our own stays a phrase."""
    return text.rstrip(".") if text.endswith(".") else text


def translatable(table: T) -> T:
    """Marks the strings of a literal table as templates. A dictionary's keys are left out."""
    return table


def in_language(text: str, look_up: Callable[[str], str]) -> str:
    """The text, from the templates that `look_up` gives for its own and for those of its fields."""
    if not isinstance(text, Phrase):
        return text
    fields = {
        name: in_language(field, look_up) if isinstance(field, str) else field
        for name, field in text.fields.items()
    }
    template = look_up(text.template) if text.template else ""
    for name, field in fields.items():
        # A full-width stop brings its own space.
        if isinstance(field, str) and field.endswith(_FULL_WIDTH_STOPS):
            template = template.replace(f"{{{name}}} ", f"{{{name}}}")
    return template.format_map(fields) if fields else template
