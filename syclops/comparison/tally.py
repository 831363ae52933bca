"""What the kernels find in a piece. Tallies merge, in any order, into that of the whole."""

import math
import operator
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

from syclops._accumulators.simple import NOWHERE
from syclops._arrays.axes import Shape, unravel
from syclops._arrays.dtypes import BOOL, DType
from syclops._arrays.rounding import Number, decode, exact, exact_value, scaled
from syclops.comparison.operations import FIRST_COUNT

ENDLESS_STEPS = 2**64 - 1
SUMS = "distances", "relatives", "actual_squares", "expected_squares", "products"


class Element(NamedTuple):
    """A position, and both values there."""

    index: Shape  # type: ignore[assignment]  # the natural name, though tuples have that method
    actual: Number
    expected: Number

    @property
    def distance(self) -> Fraction:
        return abs(exact(self.actual) - exact(self.expected))


class Frame(NamedTuple):
    """What gives a kernel's positions and bits their meaning."""

    shape: Shape
    origin: Shape  # or nothing, for a whole array
    dtypes: tuple[DType, DType]
    held_as: tuple[DType, DType]  # by the kernel

    def element(self, position: int, actual: int, expected: int) -> Element | None:
        if position == NOWHERE:
            return None
        index = unravel(position, self.shape)
        if self.origin:
            index = tuple(map(operator.add, self.origin, index))
        values = map(decode, (actual, expected), self.held_as)
        return Element(index, *[v if d.is_float else int(v) for v, d in zip(values, self.dtypes)])


# An element as a kernel gave it. Of a model's many, few are ever looked at.
Witness = tuple[Frame, tuple[int, int, int]]


class Counts(NamedTuple):
    included: int = 0
    mismatches: int = 0
    nan_mismatches: int = 0
    nonfinite_mismatches: int = 0
    references: int = 0  # finite pairs whose expected value is not zero
    off_zero: int = 0  # finite pairs in which only the expected value is zero
    zero_mismatches: int = 0  # mismatches whose expected value is zero


class Sums(NamedTuple):
    """Exact, over the finite pairs: of the distances, the relative ones, and three products."""

    multiples: tuple[int, ...] = (0,) * len(SUMS)  # of 2**unit
    unit: int = 0

    @property
    def differ(self) -> bool:
        return self.multiples[0] != 0

    @property
    def distances(self) -> Fraction:
        return scaled(self.multiples[0], self.unit)

    @property
    def relatives(self) -> Fraction:
        return scaled(self.multiples[1], self.unit)

    @property
    def actual_squares(self) -> Fraction:
        return scaled(self.multiples[2], self.unit)

    @property
    def expected_squares(self) -> Fraction:
        return scaled(self.multiples[3], self.unit)

    @property
    def products(self) -> Fraction:
        return scaled(self.multiples[4], self.unit)

    @property
    def squared_error(self) -> Fraction:
        *_, actual, expected, products = self.multiples
        return scaled(actual - 2 * products + expected, self.unit)

    @property
    def clarity(self) -> float:
        """It orders as the SNR does, and takes no logarithm."""
        *_, actual, expected, products = self.multiples
        error = actual - 2 * products + expected
        return (expected << 256) // error if error else math.inf

    def merge(self, other: "Sums") -> "Sums":
        unit = min(self.unit, other.unit)
        aligned = [[n << sums.unit - unit for n in sums.multiples] for sums in (self, other)]
        return Sums(tuple(map(operator.add, *aligned)), unit)


class Error(NamedTuple):
    """A baseline's, over the pairs in which it and expected are finite."""

    squares: Fraction = Fraction(0)
    largest: Fraction = Fraction(0)


class Tally(NamedTuple):
    counts: Counts = Counts()
    sums: Sums = Sums()
    powers: tuple[int | None, ...] = ()  # each floor(log2 |difference|) that occurs; None for zero
    frequencies: tuple[int, ...] = ()  # of those
    steps: int = 0
    peak_bits: tuple[DType, int] = BOOL, 0  # of the largest |expected|
    worst_witness: Witness | None = None
    relative_witness: Witness | None = None
    relative_key: int = 0
    first: tuple[Element, ...] = ()
    baseline: Error | None = None
    totals: tuple[Fraction, Fraction] | None = None  # of the finite pairs' actual and expected

    @property
    def finite(self) -> int:
        """The number of pairs in which both values are finite."""
        return sum(self.frequencies)

    @property
    def peak(self) -> Fraction:
        dtype, bits = self.peak_bits
        return exact_value(bits, dtype) if dtype.is_float else Fraction(bits)

    @property
    def histogram(self) -> dict[int | None, int]:
        return dict(zip(self.powers, self.frequencies))

    @property
    def worst(self) -> Element | None:
        return _element(self.worst_witness)

    @property
    def worst_relative(self) -> Element | None:
        return _element(self.relative_witness)


def _element(witness: Witness | None) -> Element | None:
    return witness[0].element(*witness[1]) if witness else None


def merge_tallies(a: Tally, b: Tally) -> Tally:
    worsts = {(-e.distance, e.index): t.worst_witness for t in (a, b) if (e := t.worst)}
    relatives = {
        (-t.relative_key, e.index): t.relative_witness for t in (a, b) if (e := t.worst_relative)
    }
    histogram = Counter(a.histogram) + Counter(b.histogram)
    return Tally(
        Counts(*map(operator.add, a.counts, b.counts)),
        a.sums.merge(b.sums),
        tuple(histogram),
        tuple(histogram.values()),
        max(a.steps, b.steps),
        a.peak_bits if a.peak >= b.peak else b.peak_bits,
        worsts[min(worsts)] if worsts else None,
        relatives[min(relatives)] if relatives else None,
        max(a.relative_key, b.relative_key),
        tuple(sorted(a.first + b.first)[:FIRST_COUNT]),
        a.baseline
        and b.baseline
        and Error(
            a.baseline.squares + b.baseline.squares, max(a.baseline.largest, b.baseline.largest)
        ),
        a.totals and b.totals and (a.totals[0] + b.totals[0], a.totals[1] + b.totals[1]),
    )


class Verdict(NamedTuple):
    failed: bool
    included: int  # if nothing failed
    least_energy: Fraction  # at most the sum of the finite expected squares

    def merge(self, other: "Verdict") -> "Verdict":
        return Verdict(
            self.failed or other.failed,
            self.included + other.included,
            self.least_energy + other.least_energy,
        )
