"""From an exact value to a value of a dtype."""

import functools
import math
from collections.abc import Callable
from fractions import Fraction

import ml_dtypes

from host_ref._dtypes import DType, is_float, limits

# A float here is as exact as the others. It can also be an infinity, a NaN or -0.0.
Exact = int | Fraction | float

_TO_INTEGER: dict[str, Callable[[Fraction], int]] = {
    "exact": round,
    "nearest": round,  # ties go to even
    "trunc": math.trunc,
    "floor": math.floor,
    "ceil": math.ceil,
}


def is_finite(value: Exact) -> bool:
    return not isinstance(value, float) or math.isfinite(value)


def floor_log2(value: Fraction) -> int:
    guess = value.numerator.bit_length() - value.denominator.bit_length()
    return guess if Fraction(2) ** guess <= value else guess - 1


@functools.cache
def _traits(dtype: DType) -> tuple[bool, int, int]:
    return is_float(dtype), *limits(dtype)


def spacing(value: Fraction, dtype: DType) -> Fraction:
    """The gap between a float dtype's values around `value`, as if it had no largest one."""
    info = ml_dtypes.finfo(dtype)
    exponent = max(floor_log2(abs(value)), int(info.minexp)) if value else int(info.minexp)
    return Fraction(2) ** (exponent - int(info.nmant))


def convert(value: Exact, dtype: DType, rounding: str, overflow: str) -> int | float:
    """`overflow` is "raise", "saturate", "wrap", or "infinity" as in IEEE arithmetic."""
    to_float, lowest, highest = _traits(dtype)
    is_nan = value != value
    if is_nan and not to_float:
        if overflow == "saturate":
            return 0
        raise ValueError(f"{dtype} has no NaN")
    has_infinity = dtype != ml_dtypes.float8_e4m3fn
    if to_float and (value == 0 or is_nan or (has_infinity and not is_finite(value))):
        return float(value)

    rounded = value
    if is_finite(value) and (to_float or not isinstance(value, int)):
        step = spacing(Fraction(value), dtype) if to_float else 1
        rounded = _TO_INTEGER[rounding](Fraction(value) / step) * step

    # With "exact", a value just past a limit is out of range, even if it would round to the limit.
    must_fit = value if rounding == "exact" else rounded
    if not lowest <= must_fit <= highest:
        if overflow == "raise" or (overflow == "infinity" and not has_infinity):
            raise OverflowError(f"a value does not fit {dtype}")
        if overflow == "wrap":
            return (int(value) - lowest) % (highest - lowest + 1) + lowest
        if overflow == "infinity":
            return math.inf if value > 0 else -math.inf
        rounded = highest if value > 0 else lowest
    elif rounding == "exact" and rounded != value:
        raise ValueError(f"a value would be rounded in {dtype}")
    if not to_float:
        return int(rounded)
    return math.copysign(rounded, 1 if value > 0 else -1)  # a value that rounds to 0 keeps its sign


def square_root(value: Fraction) -> Fraction:
    """The root, or a fraction so near it that no value of any dtype, and no tie, lies between."""
    # Every value and every tie is a multiple of 2**-1075, and so of 1 / scale.
    scale = 2**1200
    root = math.isqrt(math.floor(value * scale**2))
    if root**2 == value * scale**2:
        return Fraction(root, scale)
    # The true root lies between two neighbouring multiples, and their midpoint stands for it.
    return Fraction(2 * root + 1, 2 * scale)
