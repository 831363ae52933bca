"""The kernels of the correctly rounded functions."""

import enum
import functools

from syclops._accumulators.simple import COUNT
from syclops._accumulators.sums import exact_sum
from syclops._arrays.dtypes import FLOAT32, FLOAT64, DType, parse_dtype
from syclops._kernel.declarations import Operation, usual_conversion
from syclops._kernel.structs import ULONG, Struct
from syclops.sums.operations import total_dtype
from syclops.typing import DTypeInput

EPS = Struct("Eps", eps=ULONG)


class Function(enum.IntEnum):
    EXP, LOG, SQRT, RSQRT, SIN, COS, TANH, ERF = range(8)
    SIGMOID, SILU, HARDSWISH, GELU, GELU_TANH = range(8, 13)


class Kind(enum.IntEnum):
    SOFTMAX, LOG_SOFTMAX, LOGSUMEXP = range(3)


def result_dtype(source: DType, asked: DTypeInput | None) -> DType:
    result = total_dtype("mean", source) if asked is None else parse_dtype(asked)
    if not result.is_float:
        raise TypeError(f"the result is a float, so dtype cannot be {result}")
    return result


@functools.cache
def unary(function: Function, result: DType, real: DType) -> Operation:
    defines = {"FUNCTION": function, **usual_conversion(result)}
    return Operation("functions/unary.cl", result=result, defines=defines, real=real)


@functools.cache
def softmax(kind: Kind, result: DType, real: DType) -> Operation:
    return Operation(
        "functions/softmax.cl",
        optional=("where",),
        repeating=("out",) if kind is Kind.LOGSUMEXP else (),
        result=result,
        accumulators={"count": COUNT},
        defines={"KIND": kind, **usual_conversion(result)},
        real=real,
    )


@functools.cache
def norm(
    centred: bool, x: DType, weight: DType, bias: DType, result: DType, real: DType
) -> Operation:
    # The exponents between which V lies, and the two squares that norm.cl compares.
    unit = min(2 * x.unit_exponent, FLOAT64.unit_exponent)
    top = max(2 * x.top_exponent, FLOAT64.top_exponent) + 128
    lowest = min(
        2 * (x.unit_exponent + weight.unit_exponent),
        unit + 2 * min(bias.unit_exponent, result.unit_exponent - 1),
    )
    highest = max(
        2 * (x.top_exponent + weight.top_exponent + 64),
        top + 2 * max(bias.top_exponent, result.top_exponent) + 4,
    )
    room = exact_sum(real, FLOAT32, bounds=(lowest, highest), seldom=True)
    return Operation(
        "functions/norm.cl",
        operands=("x", "weight", "bias"),
        repeating=("weight", "bias"),
        result=result,
        parameters=EPS,
        accumulators={
            "total": exact_sum(real, x),
            "squares": exact_sum(real, x, x, bounds=(unit, top)),
            **dict.fromkeys(("first", "second", "third"), room),
        },
        defines={"CENTRED": centred, **usual_conversion(result)},
        types={"eps": FLOAT64},
        real=real,
    )
