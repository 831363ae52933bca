"""Measuring the local errors of actual and of its baseline: of elements, rows and columns."""

import functools
import operator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._accumulators.simple import NOWHERE
from syclops._arrays.axes import Shape, memory_order, unravel
from syclops._arrays.dtypes import FLOAT32, DType
from syclops._arrays.rounding import exact_value, floor_log2, round_to_bits, scaled
from syclops._backend import memory
from syclops._backend.memory import View
from syclops._kernel.declarations import real_type
from syclops._kernel.structs import Unpacked
from syclops._skeletons.layout import CPU_LANES
from syclops._skeletons.reduce import reduce_all
from syclops._skeletons.work import Work
from syclops.comparison.local_tally import Errors, LocalErrors, WorstLine, worse_line
from syclops.comparison.measure.local import lines, operations
from syclops.comparison.measure.local.lines import Lines, States
from syclops.comparison.measure.local.operations import (
    ERROR_BIAS,
    FRACTION_BITS,
    LIMB_BITS,
    SHORTEST_JUDGED,
    SQUARE_BITS,
)
from syclops.comparison.measure.local.typical import TypicalSizes
from syclops.comparison.measure.operations import KEY_BIAS
from syclops.comparison.measure.pieces import Fold, Piece
from syclops.comparison.pairing.pairs import Pair, Roles
from syclops.comparison.rules.baseline import (
    far_worse,
    least_square_of_a_lost_line,
    least_usual_square,
    share_of_a_lost_line,
    smallest_normal,
    usual_square_of_a_line,
)
from syclops.extrema.functions import argmax
from syclops.typing import DeviceChoice

# line_ratios.cl divides by the usual square, which is zero for an exact baseline of integers.
_LEAST_USUAL_SQUARE = scaled(1, -120)
_NO_ERRORS = Errors(Fraction(0), Fraction(0), Fraction(0))


def measure_local_errors(
    pair: Pair, fold: Fold, *, is_coarse: bool = False, may_overstate: bool = False
) -> LocalErrors:
    """It takes four passes: two for the typical sizes, one for the baseline, and one for actual.

    A line is judged against the baseline's usual error, so that must be known first. With
    `may_overstate` its floor stands in for it. That saves a pass, but a line may seem worse.
    """
    gauge = Gauge.of(pair, fold, is_coarse=is_coarse)
    matrix, sides = gauge.sizes.matrix, pair.sides
    usual = least_usual_square(gauge.dtype)
    if not may_overstate:
        honest = sides.actual if sides.baseline is None else sides.baseline
        alone = Pair(Roles(honest, sides.expected, sides.mask), pair.device)
        first = fold(alone, gauge.totals, _Totals.merge, matrix.cut)
        usual = usual_square_of_a_line(gauge.local_errors(first, first.errors))

    judged = fold(pair, functools.partial(_judge_piece, gauge, usual), _Judged.merge, matrix.cut)
    local = gauge.local_errors(judged.totals, judged.baseline)
    worst_of_few = None
    if judged.states_of_few is not None:
        work = gauge.line_work(usual_square_of_a_line(local), matrix.few)
        dtypes = {"x": FLOAT32, "y": FLOAT32}
        ratios = lines.finish(pair.device, work, dtypes, judged.states_of_few)
        worst_of_few = _worst_line(matrix.few, ratios, (0,) * len(pair.shape), pair.device)
    if matrix.few.are_rows:
        return local._replace(row=worst_of_few, column=judged.worst_of_many)
    return local._replace(row=judged.worst_of_many, column=worst_of_few)


class _Totals(NamedTuple):
    counted: int
    errors: Errors
    of_zeros: Errors

    def merge(self, other: "_Totals") -> "_Totals":
        errors, of_zeros = self.errors.merge(other.errors), self.of_zeros.merge(other.of_zeros)
        return _Totals(self.counted + other.counted, errors, of_zeros)


class Gauge(NamedTuple):
    """All that turns an element's distance into its local error."""

    sizes: TypicalSizes
    dtype: DType  # the baseline's, or else actual's
    has_baseline: bool
    is_coarse: bool

    @classmethod
    def of(cls, pair: Pair, fold: Fold, *, is_coarse: bool) -> "Gauge":
        baseline = pair.sides.baseline
        dtype = pair.sides.actual.dtype if baseline is None else baseline.dtype
        sizes = TypicalSizes.measure(pair, fold, is_coarse=is_coarse)
        return cls(sizes, dtype, baseline is not None, is_coarse)

    def totals(self, piece: Piece) -> _Totals:
        parts = self.sizes.matrix.parts(piece)
        each = (self.run(part, part.views.actual, self.sizes.operands(part)) for part in parts)
        return functools.reduce(_Totals.merge, (totals for totals, _ in each))

    def local_errors(self, totals: _Totals, baseline: Errors) -> LocalErrors:
        honest = baseline if self.has_baseline else None
        return LocalErrors(
            self.dtype, totals.counted, totals.errors, honest, totals.of_zeros, self.is_coarse
        )

    def line_work(self, usual_square: Fraction, judged: Lines) -> Work:
        least_square = least_square_of_a_lost_line(usual_square, judged.channels)
        # No error is far worse than one of 100%.
        is_float_baseline = self.has_baseline and self.dtype.is_float
        roundoff_square = scaled(1, -2 * self.dtype.digits) if is_float_baseline else Fraction(1)
        usual, least, roundoff = (
            round_to_bits(max(square * 2**SQUARE_BITS, _LEAST_USUAL_SQUARE), FLOAT32)
            for square in (usual_square, least_square, roundoff_square)
        )
        operation = operations.line_ratios(operations.limbs_for(self.dtype))
        parameters = operations.USUAL.pack(
            usual_square=usual,
            least_square=least,
            roundoff_square=roundoff,
            far_worse=far_worse(self.dtype),
            one_in=share_of_a_lost_line(judged.side_by_side),
        )
        return Work(operation, parameters)

    def where_within(self, part: Piece, most: Fraction) -> NDArray[np.bool_]:
        """Where actual's local error is at most so large, or does not count. One of 1 never is."""
        _, squares = self.run(part, part.views.actual, self.sizes.operands(part))
        bound = np.float32(min(most**2, 1 - scaled(1, -24)) * 2**SQUARE_BITS)
        return memory.fetch(part.device, squares) <= bound

    def run(self, part: Piece, values: View, sizes: dict[str, View]) -> tuple[_Totals, View]:
        """The totals of actual's or the baseline's errors in a part, and each one's square."""
        device, order = part.device, _order_of_squares(part)
        # USM comes from the pool. Fresh host memory would cost half as much again in page faults.
        squares = memory.allocate(device, part.shape, FLOAT32, order, usm_type="device")
        real = real_type(device.has_float64, values.dtype, part.views.expected.dtype)
        # Below the smallest normal value, rounding errors get no smaller.
        least = (floor_log2(smallest_normal(self.dtype)) + KEY_BIAS) << FRACTION_BITS
        parameters = operations.SIZES.pack(
            array_size=max(self.sizes.of_array, least),
            least_value=0 if self.has_baseline else least,
        )
        work = Work(operations.errors(operations.limbs_for(self.dtype), real), parameters)
        operands = part.operands(x=values, squares_of_each=squares, **sizes)
        return _read_totals(reduce_all(device, work, operands).state, part), squares


def _order_of_squares(part: Piece) -> Shape:
    """As actual lies in memory. But lanes do not run along a short axis, so that goes first."""
    order = memory_order(part.views.actual.strides)
    is_short = bool(order) and part.shape[order[-1]] < CPU_LANES // 2
    return (order[-1], *order[:-1]) if is_short else order


class _Judged(NamedTuple):
    totals: _Totals
    baseline: Errors
    states_of_few: States | None  # None if they are too short to judge
    worst_of_many: WorstLine | None

    def merge(self, other: "_Judged") -> "_Judged":
        states = None
        if self.states_of_few is not None and other.states_of_few is not None:
            states = self.states_of_few + other.states_of_few
        worst = worse_line(self.worst_of_many, other.worst_of_many)
        return _Judged(
            self.totals.merge(other.totals), self.baseline.merge(other.baseline), states, worst
        )


def _judge_piece(gauge: Gauge, usual_square: Fraction, piece: Piece) -> _Judged:
    work = gauge.line_work(usual_square, gauge.sizes.matrix.many)
    parts = (_judge_part(gauge, work, part) for part in gauge.sizes.matrix.parts(piece))
    return functools.reduce(_Judged.merge, parts)


def _judge_part(gauge: Gauge, work: Work, part: Piece) -> _Judged:
    (few, many), sizes = gauge.sizes.matrix, gauge.sizes.operands(part)
    totals, actual = gauge.run(part, part.views.actual, sizes)
    judged = _Judged(totals, _NO_ERRORS, states_of_few=None, worst_of_many=None)
    if part.views.baseline is None:
        honest = memory.send(part.device, np.zeros((), np.float32)).broadcast_to(part.shape)
    else:
        of_baseline, honest = gauge.run(part, part.views.baseline, sizes)
        judged = judged._replace(baseline=of_baseline.errors)
    squares = {"x": actual, "y": honest}
    if few.length >= SHORTEST_JUDGED:
        judged = judged._replace(states_of_few=few.states(part, work, squares))
    if many.length >= SHORTEST_JUDGED:
        ratios = memory.fetch(part.device, many.results(part, work, squares))
        judged = judged._replace(worst_of_many=_worst_line(many, ratios, part.origin, part.device))
    return judged


def _worst_line(
    judged: Lines, squared_ratios: NDArray[np.float32], origin: Shape, device: DeviceChoice
) -> WorstLine | None:
    if not squared_ratios.size:
        return None
    number = int(argmax(squared_ratios, device=device))
    index = map(operator.add, origin, unravel(number, squared_ratios.shape))
    outside = tuple([at for axis, at in enumerate(index) if axis not in judged.axes])
    squared_ratio = float(squared_ratios.flat[number])
    return WorstLine(squared_ratio, outside) if squared_ratio else None


def _read_totals(state: Unpacked, part: Piece) -> _Totals:
    position, index = state["largest"]["position"], None
    if position != NOWHERE:
        index = tuple(map(operator.add, part.origin, unravel(position, part.shape)))
    errors = Errors(
        squares=_read_squares(state["squares"]),
        largest=_read_largest(state["largest"], ERROR_BIAS),
        largest_distance=_read_largest(state["largest_distance"], KEY_BIAS),
        index=index,
    )
    of_zeros = Errors(
        squares=_read_squares(state["zero_squares"]),
        largest=exact_value(2**32 - 1 - state["zero_largest"]["key"], FLOAT32),
        largest_distance=_read_largest(state["zero_largest_distance"], KEY_BIAS),
    )
    return _Totals(state["count"]["value"], errors, of_zeros)


def _read_squares(state: Unpacked) -> Fraction:
    limbs, total = state["limbs"], 0
    for limb in limbs:
        total = (total << LIMB_BITS) + limb
    return scaled(total, -LIMB_BITS * (len(limbs) - 1) - SQUARE_BITS)


def _read_largest(state: Unpacked, bias: int) -> Fraction:
    key = 2**32 - 1 - state["key"]
    if not key:
        return Fraction(0)
    exponent, fraction = divmod(key, 2**FRACTION_BITS)
    return scaled(2**FRACTION_BITS + fraction, exponent - bias - FRACTION_BITS)
