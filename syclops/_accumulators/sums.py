"""Exact sums of values or of products. Their State is one long fixed-point number (fixed.cl)."""

import dataclasses
import enum
import functools
import itertools
import math
from fractions import Fraction

from syclops._arrays.dtypes import INT32, UINT32, DType
from syclops._arrays.rounding import scaled
from syclops._kernel.declarations import Accumulator, Define, Lane, Operation
from syclops._kernel.structs import LONG, ULONG, Array, Struct, Unpacked

# A lane's sum of ordinary data needs about so many more bits than one term.
# Other data is only slower.
_USUAL_SPREAD = 45


class Saw(enum.IntEnum):
    """Flags. The first four are also in ExactSum's pickles."""

    NAN = 1
    PLUS_INFINITY = 2
    MINUS_INFINITY = 4
    NOT_MINUS_ZERO = 8
    SCATTERED_TERMS = 16


@dataclasses.dataclass(frozen=True, eq=False)
class Sum(Accumulator):
    unit: int = 0  # the exponent of its lowest digit


def read_sum(operation: Operation, state: Unpacked, name: str) -> Fraction:
    """The exact sum of the finite terms that an operation's accumulator of this name has taken."""
    accumulator, fixed = operation.accumulators[name], state[name]
    assert isinstance(accumulator, Sum)
    low, total = fixed["low"], 0
    for digit in reversed(fixed["digits"][low : fixed["high"]]):
        total = (total << 32) + digit
    return scaled(total, accumulator.unit + 32 * low) if total else Fraction(0)


@functools.cache
def exact_sum(
    real: DType,
    *factors: DType,
    bounds: tuple[int, int] | None = None,
    significant_bits: int | None = None,
    rounds: bool = False,
    seldom: bool = False,
    has_slack: bool = False,
) -> Sum:
    """The sum of one dtype's values, or of the products of two.

    Args:
        bounds: Every term is a multiple of 2**bounds[0], and at most 2**bounds[1]. By default
            they follow from the factors.
        significant_bits: A term's, if that is fewer than the factors allow.
        rounds: Let the lanes' additions round.
        seldom: Most vectors have no term.
        has_slack: Its lanes can go on as estimates, for an operation that survives refusals.
    """
    unit, top = bounds or term_bounds(*factors)
    unit -= 64  # a term may come as 64 digits, the last ones zero
    size = (top + 64 - unit) // 32 + 3  # room for 2**64 terms
    state = Struct(f"Fixed{size}", flags=LONG, low=LONG, high=LONG, digits=Array(LONG, size))
    types = dict(zip("ab", factors))
    defines: dict[str, Define] = {"UNIT": unit, "SIZE": size, "FACTORS": len(factors)}
    if not any(factor.is_float for factor in factors):
        lanes = {"wrapped": Lane("ulong"), "upper": Lane("long"), "beyond": Lane("long", "0", 2)}
        declare = functools.partial(
            Sum, state=state, defines=defines, types=types, enums=(Saw,), joins=True, unit=unit
        )
        small = declare(
            "_accumulators/small_sum.cl", lanes={"sums": Lane("uint", "0", len(factors))}
        )
        is_small = real.bits == 64 and _fits_32_bits(2**16, factors)
        return declare(
            "_accumulators/integer_sum.cl", lanes=lanes, for_batches=small if is_small else None
        )
    digits = significant_bits or sum(factor.digits for factor in factors)
    # A lane is several floats, each of which takes the rounding error of the one before.
    lane_digits = min(digits, 2 * real.digits) + _USUAL_SPREAD
    levels = 1 if rounds else max(2, math.ceil(lane_digits / real.digits))
    defines |= {"LEVELS": levels, "TERM_DIGITS": digits, "ROUNDS": rounds, "SELDOM": seldom}
    lanes = {"level": Lane("real", "NO_TERM", levels), "flags": Lane("int")}
    if has_slack:
        lanes["slack"] = Lane("real")
    return Sum(
        "_accumulators/float_sum.cl", state, lanes, defines, types, (Saw,), joins=True, unit=unit
    )


def _fits_32_bits(terms: int, factors: tuple[DType, ...]) -> bool:
    """Whether any sum of so many products does; as signed, if a factor is."""
    ends = [
        math.prod(each) for each in itertools.product(*[(f.lowest, f.highest) for f in factors])
    ]
    holder = INT32 if any(factor.is_signed for factor in factors) else UINT32
    return holder.lowest <= terms * min(ends) and terms * max(ends) <= holder.highest


@functools.cache
def bounded_sum(is_product: bool, compensates: bool, is_narrow: bool) -> Accumulator:
    """Doubles with a bound on their error. With `compensates` they have twice the digits."""
    fields = "high", "low", "rounded"
    return Accumulator(
        "_accumulators/bounded_sum.cl",
        Struct("Bounded", **dict.fromkeys(fields, ULONG)),
        {"high": Lane("real", "NO_TERM"), "low": Lane("real"), "rounded": Lane("real")},
        {"IS_PRODUCT": is_product, "COMPENSATES": compensates, "IS_NARROW": is_narrow},
        enums=(Saw,),
    )


@functools.cache
def paired_sum(often_rounds: bool) -> Accumulator:
    state = Struct("PairedSum", high=ULONG, low=ULONG)
    defines = {"OFTEN_ROUNDS": often_rounds}
    return Accumulator(
        "_accumulators/paired_sum.cl", state, {"unused": Lane("char")}, defines, enums=(Saw,)
    )


def may_be_rough(real: DType, *dtypes: DType) -> bool:
    """Whether plain sums in `real` will mostly settle a result, for these operands and result."""
    return real.bits == 64 and all(dtype.is_float and dtype.bits <= 32 for dtype in dtypes)


def term_bounds(*factors: DType) -> tuple[int, int]:
    return sum(f.unit_exponent for f in factors), sum(f.top_exponent for f in factors)
