"""Casts that keep every value or say which one they could not."""

import functools
from typing import Any

from syclops._arrays.dtypes import BOOL, DType, parse_result_dtype
from syclops._arrays.operands import take
from syclops._engine.call import Call, take_out
from syclops._engine.faults import ROUNDINGS, Explanation, check_choice, conversion_defines
from syclops._engine.map import Map, map_into, map_to_new
from syclops._engine.memory import item
from syclops._engine.source import Operation, real_type


def cast(
    x: Any,
    dtype: Any,
    *,
    overflow: str = "raise",
    rounding: str = "exact",
    out: Any = None,
    device: Any = None,
) -> Any:
    """Return `x` in another dtype, converted and checked in one pass.

    Args:
        overflow: "raise"; "saturate" to clamp, where NaN gives the integer 0 and an infinity
            stays one in a float; or "wrap", from integers to integers.
        rounding: "exact", "nearest" (ties to even), "trunc", "floor" or "ceil".
        out: A NumPy or dpnp array of that dtype to fill. It may overlap `x`.

    Raises:
        OverflowError: A value is out of range.
        ValueError: A value would be rounded, or is a NaN going to an integer.
    """
    source, result = take(x), parse_result_dtype(dtype)
    check_options(source.dtype, result, overflow, rounding)
    target = take_out(out, source.shape, result)
    call = Call(device, source, target)

    explanation = Explanation(
        lambda index: f"the value {item(source, index)}",
        result,
        range_remedy="pass overflow='saturate' to allow it",
        rounding_remedy="pass rounding='nearest', 'trunc', 'floor' or 'ceil' to allow it",
    )
    operation, may_fail = _specialise(
        source.dtype, result, overflow, rounding, call.device.has_float64
    )
    work = Map(operation, explanation if may_fail else None)
    if target is None:
        return map_to_new(call, work, {"x": source}, source.shape, result)
    map_into(call, work, {"x": source}, target)
    return out


def check_options(source: DType, result: DType, overflow: str, rounding: str) -> None:
    check_choice("overflow", overflow, ("raise", "saturate", "wrap"))
    check_choice("rounding", rounding, ROUNDINGS)
    if overflow == "wrap" and (source.is_float or result.is_float or result is BOOL):
        raise ValueError(f"overflow='wrap' is for integers, not for {source} to {result}")


@functools.cache
def _specialise(
    source: DType, result: DType, overflow: str, rounding: str, has_float64: bool
) -> tuple[Operation, bool]:
    """The kernel, and whether any value can make it fail."""
    floats = source.is_float or result.is_float
    if result.holds(source):
        overflow, rounding = "raise", "exact"  # one kernel serves every option
    elif not floats:
        rounding = "exact"
    real = real_type(has_float64, source, *[result] * result.is_float) if floats else None
    operation = Operation(
        "cast.cl", conversion_defines(rounding, overflow), (("source", source),), real
    )
    strict = overflow == "raise" or (floats and rounding == "exact")
    return operation, strict and not result.holds(source)
