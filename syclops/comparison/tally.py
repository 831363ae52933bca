"""What the kernels find in a piece. Tallies merge, in any order, into that of the whole."""

import functools
import operator
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from syclops._accumulator import Accumulator
from syclops._arrays.axes import Shape, unravel
from syclops._arrays.dtypes import FLOAT32, FLOAT64, DType
from syclops._arrays.rounding import Number, decode, exact, scaled
from syclops._engine.devices import Device
from syclops._engine.reduce import Reduction, reduce_and_count, reduce_to_states
from syclops._engine.source import Operation
from syclops.comparison.pairs import Piece
from syclops.comparison.tolerance import Tolerance, pack_tolerance
from syclops.summation import accumulator_for, total_reduction

# As in figures.cl and witnesses.cl.
FIRST_COUNT = 10
_NOWHERE = 2**63 - 1
_WAYS = 4
_WITNESSES_AT = 9
_SUMS_AT = _WITNESSES_AT + 3 * (2 + FIRST_COUNT)
ENDLESS_STEPS = 2**64 - 1


class Element(NamedTuple):
    """A position, and both values there."""

    index: Shape  # type: ignore[assignment]  # the natural name, though tuples have that method
    actual: Number
    expected: Number

    @property
    def distance(self) -> Fraction:
        return abs(exact(self.actual) - exact(self.expected))


class Counts(NamedTuple):
    mismatches: int = 0
    nan_mismatches: int = 0
    infinity_mismatches: int = 0
    references: int = 0  # finite pairs whose expected value is not zero
    off_zero: int = 0  # finite pairs in which only the expected value is zero
    zero_mismatches: int = 0  # mismatches whose expected value is zero


class Sums(NamedTuple):
    """Exact, over the finite pairs, in units of the tally's accumulator."""

    distances: int = 0
    relatives: int = 0
    actual_squares: int = 0
    expected_squares: int = 0
    products: int = 0


class Tally(NamedTuple):
    counts: Counts = Counts()
    sums: Sums = Sums()
    accumulator: Accumulator = Accumulator(0, 0)
    histogram: tuple[tuple[int | None, int], ...] = ()  # by floor(log2 |difference|); None for zero
    steps: int = 0
    peak_bits: int = 0
    worst: Element | None = None
    worst_relative: Element | None = None
    relative_key: int = 0
    first: tuple[Element, ...] = ()

    @property
    def finite(self) -> int:
        """The number of pairs in which both values are finite."""
        return sum([count for _, count in self.histogram])


def merge_tallies(a: Tally, b: Tally) -> Tally:
    worsts = sorted(filter(None, (a.worst, b.worst)), key=lambda e: (-e.distance, e.index))
    relatives = sorted((-t.relative_key, t.worst_relative) for t in (a, b) if t.worst_relative)
    return Tally(
        Counts(*map(operator.add, a.counts, b.counts)),
        Sums(*map(operator.add, a.sums, b.sums)),
        a.accumulator,
        tuple((Counter(dict(a.histogram)) + Counter(dict(b.histogram))).items()),
        max(a.steps, b.steps),
        max(a.peak_bits, b.peak_bits),
        worsts[0] if worsts else None,
        relatives[0][1] if relatives else None,
        max(a.relative_key, b.relative_key),
        tuple(sorted(a.first + b.first)[:FIRST_COUNT]),
    )


def widest_real(device: Device) -> DType:
    return FLOAT64 if device.has_float64 else FLOAT32


class Verdict(NamedTuple):
    failed: bool
    least_energy: Fraction  # at most the sum of the finite expected squares

    def merge(self, other: "Verdict") -> "Verdict":
        return Verdict(self.failed or other.failed, self.least_energy + other.least_energy)


def find_verdict(tolerance: Tolerance, piece: Piece) -> Verdict:
    """If the piece has a view named "passes", each element's verdict is stored there."""
    x, y, real = piece.views["x"], piece.views["y"], widest_real(piece.device)
    work = Reduction(
        Operation("all_close.cl", real=real), 2, pack_tolerance(tolerance, real, x.dtype, y.dtype)
    )
    axes = tuple(range(len(piece.origin)))
    failed, energy = reduce_to_states(piece.device, work, piece.views, axes).tolist()
    return Verdict(bool(failed), scaled(energy, -30))


def expected_energy(piece: Piece) -> tuple[Fraction, int]:
    """The sum of the finite expected squares, and their number."""
    y, device = piece.views["y"], piece.device
    work = total_reduction("2-norm", (y.dtype,), FLOAT32, device.has_float64, finite_only=True)
    count, *words = reduce_to_states(device, work, {"x": y}, tuple(range(len(y.shape)))).tolist()
    accumulator = accumulator_for(y.dtype, y.dtype)
    return accumulator.value(accumulator.read(words)[1]), count


def measure(tolerance: Tolerance, piece: Piece) -> Tally:
    x, y, real = piece.views["x"], piece.views["y"], widest_real(piece.device)
    operation, accumulator, bins = _specialise(x.dtype, y.dtype, real)
    work = Reduction(
        operation,
        _SUMS_AT + 5 * accumulator.words,
        pack_tolerance(tolerance, real, x.dtype, y.dtype),
    )
    state, table = reduce_and_count(piece.device, work, piece.views, bins * _WAYS)
    words = state.tolist()

    def element(at: int) -> Element | None:
        if words[at] == _NOWHERE:
            return None
        index = tuple(map(operator.add, piece.origin, unravel(words[at], x.shape)))
        return Element(index, decode(words[at + 1], x.dtype), decode(words[at + 2], y.dtype))

    worst, worst_relative, *first = map(element, range(_WITNESSES_AT, _SUMS_AT, 3))
    counts = table.sum(0).reshape(bins, _WAYS)[:-1] @ np.ones(_WAYS, np.int64)
    used, below = counts.nonzero()[0], min(x.dtype.unit_exponent, y.dtype.unit_exponent) - 1
    starts = range(_SUMS_AT, len(words), accumulator.words)
    steps, peak_bits, relative_key = words[6:_WITNESSES_AT]
    return Tally(
        Counts(*words[:6]),
        Sums(*[accumulator.read(words[at : at + accumulator.words])[1] for at in starts]),
        accumulator,
        tuple(
            [(i + below if i else None, n) for i, n in zip(used.tolist(), counts[used].tolist())]
        ),
        steps % 2**64,
        peak_bits % 2**64,
        worst,
        worst_relative,
        relative_key,
        tuple(filter(None, first)),
    )


@functools.cache
def _specialise(x: DType, y: DType, real: DType) -> tuple[Operation, Accumulator, int]:
    unit, top = min(x.unit_exponent, y.unit_exponent), max(x.top_exponent, y.top_exponent)
    # Room for squares, and for relative differences: 24 bits, from about 2**-64 up.
    accumulator = Accumulator.holding(min(2 * unit, -100), max(2 * top, top + 1 - y.unit_exponent))
    bins = top - unit + 4
    defines = (
        *accumulator.defines(real, *[max(x, y, key=lambda d: (d.digits, d.is_float))] * 2),
        ("BINS", bins),
        ("WAYS", _WAYS),
    )
    return Operation("figures.cl", defines, real=real), accumulator, bins
