"""Pairing the arrays of two nested dicts and sequences, and giving each pair its criteria."""

import fnmatch
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from syclops.comparison.criteria import OPTIONS, Criteria
from syclops.comparison.pairs import Pair

MAX_DEPTH = 100
MISSING, EXTRA = "it is missing from actual", "it is only in actual"
MakePair = Callable[[Any, Any], Pair]


def pair_leaves(actual: Any, expected: Any, make_pair: MakePair) -> dict[str, Pair | str]:
    """By dotted path: two arrays, or why there are not two."""
    leaves: dict[str, Pair | str] = {}
    for keys, leaf in _walk((), actual, expected, make_pair):
        path, copy = ".".join(keys), 1
        while (name := f"{path}#{copy}" if copy > 1 else path) in leaves:
            copy += 1  # {"a.b": x} and {"a": {"b": y}} must not hide each other
        leaves[name] = leaf
    return leaves


def _walk(
    keys: tuple[str, ...], actual: Any, expected: Any, make_pair: MakePair
) -> Iterator[tuple[tuple[str, ...], Pair | str]]:
    if len(keys) > MAX_DEPTH:
        raise ValueError(f"the containers nest more than {MAX_DEPTH} deep, or contain themselves")
    if actual is None and expected is None:
        return
    kinds = _kind(actual), _kind(expected)
    if set(kinds) <= {"an array", "a list of numbers", "empty"} and set(kinds) != {"empty"}:
        try:
            yield keys, make_pair(actual, expected)
        except (OverflowError, TypeError) as error:
            raise type(error)(f"{'.'.join(keys)}: {error}" if keys else str(error)) from None
        return
    if set(kinds) <= {"a sequence of arrays", "a list of numbers", "empty"}:
        actual, expected = dict(enumerate(actual)), dict(enumerate(expected))
    elif kinds != ("a dict", "a dict"):
        yield keys, f"actual is {kinds[0]}, but expected is {kinds[1]}"
        return
    for key in {**expected, **actual}:
        if key in actual and key in expected:
            yield from _walk((*keys, str(key)), actual[key], expected[key], make_pair)
        else:
            yield (*keys, str(key)), MISSING if key in expected else EXTRA


def _kind(value: Any) -> str:
    if value is None:
        return "None"
    if isinstance(value, Mapping):
        return "a dict"
    if not isinstance(value, Sequence) or isinstance(value, str | bytes | bytearray | memoryview):
        return "an array"
    if not value:
        return "empty"
    return "a sequence of arrays" if _shape_of_numbers(value, 64) is None else "a list of numbers"


def _shape_of_numbers(value: Any, depth: int) -> tuple[int, ...] | None:
    """None unless it is a number, or lists of numbers with no ragged edge."""
    if isinstance(value, int | float | np.generic):
        return ()
    if not (depth and isinstance(value, list | tuple | range) and value):
        return None
    inner = _shape_of_numbers(value[0], depth - 1)
    if inner is None or any(_shape_of_numbers(item, depth - 1) != inner for item in value[1:]):
        return None
    return len(value), *inner


def matching(pattern: str, paths: Collection[str]) -> list[str]:
    """A path is also matched by itself, whatever brackets it has."""
    found = [path for path in paths if path == pattern or fnmatch.fnmatchcase(path, pattern)]
    if not found:
        some = ", ".join(map(repr, list(paths)[:5])) + ", ..." * (len(paths) > 5)
        raise ValueError(f"the pattern {pattern!r} matches none of the names: {some}")
    return found


def assign_criteria(
    paths: Collection[str],
    options: Mapping[str, Any],
    overrides: Iterable[tuple[str, Mapping[str, Any]]],
    match: Callable[[str, Collection[str]], list[str]] = matching,
) -> dict[str, Criteria]:
    """Overrides apply in order, each on top of what came before. So do their limits."""
    usual = Criteria.parse(**options)
    options = {**options, "quantiles": usual.quantiles}  # it may have been an iterator
    special: dict[str, dict[str, Any]] = {}
    for pattern, changes in overrides:
        if unknown := [name for name in changes if name not in OPTIONS]:
            raise ValueError(
                f"{unknown[0]!r} cannot be set for {pattern!r}; use {', '.join(OPTIONS)}"
            )
        for path in match(pattern, paths):
            before = special.get(path, options)
            limits = {**(before.get("limits") or {}), **(changes.get("limits") or {})}
            special[path] = {**before, **changes, "limits": limits}
    return {path: Criteria.parse(**special[path]) if path in special else usual for path in paths}
