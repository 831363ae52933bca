"""All the arrays of one call, those that `only` and `ignore` set aside too.

How one array is judged may depend on the others, but must not change as those are set aside.
"""

import functools
from collections.abc import Collection

from syclops._arrays.axes import Shape
from syclops.comparison.pairing.ledger import Ledger, SetAside, Waiting
from syclops.comparison.pairing.pairs import Pair, SameText, Subject


class Company:
    """An entry that was set aside is opened only if a question needs it."""

    def __init__(self, ledger: Ledger):
        self._ledger = ledger
        self._opened: dict[str, Subject] = {}

    def open(self, entry: Waiting) -> Subject:
        if entry.name not in self._opened:
            self._opened[entry.name] = entry.open()
        return self._opened[entry.name]

    def has_only_integers(self) -> bool:
        """What is missing or unreadable may have been floats."""
        if any(_may_be_floats(subject) for subject in self._opened.values()):
            return False
        return not any(map(_may_be_floats, self._subjects.values()))

    def shapes(self, names: Collection[str] | None = None) -> dict[str, Shape]:
        """Of the pairs with these names, or of all. A complex one's lacks the axis of its parts."""
        subjects = self._subjects
        chosen = subjects if names is None else {name: subjects[name] for name in names}
        return {name: each.own_shape for name, each in chosen.items() if isinstance(each, Pair)}

    @functools.cached_property
    def _subjects(self) -> dict[str, Subject | None]:
        subjects: dict[str, Subject | None] = {}
        set_aside = [each for each in self._ledger.entries if isinstance(each, SetAside)]
        for entry in [*self._ledger.arrays(), *(held for each in set_aside for held in each.holds)]:
            try:
                subjects[entry.name] = self.open(entry) if isinstance(entry, Waiting) else None
            except (OverflowError, TypeError, ValueError):
                subjects[entry.name] = None  # unless it is set aside, the call raises or fails
        return subjects


def _may_be_floats(subject: Subject | None) -> bool:
    if isinstance(subject, Pair):
        return not subject.is_integer
    return not isinstance(subject, SameText)
