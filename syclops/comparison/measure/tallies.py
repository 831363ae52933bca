"""Running the comparing kernels on a piece, and reading their States."""

import operator
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._accumulators.simple import NOWHERE
from syclops._accumulators.sums import read_sum
from syclops._arrays.axes import Shape, unravel
from syclops._arrays.dtypes import BOOL, FLOAT64, DType
from syclops._arrays.rounding import Number, decode, exact_value, scaled
from syclops._backend import memory
from syclops._backend.memory import View
from syclops._kernel.declarations import Operation
from syclops._kernel.structs import Unpacked
from syclops._skeletons.reduce import Reduced, reduce_all, reduce_rows
from syclops._skeletons.work import Work
from syclops.comparison.measure import operations
from syclops.comparison.measure.packed_tolerance import pack_tolerance
from syclops.comparison.measure.pieces import Piece
from syclops.comparison.rules.tolerance import Tolerance
from syclops.comparison.tally import (
    ENDLESS_STEPS,
    Counts,
    Element,
    Energy,
    QuickTally,
    Sums,
    Tally,
    Totals,
)


def quick_tally(
    tolerance: Tolerance, piece: Piece, *, widen: bool = False, passes: View | None = None
) -> QuickTally:
    """Whether each element passed is stored in `passes`, if that is given."""
    held = _widened(tolerance, piece) if widen else piece
    work = _work(operations.all_close(held.real), tolerance, held, piece.dtypes)
    return _read_quick_tally(reduce_all(held.device, work, _operands(held, passes)).state)


def quick_tally_of_each_row(tolerance: Tolerance, piece: Piece) -> list[QuickTally]:
    held = _widened(tolerance, piece)
    work = _work(operations.all_close(held.real), tolerance, held, piece.dtypes)
    return [_read_quick_tally(row.state) for row in reduce_rows(held.device, work, _operands(held))]


def where_it_passes(tolerance: Tolerance, piece: Piece) -> NDArray[np.bool_]:
    passes = memory.allocate(piece.device, piece.shape, BOOL)
    quick_tally(tolerance, piece, passes=passes)
    return memory.fetch(piece.device, passes)


def tally(tolerance: Tolerance, piece: Piece, *, widen: bool = False) -> Tally:
    held = _widened(tolerance, piece) if widen else piece
    operation = operations.figures(*held.dtypes, held.real)
    work = _work(operation, tolerance, held, piece.dtypes)
    frame = _Frame(piece.shape, piece.origin, piece.dtypes, held.dtypes)
    return _read_tally(operation, reduce_all(held.device, work, _operands(held)), frame)


def tally_of_each_row(tolerance: Tolerance, piece: Piece, shapes: Sequence[Shape]) -> list[Tally]:
    """Each row holds a whole array, and `shapes` has their shapes."""
    operation = operations.figures(*piece.dtypes, piece.real)
    work = _work(operation, tolerance, piece, piece.dtypes)
    rows = reduce_rows(piece.device, work, _operands(piece))
    frames = [_Frame(shape, (0,) * len(shape), piece.dtypes, piece.dtypes) for shape in shapes]
    return [_read_tally(operation, row, frame) for row, frame in zip(rows, frames)]


def expected_energy(piece: Piece) -> Energy:
    operation = operations.energy(piece.views.expected.dtype, piece.real)
    state = reduce_all(piece.device, Work(operation), piece.expected_operands()).state
    squares = read_sum(operation, state, "squares")
    return Energy(squares, state["count"]["value"], state["fills"]["value"])


def totals(piece: Piece) -> Totals:
    operation = operations.totals(*piece.dtypes, piece.real)
    state = reduce_all(piece.device, Work(operation), piece.operands()).state
    return Totals(read_sum(operation, state, "actual"), read_sum(operation, state, "expected"))


def _widened(tolerance: Tolerance, piece: Piece) -> Piece:
    """The same values as float64, so that one kernel serves all dtypes and saves their compiles.

    The piece stays as it is unless both sides are on the host, and lose nothing by that.
    """
    actual, expected = piece.views.actual, piece.views.expected
    can_widen = all(
        isinstance(view.array, np.ndarray) and FLOAT64.holds(view.dtype)
        for view in (actual, expected)
    )
    if not can_widen or piece.real is not FLOAT64 or tolerance.ulp is not None:
        return piece

    def in_doubles(view: View) -> View:
        with np.errstate(invalid="ignore"):  # a signalling NaN
            doubles = view.array.astype(np.float64, copy=False)
        return memory.send(piece.device, doubles).broadcast_to(view.shape)

    views = piece.views._replace(actual=in_doubles(actual), expected=in_doubles(expected))
    return Piece(piece.device, views, piece.origin)


def _operands(piece: Piece, passes: View | None = None) -> dict[str, View]:
    return piece.operands(passes=passes, rtols=piece.views.rtol, atols=piece.views.atol)


def _work(
    operation: Operation, tolerance: Tolerance, piece: Piece, dtypes: tuple[DType, DType]
) -> Work:
    """`dtypes` are the pair's own, which the piece may hold widened."""
    held_expected = piece.views.expected.dtype
    return Work(operation, pack_tolerance(tolerance, piece.real, *dtypes, held_expected))


def _read_quick_tally(state: Unpacked) -> QuickTally:
    return QuickTally(
        has_mismatch=state["failed"]["value"] > 0,
        included=state["included"]["value"],
        least_energy=scaled(state["energy"]["scaled"], -operations.ENERGY_BITS),
    )


class _Frame(NamedTuple):
    """What gives a kernel's positions and bits their meaning."""

    shape: Shape
    origin: Shape
    dtypes: tuple[DType, DType]
    held_as: tuple[DType, DType]  # by the kernel, which may have got them widened

    def element(self, witness: Unpacked) -> Element | None:
        if witness["position"] == NOWHERE:
            return None
        index = tuple(map(operator.add, self.origin, unravel(witness["position"], self.shape)))
        return Element(index, self._value(0, witness["x"]), self._value(1, witness["y"]))

    def _value(self, side: int, bits: int) -> Number:
        value = decode(bits, self.held_as[side])
        return value if self.dtypes[side].is_float else int(value)


def _read_tally(operation: Operation, reduced: Reduced, frame: _Frame) -> Tally:
    state, (actual, expected) = reduced.state, frame.held_as
    counts = Counts(*[state[name]["value"] for name in Counts._fields])
    sums = Sums(*[read_sum(operation, state, name) for name in Sums._fields])
    # A float holds each distance but for a remainder, and those are summed apart.
    sums = sums._replace(distances=sums.distances + read_sum(operation, state, "distance_errors"))
    # The two maxima were found as the minima of inverted keys.
    steps_key = state["steps"]["key"]
    steps = 2 ** operations.step_bits(actual) - 1 - steps_key if steps_key else ENDLESS_STEPS
    peak_bits = 2**expected.bits - 1 - state["peak"]["key"]
    witnesses = state["first"]["elements"] if counts.mismatches else []
    return Tally(
        counts=counts,
        sums=sums,
        histogram=_read_histogram(reduced.table, min(actual.unit_exponent, expected.unit_exponent)),
        steps=steps,
        peak=exact_value(peak_bits, expected) if expected.is_float else Fraction(peak_bits),
        worst=frame.element(state["worst"]["element"]),
        worst_relative=frame.element(state["worst_relative"]["element"]),
        relative_key=state["worst_relative"]["key"],
        first_mismatches=tuple(filter(None, map(frame.element, witnesses))),
    )


def _read_histogram(table: NDArray[np.int64], lowest_power: int) -> dict[int | None, int]:
    """Bin 0 counts the equal pairs, and bin 1 the smallest difference that there can be."""
    [bins] = table.nonzero()
    return {
        lowest_power + number - 1 if number else None: count
        for number, count in zip(bins.tolist(), table[bins].tolist())
    }
