"""A frozen dataclass that is quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which came to a sixth of ama's
start-up. Here only `__init__` is compiled; the others are shared. What a session holds by the
thousand stays a dataclass with slots, which is slower to define but lighter to keep.
"""

from dataclasses import FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def value(cls: type[T]) -> type[T]:
    # Without a docstring, `dataclass` would work one out from the signature.
    cls.__doc__ = cls.__doc__ or cls.__name__
    made: Any = dataclass(eq=False, repr=False)(cls)
    compared = attrgetter("__class__", *(each.name for each in fields(made) if each.compare))

    def equals(self: T, other: object) -> Any:
        return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

    made.__eq__ = equals
    made.__hash__ = lambda self: hash(compared(self))
    made.__repr__ = _describe
    made.__setattr__ = _set_once
    made.__delattr__ = _refuse
    return cls


def _describe(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _set_once(self: Any, name: str, content: object) -> None:
    state = self.__dict__
    if name in state or name not in self.__dataclass_fields__:
        _refuse(self, name)
    state[name] = content


def _refuse(self: object, name: str) -> None:
    raise FrozenInstanceError(f"cannot change {name!r} of {type(self).__name__}")
