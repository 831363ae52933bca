"""Scaling, offsetting or narrowing an array, as a bug might have."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.dtypes import FLOAT32, FLOAT64, DType
from syclops._arrays.operands import take
from syclops._kernel.declarations import Operation, Round, usual_conversion, widest_real
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons.call import Call
from syclops._skeletons.map import map_to_new
from syclops._skeletons.work import Work
from syclops.typing import DeviceChoice

_PARAMETERS = Struct("Adjustment", digits=LONG, unit=LONG, rounding=LONG)


class Adjustment(NamedTuple):
    # Each is one number, or one for each channel.
    scale: float | NDArray[np.float64] = 1
    offset: float | NDArray[np.float64] = 0
    # The format to round to, if `digits` is not zero.
    digits: int = 0
    unit_exponent: int = 0
    rounding: Round = Round.EXACT


def adjusted(
    array: NDArray[Any], adjustment: Adjustment, device: DeviceChoice, *, keep_dtype: bool = False
) -> NDArray[Any]:
    """The result is float32 or float64, unless a float is to keep its dtype."""
    parameters = _PARAMETERS.pack(
        digits=adjustment.digits,
        unit=adjustment.unit_exponent,
        rounding=adjustment.rounding,
    )
    operand = take(array)
    scale, offset = (take(np.asarray(x, np.float64)) for x in (adjustment.scale, adjustment.offset))
    call = Call(device, operand)
    result = FLOAT32 if operand.dtype.is_float and FLOAT32.holds(operand.dtype) else FLOAT64
    if keep_dtype and operand.dtype.has_infinity:
        result = operand.dtype
    work = Work(_declare(result, widest_real(call.device.has_float64)), parameters)
    operands = {"x": operand, "scale": scale, "offset": offset}
    return np.asarray(map_to_new(call, work, operands, operand.shape))


@functools.cache
def _declare(result: DType, real: DType) -> Operation:
    return Operation(
        "comparison/diagnose/adjusted.cl",
        operands=("x", "scale", "offset"),
        result=result,
        parameters=_PARAMETERS,
        defines=usual_conversion(result),
        real=real,
        can_fault=False,
    )
