"""Telling what a value in a tree is: an array, a container, text or nothing."""

import enum
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from syclops._arrays.axes import MAX_AXES, Shape
from syclops.comparison.pairing.labels import is_column_of_text

# Up to this length, integers beside floats are separate results even if they are all equal.
_FEW_RESULTS = 64
_INTEGERS = int, np.integer, np.bool_


class Kind(enum.Enum):
    """Each value is how a message describes it."""

    ARRAY = "an array"  # or anything else, which `take` will then refuse
    NUMBERS = "a list of numbers"
    SEQUENCE = "a sequence of arrays"
    EMPTY = "empty"
    DICT = "a dict"
    TEXT = "text"
    NONE = "None"


def kind_of(value: object) -> Kind:
    if value is None:
        return Kind.NONE
    if isinstance(value, np.ndarray):
        return Kind.TEXT if value.dtype.kind in "SUT" else Kind.ARRAY
    if isinstance(value, str | bytes) or is_column_of_text(value):
        return Kind.TEXT
    if isinstance(value, Mapping):
        return Kind.DICT
    if not isinstance(value, Sequence) or isinstance(value, bytearray | memoryview):
        return Kind.ARRAY
    if not value:
        return Kind.EMPTY
    return Kind.SEQUENCE if _shape_of_numbers(value, MAX_AXES) is None else Kind.NUMBERS


def describe(value: object, kind: Kind) -> str:
    if kind in (Kind.DICT, Kind.SEQUENCE, Kind.NUMBERS) and isinstance(value, Mapping | Sequence):
        return f"{kind.value} of length {len(value)}"
    return kind.value


def _shape_of_numbers(value: object, most_axes: int) -> Shape | None:
    """None unless it is a number, or sequences of numbers with no ragged edge."""
    if isinstance(value, str | bytes):
        return None
    if isinstance(value, int | float | complex | np.generic):
        return ()
    if not isinstance(value, Sequence) or not value or not most_axes:
        return None
    if set(map(type, value)) <= {int, float}:
        return (len(value),)
    first, *others = value
    inner = _shape_of_numbers(first, most_axes - 1)
    if inner is None or any(_shape_of_numbers(item, most_axes - 1) != inner for item in others):
        return None
    return len(value), *inner


class Mixture(enum.Enum):
    """How two lists of numbers are compared. As one array of floats, integers get a tolerance."""

    ONE_ARRAY = enum.auto()
    RESULTS = enum.auto()  # such as `(step, loss)`, each judged alone
    ELEMENTS = enum.auto()  # the same, but with the default tolerance of the whole list
    WITH_INTEGERS = enum.auto()  # as one array, and its integers again as another


def mixture_of(actual: Sequence[object], expected: Sequence[object]) -> Mixture:
    left, right = _flattened(actual), _flattened(expected)
    types = {*map(type, left), *map(type, right)}
    has_integers = any(issubclass(kind, _INTEGERS) for kind in types)
    has_floats = not all(issubclass(kind, _INTEGERS) for kind in types)
    if not (has_integers and has_floats):
        return Mixture.ONE_ARRAY
    integers = [(int(a), int(e)) for a, e in zip(left, right) if _are_integers(a, e)]
    if len(left) > _FEW_RESULTS:
        are_equal = all(a == e for a, e in integers) or len(left) != len(right)
        return Mixture.ONE_ARRAY if are_equal else Mixture.WITH_INTEGERS
    alike = [isinstance(a, _INTEGERS) == isinstance(e, _INTEGERS) for a, e in zip(left, right)]
    if isinstance(expected, tuple) and all(alike):
        return Mixture.RESULTS
    # Zeros can neither differ nor drown the floats beside them.
    return Mixture.ELEMENTS if any(a or e for a, e in integers) else Mixture.ONE_ARRAY


def only_integers(numbers: Any, beside: Any) -> object:
    """With zero wherever one of the two lists has a float."""
    if isinstance(numbers, Sequence):
        return list(map(only_integers, numbers, beside))
    return int(numbers) if _are_integers(numbers, beside) else 0


def _are_integers(first: object, second: object) -> bool:
    return isinstance(first, _INTEGERS) and isinstance(second, _INTEGERS)


def _flattened(numbers: Sequence[Any]) -> Sequence[Any]:
    items = numbers
    while isinstance(items[0], Sequence):
        items = [item for row in items if isinstance(row, Sequence) for item in row]
    return items
