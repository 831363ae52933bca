"""The ledger: one entry for each thing in the inputs, which says what became of it.

An array starts as `Waiting`. In the end each entry is of one of the five other kinds. The verdict,
the exit status, `left_out` and the JSON are all read from here.

An entry's `reason` is what `left_out` says of it. That list is for what lies besides the arrays, so
an array has None.
"""

import enum
import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple, assert_never

from syclops.comparison.pairing.names import Names
from syclops.comparison.pairing.pairs import Subject
from syclops.comparison.result import Comparison
from syclops.typing import Patterns


class Waiting(NamedTuple):
    """Not yet compared. It is opened only if it is chosen, since opening may cost or fail."""

    name: str
    open: Callable[[], Subject]
    note: str = ""  # on how it was paired
    spellings: tuple[str, ...] = ()  # for patterns, if they are other than just the name
    # All that lies in a branch which has no pair, each paired with itself.
    inner: Callable[[], list["Entry"]] = list
    reason_if_set_aside: str | None = None  # for what is no array


class Compared(NamedTuple):
    name: str
    result: Comparison
    note: str = ""


class Equal(NamedTuple):
    """Not an array, but the same on both sides."""

    name: str
    reason: str | None


class SetAside(NamedTuple):
    """By the user: with a pattern, or by asking to stop at the first failure."""

    name: str
    reason: str | None = None
    is_after_failure: bool = False
    holds: tuple[Waiting, ...] = ()  # the arrays of a file, each paired with itself


class NoResults(NamedTuple):
    """Known to hold no results of its own, as a README or a comment is."""

    name: str
    reason: str


class NotUnderstood(NamedTuple):
    """It may hide a difference, so nothing passes unless the user ignores it by name."""

    name: str
    message: str
    reason: str | None = None
    spellings: tuple[str, ...] = ()


Entry = Waiting | Compared | Equal | SetAside | NoResults | NotUnderstood


class Outcome(enum.IntEnum):
    """From the best to the worst. The values are the command's exit statuses."""

    PASSED = 0
    MISMATCH = 1
    INCOMPLETE = 2


def outcome_of(entry: Entry) -> Outcome:
    match entry:
        case Compared():
            return Outcome.PASSED if entry.result.passed else Outcome.MISMATCH
        case Equal() | SetAside() | NoResults():
            return Outcome.PASSED
        case NotUnderstood() | Waiting():
            return Outcome.INCOMPLETE
    assert_never(entry)


class Ledger:
    """It is a list and not a dict, so that no entry can ever replace another of its name."""

    def __init__(self, entries: Iterable[Entry]):
        self.entries = tuple(entries)

    def waiting(self) -> list[Waiting]:
        return [entry for entry in self.entries if isinstance(entry, Waiting)]

    def arrays(self) -> list[Entry]:
        return [entry for entry in self.entries if _is_array(entry)]

    def compared(self) -> list[Compared]:
        return [entry for entry in self.entries if isinstance(entry, Compared)]

    def outcome(self) -> Outcome:
        """That of the worst entry. If nothing was compared, nothing has been shown."""
        at_best = Outcome.PASSED if self.compared() else Outcome.MISMATCH
        return max([at_best, *map(outcome_of, self.entries)])

    def left_out(self) -> dict[str, str]:
        return {entry.name: reason for entry in self.entries if (reason := _reason_of(entry))}

    def errors(self) -> dict[str, str]:
        return {e.name: e.message for e in self.entries if isinstance(e, NotUnderstood)}

    def count_after_failure(self) -> int:
        return sum(isinstance(e, SetAside) and e.is_after_failure for e in self.entries)

    @functools.cached_property
    def array_names(self) -> Names:
        """What a pattern in an override may match."""
        return _names_of(self.arrays())

    def select(self, only: Patterns, ignore: Patterns) -> "Ledger":
        """Set aside what the patterns do not choose. Only `ignore` excuses an error."""
        if only == () and ignore == ():  # as is usual, and a model has thousands of names
            return self
        arrays = self.arrays()
        inner = {
            entry.name: [each.name for each in held]
            for entry in self.waiting()
            if (held := entry.inner())
        }
        others = [entry for entry in self.entries if not _is_array(entry)]
        spellings = [_spellings_of(entry) for entry in [*arrays, *others]]
        names = Names(
            [*spellings, *((path, (path,)) for paths in inner.values() for path in paths)]
        )
        wanted, unwanted = names.matching(only), names.matching(ignore)

        def is_chosen(name: str) -> bool:
            whole_is_wanted = not wanted or name in wanted
            return name not in unwanted and any(
                (whole_is_wanted or path in wanted) and path not in unwanted
                for path in inner.get(name, [name])
            )

        def selected(entry: Entry) -> Entry:
            if isinstance(entry, Waiting) and not is_chosen(entry.name):
                return SetAside(entry.name, entry.reason_if_set_aside)
            if isinstance(entry, NotUnderstood) and entry.name in unwanted:
                return SetAside(entry.name, entry.reason)
            return entry

        chosen = Ledger(map(selected, self.entries))
        if arrays and not chosen.waiting() and not chosen.errors():
            raise ValueError("only and ignore leave no tensors to compare")
        return chosen


def _reason_of(entry: Entry) -> str | None:
    return None if isinstance(entry, Waiting | Compared) else entry.reason


def _is_array(entry: Entry) -> bool:
    return isinstance(entry, Waiting) or (isinstance(entry, NotUnderstood) and not entry.reason)


def _names_of(entries: Iterable[Entry]) -> Names:
    return Names(map(_spellings_of, entries))


def _spellings_of(entry: Entry) -> tuple[str, tuple[str, ...]]:
    if isinstance(entry, Waiting | NotUnderstood) and entry.spellings:
        return entry.name, entry.spellings
    return entry.name, (entry.name,)
