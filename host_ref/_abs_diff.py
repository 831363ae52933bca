"""The absolute difference."""

from fractions import Fraction
from typing import Any

import numpy as np

from host_ref import _dtypes as dtypes
from host_ref._dtypes import Array, DType
from host_ref._intake import take
from host_ref._rounding import Exact, convert, is_finite


def abs_diff(x: Any, y: Any, *, dtype: Any = None, overflow: str = "raise") -> Any:
    if overflow not in ("raise", "saturate"):
        raise ValueError(f"unknown overflow {overflow!r}")
    first, first_dtype = take_beside(x, y)
    second, second_dtype = take_beside(y, x)
    natural = difference_dtype(first_dtype, second_dtype)
    result = natural if dtype is None else dtypes.result_dtype(dtype)
    rounding = "nearest" if dtypes.is_float(result) else "exact"
    # A float that is at least as wide as the natural dtype overflows as in IEEE arithmetic.
    if overflow == "raise" and dtypes.is_float(result) and np.can_cast(natural, result):
        overflow = "infinity"

    first, second = np.broadcast_arrays(first, second)
    pairs = zip(dtypes.numbers(first), dtypes.numbers(second))
    values = [convert(exact_difference(a, b), result, rounding, overflow) for a, b in pairs]
    return dtypes.build(values, result, first.shape)


def exact_difference(a: int | float, b: int | float) -> Exact:
    if isinstance(a, int) and isinstance(b, int):
        return abs(a - b)
    if is_finite(a) and is_finite(b):
        return abs(Fraction(a) - Fraction(b))
    return abs(a - b)  # inf or NaN


def difference_dtype(x: DType, y: DType) -> DType:
    if dtypes.is_float(x) or dtypes.is_float(y):
        return np.result_type(dtypes.as_result(x), dtypes.as_result(y))
    widest = max(abs(a - b) for a in dtypes.limits(x) for b in dtypes.limits(y))
    for candidate in dtypes.UNSIGNED:
        if dtypes.fits(widest, candidate):
            return candidate
    return np.dtype(np.uint64)  # no dtype holds every difference of a uint64 and a signed integer


def take_beside(value: Any, other: Any) -> tuple[Array, DType]:
    """An operand, and the dtype that it counts as. A Python number follows the other operand."""
    if not dtypes.is_python_number(value) or dtypes.is_python_number(other):
        return take(value), take(value).dtype
    dtype = take(other).dtype

    if isinstance(value, float):
        return np.asarray(value), dtype if dtypes.is_float(dtype) else np.dtype(np.float64)

    if dtypes.fits(value, dtype) and convert(int(value), dtype, "nearest", "raise") == value:
        return np.asarray(float(value) if dtypes.is_float(dtype) else value).astype(dtype), dtype
    # The other operand's dtype cannot hold the integer, so it takes the narrowest that can.
    signed_first = dtypes.limits(dtype)[0] < 0
    for unsigned, signed in zip(dtypes.UNSIGNED, dtypes.SIGNED):
        for candidate in (signed, unsigned) if signed_first else (unsigned, signed):
            if dtypes.fits(value, candidate):
                return np.asarray(value, candidate), candidate
    raise OverflowError("no dtype keeps the integer")
