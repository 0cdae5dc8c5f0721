import copy
import pickle
from dataclasses import FrozenInstanceError, field, replace

import pytest

from ama.domain.value import value


@value
class Point:
    x: int
    y: int = 0
    secret: str = field(default="", repr=False, compare=False)


@value
class Size:
    x: int
    y: int = 0


@pytest.mark.parametrize("name", ["x", "y", "other"])
def test_it_cannot_be_changed(name):
    with pytest.raises(FrozenInstanceError):
        setattr(Point(1), name, 2)
    with pytest.raises(FrozenInstanceError):
        delattr(Point(1), name)


def test_it_compares_and_hashes_by_its_class_and_compared_fields():
    assert len({Point(1), Point(1, secret="s"), Point(1, 2), Size(1)}) == 3


def test_its_repr_leaves_out_hidden_fields():
    assert repr(Point(1, 2, "s")) == "Point(x=1, y=2)"


def test_it_can_be_replaced_copied_and_pickled():
    point = replace(Point(1), y=2)
    assert copy.deepcopy(point) == pickle.loads(pickle.dumps(point)) == Point(1, 2)


@pytest.mark.parametrize(("args", "named"), [((), {}), ((1, 2, 3), {}), ((), {"z": 1})])
def test_missing_and_unknown_fields_are_refused(args, named):
    with pytest.raises(TypeError, match="Size takes these fields: x, y"):
        Size(*args, **named)


def test_each_value_gets_its_own_default_from_a_factory():
    @value
    class Bag:
        items: list = field(default_factory=list)

    assert Bag().items == []
    assert Bag().items is not Bag().items
    assert Bag([1]).items == [1]
