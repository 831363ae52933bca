"""Casts that keep every value or say which one they could not."""

import functools
from typing import get_args

from syclops._arrays.dtypes import BOOL, DType, parse_dtype
from syclops._arrays.operands import take
from syclops._backend.memory import item
from syclops._docstrings import described
from syclops._kernel.declarations import Operation, conversion, real_type
from syclops._skeletons.call import Call, take_out
from syclops._skeletons.faults import Explanation, check_choice
from syclops._skeletons.map import map_to
from syclops._skeletons.work import Work
from syclops.typing import (
    Array,
    CastOverflow,
    DeviceChoice,
    DTypeInput,
    Input,
    Rounding,
)


@described()
def cast(
    x: Input[Array],
    dtype: DTypeInput,
    *,
    overflow: CastOverflow = "raise",
    rounding: Rounding = "exact",
    out: Array | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return `x` in another dtype, converted and checked in one pass.

    Args:
        dtype: The dtype of the result.
        overflow: "raise"; "saturate" to clamp, where NaN gives the integer 0 and an infinity
            stays one in a float; or "wrap", from integers to integers.
        rounding: "exact" raises if a value would change. The others are "nearest" (ties to even),
            "trunc", "floor" and "ceil".

    Raises:
        OverflowError: A value is out of range.
        ValueError: A value would be rounded, or is a NaN going to an integer.

    Examples:
        >>> syclops.cast([2.5, 300.0], "uint8", rounding="nearest", overflow="saturate")
        array([  2, 255], dtype=uint8)
    """
    source, result = take(x), parse_dtype(dtype)
    check_options(source.dtype, result, overflow, rounding)
    target = take_out(out, source.shape, result)
    call = Call(device, source, target)

    explanation = Explanation(
        lambda index: f"the value {item(source, index)}",
        range_remedy="pass overflow='saturate' to allow it",
        rounding_remedy="pass rounding='nearest', 'trunc', 'floor' or 'ceil' to allow it",
    )
    operation = _declare(source.dtype, result, overflow, rounding, call.device.has_float64)
    work = Work(operation, explanation=explanation)
    converted: Array = map_to(call, work, {"x": source}, source.shape, out, target)
    return converted


def check_options(source: DType, result: DType, overflow: str, rounding: str) -> None:
    check_choice("overflow", overflow, get_args(CastOverflow))
    check_choice("rounding", rounding, get_args(Rounding))
    if overflow == "wrap" and (source.is_float or result.is_float or result is BOOL):
        raise ValueError(f"overflow='wrap' is for integers, not for {source} to {result}")


@functools.cache
def _declare(
    source: DType, result: DType, overflow: str, rounding: str, has_float64: bool
) -> Operation:
    # Options that cannot matter share one kernel.
    if result.holds(source):
        overflow, rounding = "saturate", "nearest"
    elif not (source.is_float or result.is_float):
        rounding = "nearest"
    # Only a cast between integers does without float arithmetic.
    floats = [source] if source.is_float or result.is_float else []
    if result.is_float:
        floats.append(result)
    return Operation(
        "casts/cast.cl",
        result=result,
        defines=conversion(rounding, overflow),
        types={"source": source},
        real=real_type(has_float64, *floats),
        can_fault=overflow == "raise" or rounding == "exact",
    )
