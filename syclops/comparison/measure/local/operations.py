"""The declarations of the kernels for local errors."""

import functools

from syclops._accumulators.simple import COUNT, first_lowest, lowest
from syclops._arrays.dtypes import FLOAT32, UINT32, DType
from syclops._kernel.declarations import Accumulator, Lane, Operation
from syclops._kernel.structs import LONG, Array, Struct
from syclops.comparison.measure.operations import KEY_BIAS

_FOLDER = "comparison/measure/local"
# The fewest elements for which a line has a typical size, and for which its errors are judged.
SHORTEST_SIZED = 4
SHORTEST_JUDGED = 16
CLEARLY_WORSE = 15  # times the baseline's error, in elements that have lost most of their digits

FRACTION_BITS = 20  # of a key
ERROR_BIAS = 1900  # of the exponent in the key of an error, which may reach 2**2100
SQUARE_BITS = 22  # the square of an error is scaled by 2 to this power
LIMB_BITS = 24

ORDINARY = Struct("Ordinary", highest_ordinary=LONG)
SIZES = Struct("ArraySizes", array_size=LONG, least_value=LONG)
USUAL = Struct(
    "Usual",
    usual_square=LONG,
    least_square=LONG,
    noise_square=LONG,
    roundoff_square=LONG,
    far_worse=LONG,
    is_one_of_few=LONG,
    may_share_an_error=LONG,
)

SQUARES = {"x": FLOAT32, "y": FLOAT32}  # the operands of line_ratios

_masked = functools.partial(Operation, optional=("where",), repeating=("where",))


def limbs_for(dtype: DType) -> int:
    """Enough for the square of its roundoff to keep some twenty bits."""
    return 3 if FLOAT32.holds(dtype) else 6


@functools.cache
def _limbs(count: int) -> Accumulator:
    state = Struct(f"Limbs{count}", limbs=Array(LONG, count))
    lanes = {"limbs": Lane("long", length=count)}
    return Accumulator(f"{_FOLDER}/limbs.cl", state, lanes, {"LIMBS": count})


@functools.cache
def binades(y: DType, real: DType) -> Operation:
    return _masked(
        f"{_FOLDER}/binades.cl",
        operands=("y",),
        bins=KEY_BIAS + y.top_exponent + 1,
        defines={"KEY_BIAS": KEY_BIAS},
        types={"x": y},
        real=real,
    )


@functools.cache
def line_sizes(y: DType, real: DType) -> Operation:
    return _masked(
        f"{_FOLDER}/line_sizes.cl",
        operands=("y",),
        result=UINT32,
        parameters=ORDINARY,
        accumulators={"finite": COUNT, "ordinary": COUNT, "exponents": _limbs(1)},
        defines={"KEY_BIAS": KEY_BIAS, "SHORTEST_SIZED": SHORTEST_SIZED},
        types={"x": y},
        real=real,
    )


@functools.cache
def errors(limbs: int, real: DType) -> Operation:
    return _masked(
        f"{_FOLDER}/errors.cl",
        operands=("x", "y", "few", "many", "squares_of_each"),
        repeating=("where", "few", "many"),
        parameters=SIZES,
        accumulators={
            "count": COUNT,
            "squares": _limbs(limbs),
            "largest": first_lowest(32),
            "largest_distance": lowest(32),
            "zero_squares": _limbs(1),
            "zero_largest": lowest(32),
            "zero_largest_distance": lowest(32),
        },
        defines={"KEY_BIAS": KEY_BIAS, "ERROR_BIAS": ERROR_BIAS, "SQUARE_BITS": SQUARE_BITS},
        real=real,
    )


@functools.cache
def line_ratios(limbs: int) -> Operation:
    return Operation(
        f"{_FOLDER}/line_ratios.cl",
        operands=("x", "y"),
        result=FLOAT32,
        parameters=USUAL,
        accumulators={
            "count": COUNT,
            "lost": COUNT,
            "lost_negative": COUNT,
            "lost_above": COUNT,
            "lost_quietly": COUNT,
            "zeros": COUNT,
            "lost_zeros": COUNT,
            "worse": COUNT,
            "actual": _limbs(limbs),
            "baseline": _limbs(limbs),
        },
        defines={
            "SHORTEST_JUDGED": SHORTEST_JUDGED,
            "CLEARLY_WORSE": CLEARLY_WORSE,
            "SQUARE_BITS": SQUARE_BITS,
        },
    )
