"""Pairing the arrays of two nested dicts and sequences."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from syclops.comparison.leaves import EXTRA, MISSING, Leaf, Leaves
from syclops.comparison.pairs import Pair

MAX_DEPTH = 100
# Up to this length, integers beside floats are separate results even if they are all equal.
_FEW_RESULTS = 64
_ARRAY, _NUMBERS, _ARRAYS = "an array", "a list of numbers", "a sequence of arrays"
_INTEGERS = int, np.integer, np.bool_
MakePair = Callable[[Any, Any, Any], Pair]


def pair_leaves(actual: Any, expected: Any, make_pair: MakePair, device: Any) -> Leaves:
    if type(actual) is type(expected) and hasattr(actual, "_pair_with"):  # two stored files
        stored: Leaves = actual._pair_with(expected, device)
        return stored
    leaves = Leaves()
    for keys, leaf in _walk((), actual, expected, lambda a, e: make_pair(a, e, device)):
        leaves.add(".".join(keys), leaf)
    return leaves


def _walk(
    keys: tuple[str, ...], actual: Any, expected: Any, make_pair: Callable[[Any, Any], Pair]
) -> Iterator[tuple[tuple[str, ...], Leaf]]:
    if len(keys) > MAX_DEPTH:
        raise ValueError(f"the containers nest more than {MAX_DEPTH} deep, or contain themselves")
    if actual is None and expected is None:
        return
    kinds = _kind(actual), _kind(expected)
    are_arrays = set(kinds) <= {_ARRAY, _NUMBERS, "empty"} and set(kinds) != {"empty"}
    if are_arrays and not (set(kinds) == {_NUMBERS} and _are_separate_results(actual, expected)):
        yield keys, functools.partial(_open, keys, make_pair, actual, expected)
        return
    if set(kinds) <= {_ARRAYS, _NUMBERS, "empty"}:
        actual, expected = dict(enumerate(actual)), dict(enumerate(expected))
        if kinds[1] == _NUMBERS:
            make_pair = functools.partial(_without_broadcast, make_pair)
    elif kinds != ("a dict", "a dict"):
        yield keys, lambda: f"actual is {kinds[0]}, but expected is {kinds[1]}"
        return
    for key in {**dict.fromkeys(expected), **dict.fromkeys(actual)}:
        if key in actual and key in expected:
            yield from _walk((*keys, str(key)), actual[key], expected[key], make_pair)
        else:
            yield (*keys, str(key)), functools.partial(str, MISSING if key in expected else EXTRA)


def _open(keys: tuple[str, ...], make_pair: Callable[[Any, Any], Pair], *sides: Any) -> Pair:
    try:
        return make_pair(*sides)
    except (OverflowError, TypeError) as error:
        raise type(error)(f"{'.'.join(keys)}: {error}" if keys else str(error)) from None


def _without_broadcast(make_pair: Callable[[Any, Any], Pair], actual: Any, expected: Any) -> Pair:
    """One number of a list is an element, and does not stand for a whole array."""
    pair = make_pair(actual, expected)
    pair.may_broadcast = False
    return pair


def _kind(value: Any) -> str:
    if value is None:
        return "None"
    if isinstance(value, Mapping):
        return "a dict"
    if not isinstance(value, Sequence) or isinstance(value, str | bytes | bytearray | memoryview):
        return _ARRAY
    if not value:
        return "empty"
    return _ARRAYS if _shape_of_numbers(value, 64) is None else _NUMBERS


def _shape_of_numbers(value: Any, depth: int) -> tuple[int, ...] | None:
    """None unless it is a number, or sequences of numbers with no ragged edge."""
    if isinstance(value, int | float | np.generic):
        return ()
    if not depth or not isinstance(value, Sequence) or isinstance(value, str | bytes) or not value:
        return None
    if set(map(type, value)) <= {int, float}:
        return (len(value),)
    inner = _shape_of_numbers(value[0], depth - 1)
    if inner is None or any(
        _shape_of_numbers(item, depth - 1) != inner for item in list(value)[1:]
    ):
        return None
    return len(value), *inner


def _are_separate_results(actual: Any, expected: Any) -> bool:
    """Whether two lists of numbers have integers beside floats, as `(step, loss)` has.

    As one array of floats, the integers would get a tolerance.
    """
    left, right = _flat(actual), _flat(expected)
    kinds = [{issubclass(kind, _INTEGERS) for kind in set(map(type, s))} for s in (left, right)]
    if not all(True in kind for kind in kinds) or not any(False in kind for kind in kinds):
        return False
    equal = [
        int(a) == int(e)
        for a, e in zip(left, right)
        if isinstance(a, _INTEGERS) and isinstance(e, _INTEGERS)
    ]
    return bool(equal) and (len(left) <= _FEW_RESULTS or not all(equal))


def _flat(numbers: Any) -> Any:
    while isinstance(numbers[0], Sequence):
        numbers = [item for row in numbers for item in row]
    return numbers
