"""What the kernels find in one piece of a pair. Tallies merge, in any order, into the whole's."""

import operator
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple, TypeVar

from syclops._arrays.axes import Shape
from syclops._arrays.rounding import Number, exact

FIRST_COUNT = 10  # so many of the first mismatches are kept
LISTED_ROWS = 5  # and so many of the first rows whose top choice differs
ENDLESS_STEPS = 2**64 - 1  # to an expected value that is beyond the range of actual's dtype
ZERO = Fraction(0)


class Element(NamedTuple):
    """A position, and both values there."""

    index: Shape  # type: ignore[assignment]  # the natural name, though tuples have that method
    actual: Number
    expected: Number

    @property
    def distance(self) -> Fraction:
        return abs(exact(self.actual) - exact(self.expected))


class Counts(NamedTuple):
    included: int = 0  # by the mask
    mismatches: int = 0
    nan_mismatches: int = 0
    nonfinite_mismatches: int = 0
    references: int = 0  # finite pairs whose expected value is not zero
    off_zero: int = 0  # finite pairs in which only the expected value is zero
    zero_mismatches: int = 0  # mismatches whose expected value is zero


class Sums(NamedTuple):
    """Exact sums over the finite pairs."""

    distances: Fraction = ZERO
    relatives: Fraction = ZERO  # each distance over its |expected|, unless that is zero
    actual_squares: Fraction = ZERO
    expected_squares: Fraction = ZERO
    products: Fraction = ZERO

    @property
    def squared_error(self) -> Fraction:
        return self.actual_squares - 2 * self.products + self.expected_squares


class Totals(NamedTuple):
    """The exact sum of each side, over the finite pairs."""

    actual: Fraction
    expected: Fraction


class Energy(NamedTuple):
    """The sum of the squares of so many finite expected values that are no fills."""

    squares: Fraction
    values: int
    fills: int = 0


Additive = TypeVar("Additive", Counts, Sums, Totals, Energy)


def add_fields(first: Additive, second: Additive) -> Additive:
    return type(first)(*map(operator.add, first, second))


class Tally(NamedTuple):
    """All that the usual figures are made from."""

    counts: Counts = Counts()
    sums: Sums = Sums()
    histogram: Mapping[int | None, int] = {}  # by floor(log2 distance); None counts equal pairs
    steps: int = 0  # the most last places between two values
    peak: Fraction = ZERO  # the largest finite |expected|
    worst: Element | None = None
    worst_relative: Element | None = None
    relative_key: int = 0  # by which the kernel ranked worst_relative
    first_mismatches: tuple[Element, ...] = ()
    totals: Totals | None = None

    @property
    def finite(self) -> int:
        """The number of pairs in which both values are finite."""
        return sum(self.histogram.values())

    def merge(self, other: "Tally") -> "Tally":
        # Of equal errors the first in C order wins, so that the cut into pieces has no say.
        worsts = [tally.worst for tally in (self, other) if tally.worst]
        relatives = [(-t.relative_key, t.worst_relative) for t in (self, other) if t.worst_relative]
        first_mismatches = sorted(self.first_mismatches + other.first_mismatches)
        return Tally(
            counts=add_fields(self.counts, other.counts),
            sums=add_fields(self.sums, other.sums),
            histogram=dict(Counter(self.histogram) + Counter(other.histogram)),
            steps=max(self.steps, other.steps),
            peak=max(self.peak, other.peak),
            worst=min(worsts, key=lambda worst: (-worst.distance, worst.index), default=None),
            worst_relative=min(relatives)[1] if relatives else None,
            relative_key=max(self.relative_key, other.relative_key),
            first_mismatches=tuple(first_mismatches[:FIRST_COUNT]),
            totals=add_fields(self.totals, other.totals) if self.totals and other.totals else None,
        )


class QuickTally(NamedTuple):
    """What `allclose` needs, from a kernel that computes no figure."""

    has_mismatch: bool
    included: int  # it is only complete if there is no mismatch
    least_energy: Fraction  # at most the squares of the Energy

    def merge(self, other: "QuickTally") -> "QuickTally":
        return QuickTally(
            self.has_mismatch or other.has_mismatch,
            self.included + other.included,
            self.least_energy + other.least_energy,
        )


class RowValue(NamedTuple):
    value: float
    row: Shape


class Choice(NamedTuple):
    """A row whose top choice differs, with `expected`'s values at the two places."""

    row: Shape
    actual: int
    expected: int
    value_of_actual: Number
    value_of_expected: Number


class RowTally(NamedTuple):
    """What the figures of rows are made from."""

    lowest_cosine: RowValue | None = None
    rows: int = 0  # that have a logit
    # Counts rows by how many of their expected values are above the one that actual chose.
    ranks: Mapping[int, int] = {}
    choices: tuple[Choice, ...] = ()
    largest_kl: RowValue | None = None
    total_kl: Fraction = ZERO  # of the rows in which it is finite

    def merge(self, other: "RowTally") -> "RowTally":
        cosines = [tally.lowest_cosine for tally in (self, other) if tally.lowest_cosine]
        divergences = [tally.largest_kl for tally in (self, other) if tally.largest_kl]
        return RowTally(
            lowest_cosine=min(cosines, default=None),
            rows=self.rows + other.rows,
            ranks=dict(Counter(self.ranks) + Counter(other.ranks)),
            choices=tuple(sorted(self.choices + other.choices)[:LISTED_ROWS]),
            largest_kl=min(divergences, key=lambda kl: (-kl.value, kl.row), default=None),
            total_kl=self.total_kl + other.total_kl,
        )
