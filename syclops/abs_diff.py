"""The absolute difference, without wrapping and rounded at most once."""

import functools
from typing import Any

import numpy as np

from syclops import _composed
from syclops._arrays.axes import broadcast_shapes
from syclops._arrays.dtypes import (
    UINT64,
    DType,
    narrowest_integer,
    parse_result_dtype,
    promote_floats,
)
from syclops._arrays.operands import Operand, is_python_number, take
from syclops._arrays.rounding import exact, exact_value, round_to_bits, to_scalar
from syclops._engine.call import Call, take_out
from syclops._engine.faults import Explanation, check_choice, conversion_defines
from syclops._engine.map import Map, map_into, map_to_new
from syclops._engine.memory import dpnp_turn, item
from syclops._engine.source import Operation, c_integer, real_type


def abs_diff(
    x: Any,
    y: Any,
    *,
    dtype: Any = None,
    overflow: str = "raise",
    out: Any = None,
    device: Any = None,
) -> Any:
    """Return `|x - y|`, elementwise and broadcast as in NumPy.

    Two integer operands give the narrowest unsigned dtype that holds every possible difference.
    With a float operand the result has NumPy's dtype, and is the exact difference rounded once.

    Args:
        dtype: Another result dtype. `x.dtype` gives SYCL 2020's signed form.
        overflow: "raise", or "saturate" to clamp a difference that the result dtype cannot hold.
        out: A NumPy or dpnp array of the result's dtype to fill. It may overlap the inputs.
        device: Where host operands are computed: a filter string, SyclDevice or SyclQueue.

    Raises:
        OverflowError: A difference does not fit the result dtype.
        ValueError: A fraction or a NaN would go into an integer `dtype`.
    """
    check_choice("overflow", overflow, ("raise", "saturate"))
    first, second, natural = take_pair(x, y)
    result = natural if dtype is None else parse_result_dtype(dtype)
    if overflow == "raise" and result.is_float and (result is natural or result.holds(natural)):
        overflow = "infinity"  # IEEE rounding; only a dtype that the caller narrowed raises
    shape = broadcast_shapes(first.shape, second.shape)
    target = take_out(out, shape, result)
    call = Call(device, first, second, target)

    if not call.device.loads_spirv:
        with dpnp_turn:
            values = _composed.abs_diff(
                call, first, second, overflow, _explain(first, second, result), target
            )
        return values if target is None else out
    operation, may_fail = _specialise(
        first.dtype, second.dtype, result, overflow, call.device.has_float64
    )
    work = Map(operation, _explain(first, second, result) if may_fail else None)
    if target is None:
        return map_to_new(call, work, {"x": first, "y": second}, shape, result)
    map_into(call, work, {"x": first, "y": second}, target)
    return out


def _explain(x: Operand, y: Operand, result: DType) -> Explanation:
    return Explanation(
        lambda index: f"the difference of {item(x, index)} and {item(y, index)}",
        result,
        range_remedy="pass overflow='saturate' or another dtype",
    )


@functools.cache
def difference_dtype(x: DType, y: DType) -> DType:
    if x.is_float or y.is_float:
        return promote_floats(x, y)
    return narrowest_integer(0, _widest_gap(x, y)) or UINT64


def _widest_gap(x: DType, y: DType) -> int:
    return max(x.highest - y.lowest, y.highest - x.lowest)


@functools.cache
def _specialise(
    x: DType, y: DType, result: DType, overflow: str, has_float64: bool
) -> tuple[Operation, bool]:
    """The kernel, and whether any pair of values can make it fail."""
    floats = x.is_float or y.is_float
    real = real_type(has_float64, x, y, result) if floats or result.is_float else None
    common = (
        None if floats else narrowest_integer(min(x.lowest, y.lowest), max(x.highest, y.highest))
    )
    fits = overflow != "raise" or _widest_gap(x, y) <= result.highest
    if real:
        settled = overflow == "infinity" and result is real and real.holds(x) and real.holds(y)
    else:
        settled = fits and common is not None
    defines: tuple[tuple[str, int | str], ...] = (
        *conversion_defines("nearest" if result.is_float else "exact", overflow),
        ("ALWAYS_SETTLED", settled),
        *([("COMMON", c_integer(common))] if common else []),
    )
    operation = Operation("abs_diff.cl", defines, (("source", difference_dtype(x, y)),), real)
    return operation, not fits or (floats and not result.is_float)


def take_pair(x: Any, y: Any) -> tuple[Operand, Operand, DType]:
    """Both operands, and the dtype of their difference."""
    if is_python_number(x) == is_python_number(y):
        first, second = take(x), take(y)
        return first, second, difference_dtype(first.dtype, second.dtype)
    number, array = (x, take(y)) if is_python_number(x) else (y, take(x))
    scalar = _take_beside(number, array.dtype)
    follows_array = array.dtype.is_float and isinstance(number, float)
    natural = difference_dtype(array.dtype, array.dtype if follows_array else scalar.dtype)
    return (scalar, array, natural) if is_python_number(x) else (array, scalar, natural)


def _take_beside(number: int | float, dtype: DType) -> Operand:
    """A Python number, in the dtype of the array beside it if that keeps its value."""
    if dtype.is_float and abs(number) <= dtype.highest:
        bits = round_to_bits(exact(number), dtype)
        if exact_value(bits, dtype) == exact(number):
            return take(to_scalar(bits, dtype))
    if isinstance(number, float):
        return take(number)
    if not dtype.is_float and dtype.lowest <= number <= dtype.highest:
        return take(np.asarray(number, dtype.numpy))
    narrowest = narrowest_integer(number, number, prefer_signed=dtype.is_signed)
    return take(np.asarray(number, narrowest.numpy) if narrowest else number)
