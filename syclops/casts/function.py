"""Casts that keep every value or say which one they could not."""

import functools

from syclops._arrays.dtypes import BOOL, DType, parse_dtype
from syclops._arrays.operands import take
from syclops._backend.memory import item
from syclops._kernel.declarations import Operation, Round, conversion, real_type
from syclops._skeletons.call import Call, take_out
from syclops._skeletons.faults import Explanation, check_choice
from syclops._skeletons.map import map_to
from syclops._skeletons.work import Work
from syclops.typing import (
    ArrayInput,
    DeviceChoice,
    DTypeInput,
    Out,
    Result,
)

ROUNDINGS = tuple([rounding.name.lower() for rounding in Round])


def cast(
    x: ArrayInput,
    dtype: DTypeInput,
    *,
    overflow: str = "raise",
    rounding: str = "exact",
    out: Out | None = None,
    device: DeviceChoice = None,
) -> Result:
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
    return map_to(call, work, {"x": source}, source.shape, out, target)


def check_options(source: DType, result: DType, overflow: str, rounding: str) -> None:
    check_choice("overflow", overflow, ("raise", "saturate", "wrap"))
    check_choice("rounding", rounding, ROUNDINGS)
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
    floats = (source, result) if result.is_float else (source,) if source.is_float else ()
    return Operation(
        "casts/cast.cl",
        result=result,
        defines=conversion(rounding, overflow),
        types={"source": source},
        real=real_type(has_float64, *floats),
        can_fault=overflow == "raise" or rounding == "exact",
    )
