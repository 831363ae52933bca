"""Choosing names by pattern, and putting them in order."""

import fnmatch
import re
from collections.abc import Collection, Hashable, Iterable
from typing import TypeVar

from syclops.typing import Patterns

Key = TypeVar("Key", bound=Hashable)
_EXAMPLES = 5


class Names:
    """Names, each with the spellings by which a pattern may mean it. The first is the usual one."""

    def __init__(self, spellings: Iterable[tuple[str, tuple[str, ...]]]):
        self._names_by_spelling: dict[str, list[str]] = {}
        self._usual: dict[str, None] = {}  # an ordered set
        for name, own_spellings in spellings:
            self._usual[own_spellings[0]] = None
            for spelling in own_spellings:
                self._names_by_spelling.setdefault(spelling, []).append(name)

    def matching(self, patterns: Patterns) -> set[str]:
        """Each pattern must match something."""
        names = set()
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            for spelling in self._spellings_matching(pattern):
                names.update(self._names_by_spelling[spelling])
        return names

    def _spellings_matching(self, pattern: str) -> list[str]:
        if pattern in self._names_by_spelling:  # so that "out[0]" is not taken for a glob
            return [pattern]
        spellings = [s for s in self._names_by_spelling if fnmatch.fnmatchcase(s, pattern)]
        if not spellings:
            examples = ", ".join(map(repr, list(self._usual)[:_EXAMPLES]))
            more = ", ..." if len(self._usual) > _EXAMPLES else ""
            raise ValueError(f"the pattern {pattern!r} matches none of the names: {examples}{more}")
        return spellings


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
