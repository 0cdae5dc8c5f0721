import copy
import pickle
from dataclasses import FrozenInstanceError, field, replace

import pytest

from ama.domain.value import compact_value, component, value


@value
class Point:
    x: int
    y: int = 0
    secret: str = field(default="", repr=False, compare=False)


@value
class Size:
    x: int
    y: int = 0


@compact_value
class Pixel:
    x: int
    y: int = 0


@component
class Counter:
    step: int
    counted: list = field(init=False, default_factory=list)
    total: int = field(init=False)
    limit: int = 10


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


def test_a_compact_value_is_a_value_without_a_dictionary():
    pixel = replace(Pixel(1), y=2)

    assert len({pixel, Pixel(1, 2), pickle.loads(pickle.dumps(pixel)), Pixel(1), Size(1, 2)}) == 3
    assert repr(pixel) == "Pixel(x=1, y=2)"
    assert not hasattr(pixel, "__dict__")
    with pytest.raises(FrozenInstanceError):
        pixel.x = 2


def test_a_component_can_change_and_equals_only_itself():
    counter = Counter(1)
    counter.step = 2

    assert counter.step == 2
    assert len({counter, counter, Counter(2)}) == 2


def test_a_field_that_a_component_sets_itself_is_no_argument():
    assert vars(Counter(1, 5)) == {"step": 1, "counted": [], "limit": 5}
    with pytest.raises(TypeError, match="Counter takes these fields: step, limit"):
        Counter(1, total=3)
