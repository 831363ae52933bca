"""All the arrays of one call, those that `only` and `ignore` set aside too.

How one array is judged may depend on the others, but must not change as those are set aside.
"""

import enum
import functools
import re
from collections.abc import Callable, Collection

from syclops._arrays.dtypes import BOOL
from syclops.comparison.pairing.ledger import Ledger, SetAside, Waiting
from syclops.comparison.pairing.pairs import Pair, SameText, Subject, Unpaired

_NO_ARRAY = OverflowError, TypeError, ValueError


class Kind(enum.IntEnum):
    """A tolerance for many arrays is meant for those of the loosest kind among them."""

    BOOLS = enum.auto()
    IDS = enum.auto()  # integers of 32 bits or more
    SAMPLES = enum.auto()  # narrower ones, such as pixels
    FLOATS = enum.auto()


def kind_of(subject: Subject | None) -> Kind:
    """What is missing or unreadable may have been floats."""
    if isinstance(subject, SameText):
        return Kind.BOOLS
    if not (isinstance(subject, Pair) and subject.is_integer):
        return Kind.FLOATS
    if BOOL in subject.dtypes:
        return Kind.BOOLS
    return Kind.SAMPLES if min(dtype.size for dtype in subject.dtypes) <= 2 else Kind.IDS


class Company:
    """An entry that was set aside is opened only if a question needs it."""

    def __init__(self, ledger: Ledger):
        self._ledger = ledger
        self._opened: dict[str, Subject] = {}

    def open(self, entry: Waiting) -> Subject:
        if entry.name not in self._opened:
            self._opened[entry.name] = entry.open()
        return self._opened[entry.name]

    def has_looser_than(self, kind: Kind) -> bool:
        if any(kind_of(subject) > kind for subject in self._opened.values()):
            return True
        return any(kind_of(subject) > kind for subject in self._subjects.values())

    def pairs(self, names: Collection[str] | None = None) -> dict[str, Pair]:
        """Those with these names, or all."""
        return {name: each for name, each in self._named(names).items() if isinstance(each, Pair)}

    def lone_arrays(
        self, names: Collection[str] | None, pattern: re.Pattern[str]
    ) -> dict[str, Pair] | None:
        """Those that only one side has, if the pattern is in their names. None if one of them
        cannot be read."""
        unpaired = {n: each for n, each in self._named(names).items() if isinstance(each, Unpaired)}
        openers: dict[str, Callable[[], Subject]] = {
            name: each.open_alone for name, each in unpaired.items() if each.open_alone
        }
        for entry in self._ledger.waiting():
            if entry.name in unpaired:
                openers |= {e.name: e.open for e in entry.inner() if isinstance(e, Waiting)}
        try:
            opened = {name: opener() for name, opener in openers.items() if pattern.search(name)}
        except _NO_ARRAY:
            return None
        return {name: each for name, each in opened.items() if isinstance(each, Pair)}

    def _named(self, names: Collection[str] | None) -> dict[str, Subject | None]:
        return self._subjects if names is None else {name: self._subjects[name] for name in names}

    @functools.cached_property
    def _subjects(self) -> dict[str, Subject | None]:
        subjects: dict[str, Subject | None] = {}
        set_aside = [each for each in self._ledger.entries if isinstance(each, SetAside)]
        for entry in [*self._ledger.arrays(), *(held for each in set_aside for held in each.holds)]:
            try:
                subjects[entry.name] = self.open(entry) if isinstance(entry, Waiting) else None
            except _NO_ARRAY:
                subjects[entry.name] = None  # unless it is set aside, the call raises or fails
        return subjects
