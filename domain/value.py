"""Dataclasses that are quick to define.

`dataclass` compiles source code for each method of each class, which for ama's classes would be a
third of its start-up. Here the methods are ordinary functions.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def value(cls: type[T]) -> type[T]:
    """A frozen dataclass, which equals another with the same fields."""
    made: Any = component(cls)
    made.__setattr__ = made.__delattr__ = _refuse
    return _compared_by_fields(cls)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def compact_value(cls: type[T]) -> type[T]:
    """A value with slots, for what is held by the thousand: slower to define, lighter to keep."""
    return _compared_by_fields(_declare(cls, frozen=True, slots=True, weakref_slot=True))


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def component(cls: type[T]) -> type[T]:
    """A dataclass that does work, such as a use case. It may change, and equals only itself."""
    made: Any = _declare(cls, init=False)
    made.__init__ = _initializer(made)
    return cls


def _declare(cls: type[T], **options: bool) -> type[T]:
    # Without a docstring, `dataclass` would work one out from the signature.
    cls.__doc__ = cls.__doc__ or cls.__name__
    return dataclass(eq=False, repr=False, **options)(cls)


def _compared_by_fields(cls: type[T]) -> type[T]:
    made: Any = cls
    compared = attrgetter("__class__", *(each.name for each in fields(made) if each.compare))

    def equals(self: T, other: object) -> Any:
        return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

    made.__eq__ = equals
    made.__hash__ = lambda self: hash(compared(self))
    made.__repr__ = _describe
    return cls


def _initializer(cls: Any) -> Callable[..., None]:
    declared = fields(cls)
    order = [each.name for each in declared if each.init]
    names = frozenset(order)
    defaults = {f.name: f.default for f in declared if f.default is not MISSING}
    factories = {f.name: f.default_factory for f in declared if f.default_factory is not MISSING}
    size = len(names.union(defaults, factories))
    check = getattr(cls, "__post_init__", None)

    def initialize(self: object, /, *args: object, **named: object) -> None:
        state = self.__dict__
        state.update(defaults)
        if args:
            state.update(zip(order, args, strict=False))
        state.update(named)
        for name in factories:
            if name not in state:
                state[name] = factories[name]()
        if len(args) > len(names) or len(state) != size or not names.issuperset(named):
            raise TypeError(f"{cls.__name__} takes these fields: {', '.join(order)}")
        if check:
            check(self)

    return initialize


def _describe(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _refuse(self: object, name: str, *_: object) -> None:
    raise FrozenInstanceError(f"cannot change {name!r} of {type(self).__name__}")
