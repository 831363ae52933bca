"""Turning the distances in one part of a pair into local errors."""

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
from syclops.comparison.local_tally import Errors, LocalErrors
from syclops.comparison.measure.local import operations
from syclops.comparison.measure.local.lines import Lines
from syclops.comparison.measure.local.operations import (
    ERROR_BIAS,
    FRACTION_BITS,
    LIMB_BITS,
    SQUARE_BITS,
)
from syclops.comparison.measure.local.typical import TypicalSizes
from syclops.comparison.measure.operations import KEY_BIAS
from syclops.comparison.measure.pieces import Fold, Piece
from syclops.comparison.pairing.pairs import Pair
from syclops.comparison.rules.baseline import (
    FEW_FIELDS,
    MOST_ROUNDOFFS_OF_ONE_LAYER,
    SQUARE_OF_NOISE,
    far_worse,
    is_wide_dtype,
    least_square_of_a_lost_line,
    smallest_normal,
)

# line_ratios.cl divides by the usual square, which is zero for an exact baseline of integers.
_LEAST_USUAL_SQUARE = scaled(1, -120)
_NO_ERRORS = Errors(Fraction(0), Fraction(0), Fraction(0))


class Totals(NamedTuple):
    counted: int
    errors: Errors
    of_zeros: Errors

    def merge(self, other: "Totals") -> "Totals":
        errors, of_zeros = self.errors.merge(other.errors), self.of_zeros.merge(other.of_zeros)
        return Totals(self.counted + other.counted, errors, of_zeros)


class Gauge(NamedTuple):
    """All that turns an element's distance into its local error."""

    sizes: TypicalSizes
    dtype: DType  # the baseline's, or else actual's
    is_wide: bool
    has_baseline: bool
    is_coarse: bool

    @classmethod
    def of(cls, pair: Pair, fold: Fold, *, is_coarse: bool, as_if_narrow: bool = False) -> "Gauge":
        baseline = pair.sides.baseline
        dtype = (baseline or pair.sides.actual).dtype
        sizes = TypicalSizes.measure(pair, fold, is_coarse=is_coarse)
        is_wide = is_wide_dtype(dtype) and not as_if_narrow
        return cls(sizes, dtype, is_wide, baseline is not None, is_coarse)

    @property
    def may_hide_lost_values(self) -> bool:
        """Whether the baseline's error in large values may be as large as the small ones."""
        return self.has_baseline and self.dtype.is_float and not self.is_wide

    def totals(self, piece: Piece) -> Totals:
        parts = self.sizes.matrix.parts(piece)
        each = (self.run(part, part.views.actual, self.sizes.operands(part)) for part in parts)
        return functools.reduce(Totals.merge, (totals for totals, _ in each))

    def local_errors(self, totals: Totals, baseline: Errors) -> LocalErrors:
        honest = baseline if self.has_baseline else None
        return LocalErrors(
            self.dtype,
            self.is_wide,
            totals.counted,
            totals.errors,
            honest,
            totals.of_zeros,
            self.is_coarse,
        )

    def line_work(self, usual_square: Fraction, judged: Lines) -> Work:
        least_square = least_square_of_a_lost_line(usual_square, judged.channels)
        # No error is far worse than one of 100%.
        is_float_baseline = self.has_baseline and self.dtype.is_float
        roundoff_square = scaled(1, -2 * self.dtype.digits) if is_float_baseline else Fraction(1)
        usual, least, noise, roundoff = (
            round_to_bits(max(square * 2**SQUARE_BITS, _LEAST_USUAL_SQUARE), FLOAT32)
            for square in (usual_square, least_square, SQUARE_OF_NOISE, roundoff_square)
        )
        is_one_of_few = judged.side_by_side <= FEW_FIELDS
        errors_travel = usual_square > MOST_ROUNDOFFS_OF_ONE_LAYER**2 * roundoff_square
        operation = operations.line_ratios(operations.limbs_for(self.dtype))
        parameters = operations.USUAL.pack(
            usual_square=usual,
            least_square=least,
            noise_square=noise,
            roundoff_square=roundoff,
            far_worse=far_worse(self.is_wide),
            is_one_of_few=int(is_one_of_few),
            may_share_an_error=int(errors_travel and not is_one_of_few),
        )
        return Work(operation, parameters)

    def squares(self, part: Piece) -> tuple[Totals, Errors, dict[str, View]]:
        """Actual's totals, the baseline's errors, and the operands of `line_work`."""
        sizes = self.sizes.operands(part)
        totals, actual = self.run(part, part.views.actual, sizes)
        if part.views.baseline is None:
            none = memory.send(part.device, np.zeros((), np.float32)).broadcast_to(part.shape)
            return totals, _NO_ERRORS, {"x": actual, "y": none}
        of_baseline, honest = self.run(part, part.views.baseline, sizes)
        return totals, of_baseline.errors, {"x": actual, "y": honest}

    def where_within(self, part: Piece, most: Fraction) -> NDArray[np.bool_]:
        """Where actual's local error is at most so large, or does not count. One of 1 never is."""
        _, squares = self.run(part, part.views.actual, self.sizes.operands(part))
        bound = np.float32(min(most**2, 1 - scaled(1, -24)) * 2**SQUARE_BITS)
        return memory.fetch(part.device, squares) <= bound

    def run(self, part: Piece, values: View, sizes: dict[str, View]) -> tuple[Totals, View]:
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


def _read_totals(state: Unpacked, part: Piece) -> Totals:
    position, index = state["largest"]["position"], None
    if position != NOWHERE:
        index = tuple(map(operator.add, part.origin, unravel(position, part.shape)))
    errors = Errors(
        squares=read_squares(state["squares"]),
        largest=_read_largest(state["largest"], ERROR_BIAS),
        largest_distance=_read_largest(state["largest_distance"], KEY_BIAS),
        index=index,
    )
    of_zeros = Errors(
        squares=read_squares(state["zero_squares"]),
        largest=exact_value(2**32 - 1 - state["zero_largest"]["key"], FLOAT32),
        largest_distance=_read_largest(state["zero_largest_distance"], KEY_BIAS),
    )
    return Totals(state["count"]["value"], errors, of_zeros)


def read_squares(state: Unpacked) -> Fraction:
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
