"""What the kernels find in a piece. Tallies merge, in any order, into that of the whole."""

import math
import operator
from collections import Counter
from fractions import Fraction
from typing import Any, NamedTuple, cast

import numpy as np

from syclops._accumulators.simple import NOWHERE
from syclops._accumulators.sums import Sum
from syclops._arrays.axes import Shape, unravel
from syclops._arrays.dtypes import FLOAT64
from syclops._arrays.rounding import Number, decode, exact, exact_value, scaled
from syclops._backend import memory
from syclops._kernel.declarations import Operation
from syclops._skeletons.reduce import reduce_all
from syclops._skeletons.work import Work
from syclops.comparison import operations
from syclops.comparison.operations import FIRST_COUNT, WAYS
from syclops.comparison.pairs import Piece
from syclops.comparison.tolerance import Tolerance, pack_tolerance

ENDLESS_STEPS, _SMALL = 2**64 - 1, 1 << 14


class Element(NamedTuple):
    """A position, and both values there."""

    index: Shape  # type: ignore[assignment]  # the natural name, though tuples have that method
    actual: Number
    expected: Number

    @property
    def distance(self) -> Fraction:
        return abs(exact(self.actual) - exact(self.expected))


class Counts(NamedTuple):
    included: int = 0
    mismatches: int = 0
    nan_mismatches: int = 0
    nonfinite_mismatches: int = 0
    references: int = 0  # finite pairs whose expected value is not zero
    off_zero: int = 0  # finite pairs in which only the expected value is zero
    zero_mismatches: int = 0  # mismatches whose expected value is zero


class Sums(NamedTuple):
    """Exact, over the finite pairs."""

    distances: Fraction = Fraction(0)
    relatives: Fraction = Fraction(0)
    actual_squares: Fraction = Fraction(0)
    expected_squares: Fraction = Fraction(0)
    products: Fraction = Fraction(0)

    @property
    def squared_error(self) -> Fraction:
        return self.actual_squares - 2 * self.products + self.expected_squares


class Error(NamedTuple):
    """A baseline's, over the pairs in which it and expected are finite."""

    squares: Fraction = Fraction(0)
    largest: Fraction = Fraction(0)


class Tally(NamedTuple):
    counts: Counts = Counts()
    sums: Sums = Sums()
    histogram: tuple[tuple[int | None, int], ...] = ()  # by floor(log2 |difference|); None for zero
    steps: int = 0
    peak_bits: int = 0
    worst: Element | None = None
    worst_relative: Element | None = None
    relative_key: int = 0
    first: tuple[Element, ...] = ()
    baseline: Error | None = None
    totals: tuple[Fraction, Fraction] | None = None  # of the finite pairs' actual and expected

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
        tuple((Counter(dict(a.histogram)) + Counter(dict(b.histogram))).items()),
        max(a.steps, b.steps),
        max(a.peak_bits, b.peak_bits),
        worsts[0] if worsts else None,
        relatives[0][1] if relatives else None,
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


def find_verdict(tolerance: Tolerance, piece: Piece) -> Verdict:
    """If the piece has a view named "passes", each element's verdict is stored there."""
    state = _run(operations.all_close(piece.real), tolerance, piece)
    energy = scaled(state["energy"]["scaled"], -operations.ENERGY_BITS)
    return Verdict(state["failed"]["value"] > 0, state["included"]["value"], energy)


def find_verdict_in_doubles(tolerance: Tolerance, piece: Piece) -> Verdict:
    """Small host arrays go in as float64, so that one compiled kernel serves all dtypes."""
    views = piece.only("x", "y")
    if piece.real is FLOAT64 and tolerance.ulp is None and math.prod(views["x"].shape) <= _SMALL:
        for name, view in views.items():
            if (
                isinstance(view.array, np.ndarray)
                and view.dtype is not FLOAT64
                and FLOAT64.holds(view.dtype)
            ):
                with np.errstate(invalid="ignore"):  # a signalling NaN
                    wide = memory.send(piece.device, view.array.astype(np.float64))
                views[name] = wide.broadcast_to(view.shape)
    return find_verdict(tolerance, piece._replace(views=piece.views | views))


def expected_energy(piece: Piece) -> tuple[Fraction, int]:
    """The sum of the finite expected squares, and their number."""
    views = piece.only("y", "where")
    operation = operations.energy(views["y"].dtype, piece.real)
    state = reduce_all(piece.device, Work(operation), views)
    return read_sum(operation, state, "squares"), state["count"]["value"]


def read_sum(operation: Operation, state: dict[str, Any], name: str) -> Fraction:
    return cast(Sum, operation.accumulators[name]).read(state[name])


def _run(operation: Operation, tolerance: Tolerance, piece: Piece) -> dict[str, Any]:
    dtypes = piece.views["x"].dtype, piece.views["y"].dtype
    work = Work(operation, pack_tolerance(tolerance, piece.real, *dtypes))
    return reduce_all(piece.device, work, piece.only("x", "y", *operation.optional))


def measure(tolerance: Tolerance, piece: Piece) -> Tally:
    x, y = piece.views["x"], piece.views["y"]
    operation = operations.figures(x.dtype, y.dtype, piece.real)
    state = _run(operation, tolerance, piece)

    def element(witness: dict[str, int]) -> Element | None:
        if witness["position"] == NOWHERE:
            return None
        index = tuple(map(operator.add, piece.origin, unravel(witness["position"], x.shape)))
        return Element(index, decode(witness["x"], x.dtype), decode(witness["y"], y.dtype))

    sums = {name: read_sum(operation, state, name) for name in Sums._fields}
    sums["distances"] += read_sum(operation, state, "distance_errors")
    counts = state["table"].reshape(-1, WAYS).sum(1)
    used, below = counts.nonzero()[0], min(x.dtype.unit_exponent, y.dtype.unit_exponent) - 1
    powers = [i + below if i else None for i in used.tolist()]
    most_steps = 2 ** operations.step_bits(x.dtype) - 1
    return Tally(
        Counts(**{name: state[name]["value"] for name in operations.COUNTS}),
        Sums(**sums),
        tuple(zip(powers, counts[used].tolist())),
        most_steps - state["steps"]["key"] if state["steps"]["key"] else ENDLESS_STEPS,
        2**y.dtype.bits - 1 - state["peak"]["key"],
        element(state["worst"]["element"]),
        element(state["worst_relative"]["element"]),
        state["worst_relative"]["key"],
        tuple(filter(None, map(element, state["first"]["elements"]))),
    )


def measure_baseline(piece: Piece) -> Error:
    views = {"x": piece.views["baseline"], **piece.only("y", "where")}
    dtypes = views["x"].dtype, views["y"].dtype
    operation = operations.baseline(*dtypes, piece.real)
    state = reduce_all(piece.device, Work(operation), views)
    sums = Sums(
        **{name: read_sum(operation, state, name) for name in Sums._fields if name in state}
    )
    worst = state["worst"]["element"]
    distance = exact_value(worst["x"], dtypes[0]) - exact_value(worst["y"], dtypes[1])
    return Error(sums.squared_error, abs(distance))


def measure_totals(piece: Piece) -> tuple[Fraction, Fraction]:
    operation = operations.totals(piece.views["x"].dtype, piece.views["y"].dtype, piece.real)
    state = reduce_all(piece.device, Work(operation), piece.only("x", "y", "where"))
    return read_sum(operation, state, "actual"), read_sum(operation, state, "expected")
