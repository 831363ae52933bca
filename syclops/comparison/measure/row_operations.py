"""The declarations of the kernels that work row by row."""

import functools
from collections.abc import Callable

from syclops._accumulators.simple import COUNT, lowest
from syclops._accumulators.sums import exact_sum
from syclops._arrays.dtypes import FLOAT64, DType
from syclops._kernel.declarations import Accumulator, Lane, Operation
from syclops._kernel.program import c_unsigned
from syclops._kernel.structs import LONG, ULONG, Struct
from syclops.comparison.measure.operations import FOLDER, on_pairs, product_sums

TOP = Struct("Top", key=ULONG, position=LONG, own=ULONG, other=ULONG)
TOPS = Struct("State", actual=TOP, expected=TOP)  # of the operation `tops`
ROW_PART = Struct("RowPart", first_position=LONG)
_WEIGHT_DIGITS = 42
# Takes the dtypes of actual and expected, and the float type of the device's arithmetic.
Declare = Callable[[DType, DType, DType], Operation]


def _top(own: DType, other: DType) -> Accumulator:
    own_lane, other_lane = Lane(c_unsigned(own)), Lane(c_unsigned(other))
    lanes = {
        "key": own_lane,
        "own": own_lane,
        "other": other_lane,
        "position": Lane("long", "NOWHERE"),
    }
    return Accumulator(f"{FOLDER}/top.cl", TOP, lanes, types={"own": own, "other": other})


@functools.cache
def cosines(x: DType, y: DType, real: DType) -> Operation:
    accumulators = {"count": COUNT, **product_sums(x, y, real)}
    return on_pairs(f"{FOLDER}/row_cosine.cl", result=FLOAT64, accumulators=accumulators, real=real)


@functools.cache
def tops(x: DType, y: DType, real: DType) -> Operation:
    accumulators = {"actual": _top(x, y), "expected": _top(y, x)}
    return on_pairs(f"{FOLDER}/row_tops.cl", parameters=ROW_PART, accumulators=accumulators)


@functools.cache
def ranks(x: DType, y: DType, real: DType) -> Operation:
    operands = "x", "y", "chosen"
    return on_pairs(
        f"{FOLDER}/row_rank.cl",
        operands=operands,
        repeating=("where", "chosen"),
        accumulators={"above": COUNT},
    )


@functools.cache
def divergences(x: DType, y: DType, real: DType) -> Operation:
    unit, top = min(x.unit_exponent, y.unit_exponent), max(x.top_exponent, y.top_exponent)
    # Weights below e^-depth, times any difference of logits, add up to less than 2**-50.
    depth = (top + 100) * 7 // 10
    lowest_weight = -(depth * 3 // 2) - _WEIGHT_DIGITS
    total = exact_sum(real, real, bounds=(lowest_weight, 1), significant_bits=real.digits + 17)
    weighted = functools.partial(exact_sum, real, real, bounds=(lowest_weight + unit - 32, top + 2))
    return on_pairs(
        f"{FOLDER}/row_kl.cl",
        operands=("x", "y", "x_top", "y_top"),
        repeating=("where", "x_top", "y_top"),
        result=FLOAT64,
        accumulators={
            "count": COUNT,
            "impossible": COUNT,
            "x_peak": lowest(x.bits),
            "y_peak": lowest(y.bits),
            "x_total": total,
            "y_total": total,
            "x_weighted": weighted(x),
            "y_weighted": weighted(y),
        },
        defines={"DEPTH": depth, "WEIGHT_DIGITS": _WEIGHT_DIGITS},
        real=real,
    )
