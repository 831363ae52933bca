"""Choosing names by pattern, and putting them in order."""

import fnmatch
import functools
import itertools
import re
from collections.abc import Collection, Hashable, Iterable
from typing import TypeVar

from syclops.typing import Patterns

Key = TypeVar("Key", bound=Hashable)
_EXAMPLES = 5
_DEEPEST_BRANCH = 100
_WORTH_AN_INDEX = 16  # globs
_RUN = 4  # characters


class Names:
    """Names, each with the spellings by which a pattern may mean it. The first is the usual one.

    A branch, such as `layers.0` of `layers.0.weight`, is a spelling of all the names below it,
    unless it is a name itself.
    """

    def __init__(self, spellings: Iterable[tuple[str, tuple[str, ...]]]):
        self._names_by_spelling: dict[str, list[str]] = {}
        self._usual: dict[str, None] = {}  # an ordered set
        for name, own_spellings in spellings:
            self._usual[own_spellings[0]] = None
            for spelling in own_spellings:
                self._names_by_spelling.setdefault(spelling, []).append(name)
        self._globs_tried = 0

    def matching(self, patterns: Patterns) -> set[str]:
        """Each pattern must match something."""
        names = set()
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            # A pattern that is a spelling is no glob, though it may look like one: "out[0]".
            if pattern in self._names_by_spelling:
                names.update(self._names_by_spelling[pattern])
            else:
                for spelling in self._spellings_matching(pattern):
                    names.update(self._with_branches[spelling])
        return names

    def _spellings_matching(self, pattern: str) -> list[str]:
        if pattern in self._with_branches:
            return [pattern]
        spellings = [s for s in self._candidates(pattern) if fnmatch.fnmatchcase(s, pattern)]
        if not spellings:
            examples = ", ".join(map(repr, list(self._usual)[:_EXAMPLES]))
            more = ", ..." if len(self._usual) > _EXAMPLES else ""
            raise ValueError(f"the pattern {pattern!r} matches none of the names: {examples}{more}")
        return spellings

    @functools.cached_property
    def _with_branches(self) -> dict[str, list[str]]:
        branches: dict[str, list[str]] = {}
        for spelling, names in self._names_by_spelling.items():
            for separator in itertools.islice(re.finditer("[./]", spelling), _DEEPEST_BRANCH):
                branches.setdefault(spelling[: separator.start()], []).extend(names)
        return branches | self._names_by_spelling

    def _candidates(self, glob: str) -> Collection[str]:
        """Spellings that may match. With an index, many globs need not each try all of them."""
        self._globs_tried += 1
        if self._globs_tried < _WORTH_AN_INDEX:
            return self._with_branches
        texts = re.split(r"\[.*\]|[*?]", glob, flags=re.DOTALL)
        holders = [self._index.get(run, []) for text in texts for run in _short_runs(text)]
        return min(holders, key=len, default=self._with_branches)

    @functools.cached_property
    def _index(self) -> dict[str, list[str]]:
        """The spellings that hold each short run of characters."""
        index: dict[str, list[str]] = {}
        for spelling in self._with_branches:
            for run in _short_runs(spelling):
                index.setdefault(run, []).append(spelling)
        return index


def _short_runs(text: str) -> set[str]:
    return {text[start : start + _RUN] for start in range(len(text) - _RUN + 1)}


def unused_name(name: str, taken: Collection[str]) -> str:
    """`{"a.b": x}` and `{"a": {"b": y}}` must not hide each other, so the second gets "#2"."""
    candidate, copy = name, 1
    while candidate in taken:
        copy += 1
        candidate = f"{name}#{copy}"
    return candidate


def in_numeric_order(name: str) -> list[tuple[str, int, str]]:
    """A key under which "layer2" comes before "layer10"."""
    # Each number is ordered by its length and then its digits, since int() refuses a long one.
    runs = re.findall(r"([^0-9]*)0*([0-9]*)", name)
    return [(words, len(digits), digits) for words, digits in runs]


def order_of_execution(
    actual: Collection[Key],
    expected: Collection[Key],
    *,
    actual_keeps_order: bool,
    expected_keeps_order: bool,
) -> list[Key]:
    """The names of both sides. Some formats sort theirs, and their order then tells nothing."""
    if expected_keeps_order:
        return list(dict.fromkeys([*expected, *actual]))
    if actual_keeps_order:
        return list(dict.fromkeys([*actual, *expected]))
    return sorted({*expected, *actual}, key=lambda key: (in_numeric_order(str(key)), str(key)))
