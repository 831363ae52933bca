"""The kernels of the correctly rounded functions."""

import enum
import functools

from syclops._arrays.dtypes import FLOAT64, DType, parse_dtype
from syclops._kernel.declarations import Define, Operation, usual_conversion
from syclops.functions import series
from syclops.sums.operations import total_dtype
from syclops.typing import DTypeInput


class Function(enum.IntEnum):
    EXP, LOG, SQRT, RSQRT, SIN, COS, TANH, ERF = range(8)
    SIGMOID, SILU, HARDSWISH, GELU, GELU_TANH = range(8, 13)


class Path(enum.IntEnum):
    """The vector formula of a kernel. Without one, every element takes the wide evaluator."""

    NONE, QUICK, PAIRS = range(3)


_TABLES = {Function.ERF: "ERF", Function.GELU: "TAIL"}


def result_dtype(source: DType, asked: DTypeInput | None) -> DType:
    result = total_dtype("mean", source) if asked is None else parse_dtype(asked)
    if not result.is_float:
        raise TypeError(f"the result is a float, so dtype cannot be {result}")
    return result


@functools.cache
def unary(function: Function, result: DType, real: DType) -> Operation:
    defines = {
        "FUNCTION": function,
        **formula_defines(path_for(result, real), result, real, _TABLES.get(function)),
    }
    return Operation(
        "functions/unary.cl",
        result=result,
        defines=defines,
        real=real,
        # Only a value too near a tie for the wide evaluator could fault then, and none is known.
        is_rehearsed=not result.has_infinity,
        has_slow_lanes=True,
    )


@functools.cache
def lookup(result: DType) -> Operation:
    return Operation("functions/lookup.cl", result=result, can_fault=False)


def path_for(result: DType, real: DType) -> Path:
    if result.bits > real.bits:
        return Path.NONE
    return Path.QUICK if real is FLOAT64 and result is not FLOAT64 else Path.PAIRS


def formula_defines(
    path: Path, result: DType, real: DType, special: str | None = None
) -> dict[str, Define]:
    constants = series.defines(real, special) if path is Path.PAIRS else {}
    return {"PATH": path, **usual_conversion(result), **constants}
