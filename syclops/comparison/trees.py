"""Pairing the arrays of two nested dicts and sequences."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from syclops.comparison.leaves import EQUAL_TEXTS, EXTRA, MISSING, Leaf, Leaves, order_of_execution
from syclops.comparison.outputs import as_container
from syclops.comparison.pairs import Pair

MAX_DEPTH = 100
# Up to this length, integers beside floats are separate results even if they are all equal.
_FEW_RESULTS = 64
_ARRAY, _NUMBERS, _ARRAYS = "an array", "a list of numbers", "a sequence of arrays"
_DICT, _TEXT, _EMPTY = "a dict", "text", "empty"
_SEQUENCES = {_ARRAYS, _NUMBERS, _EMPTY}
_INTEGERS = int, np.integer, np.bool_
MakePair = Callable[[Any, Any], Pair]


def pair_leaves(actual: Any, expected: Any, kind: type[Pair], device: Any) -> Leaves:
    if type(actual) is type(expected) and hasattr(actual, "_pair_with"):  # two stored files
        stored: Leaves = actual._pair_with(expected, device)
        return stored
    actual, expected = as_container(actual, expected), as_container(expected, actual)
    # Runtimes give even a single output in a container.
    if _kind(expected) == _ARRAY and hasattr(expected, "shape"):
        actual = _lone_array(actual)
    elif _kind(actual) == _ARRAY and hasattr(actual, "shape"):
        expected = _lone_array(expected)
    leaves = Leaves()
    for keys, leaf in _walk((), actual, expected, lambda a, e: kind.take(a, e, device)):
        leaves.add(".".join(filter(None, keys)), leaf)
    return leaves


def _lone_array(value: Any) -> Any:
    if _kind(value) not in (_DICT, _ARRAYS) or len(value) != 1:
        return value
    [item] = value.values() if isinstance(value, Mapping) else value
    return item if _kind(item) == _ARRAY else value


def _walk(
    keys: tuple[str, ...], actual: Any, expected: Any, make_pair: MakePair
) -> Iterator[tuple[tuple[str, ...], Leaf]]:
    if len(keys) > MAX_DEPTH:
        raise ValueError(f"the containers nest more than {MAX_DEPTH} deep, or contain themselves")
    if actual is None and expected is None:
        return
    if _is_plain_array(actual) and _is_plain_array(expected):  # as nearly all leaves are
        yield keys, functools.partial(_open, keys, make_pair, actual, expected)
        return
    actual = as_container(actual, expected)
    expected = as_container(expected, actual)
    kinds = _kind(actual), _kind(expected)
    are_arrays = set(kinds) <= {_ARRAY, _NUMBERS, _EMPTY} and set(kinds) != {_EMPTY}
    if are_arrays and not (set(kinds) == {_NUMBERS} and _are_separate_results(actual, expected)):
        yield keys, functools.partial(_open, keys, make_pair, actual, expected)
        return
    if kinds == (_TEXT, _TEXT):
        yield keys, functools.partial(_compare_texts, actual, expected)
        return
    if set(kinds) <= _SEQUENCES:
        actual, expected = dict(enumerate(actual)), dict(enumerate(expected))
    elif _DICT in kinds and set(kinds) & _SEQUENCES and len(actual) == len(expected):
        names = [*(actual if kinds[0] == _DICT else expected)]
        actual, expected = (
            s if isinstance(s, Mapping) else dict(zip(names, s)) for s in (actual, expected)
        )
    elif kinds != (_DICT, _DICT):
        described = [_describe(*side) for side in zip((actual, expected), kinds)]
        yield keys, lambda: "actual is {}, but expected is {}".format(*described)
        return
    if kinds[1] == _NUMBERS:
        make_pair = functools.partial(_without_broadcast, make_pair)
    kept = getattr(actual, "_keeps_order", True), getattr(expected, "_keeps_order", True)
    for key in order_of_execution(actual, expected, kept):
        if key in actual and key in expected:
            yield from _walk((*keys, str(key)), actual[key], expected[key], make_pair)
        else:
            yield (*keys, str(key)), functools.partial(str, MISSING if key in expected else EXTRA)


def _is_plain_array(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype.kind in "fiub"


def _describe(value: Any, kind: str) -> str:
    return f"{kind} of length {len(value)}" if kind in (_DICT, _ARRAYS, _NUMBERS) else kind


def _compare_texts(actual: Any, expected: Any) -> str:
    first, second = (s.tolist() if isinstance(s, np.ndarray) else s for s in (actual, expected))
    if first == second:
        return EQUAL_TEXTS
    return f"the texts differ: actual is {first!r:.200}, expected is {second!r:.200}"


def _open(keys: tuple[str, ...], make_pair: MakePair, *sides: Any) -> Pair:
    try:
        return make_pair(*sides)
    except (OverflowError, TypeError) as error:
        raise type(error)(f"{'.'.join(keys)}: {error}" if keys else str(error)) from None


def _without_broadcast(make_pair: MakePair, actual: Any, expected: Any) -> Pair:
    """One number of a list is an element, and does not stand for a whole array."""
    pair = make_pair(actual, expected)
    pair.may_broadcast = False
    return pair


def _kind(value: Any) -> str:
    if value is None:
        return "None"
    if isinstance(value, np.ndarray):
        return _TEXT if value.dtype.kind in "SUT" else _ARRAY
    if isinstance(value, str | bytes):
        return _TEXT
    if isinstance(value, Mapping):
        return _DICT
    if not isinstance(value, Sequence) or isinstance(value, bytearray | memoryview):
        return _ARRAY
    if not value:
        return _EMPTY
    return _ARRAYS if _shape_of_numbers(value, 64) is None else _NUMBERS


def _shape_of_numbers(value: Any, depth: int) -> tuple[int, ...] | None:
    """None unless it is a number, or sequences of numbers with no ragged edge."""
    if isinstance(value, int | float | complex | np.generic) and not isinstance(value, str | bytes):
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
