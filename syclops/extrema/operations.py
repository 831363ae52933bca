"""The kernels of minima and maxima, and their identities."""

import functools
import math

from syclops._accumulators.simple import first_lowest, lowest
from syclops._arrays.dtypes import INT64, DType, parse_dtype
from syclops._kernel.declarations import Operation, usual_conversion
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons.faults import Explanation, check_choice
from syclops._skeletons.work import Work
from syclops.typing import DTypeInput, Extreme, Scalar

_KEYS = Struct("Keys", flip=LONG, nan_key=LONG, identity=LONG)
_declare = functools.partial(Operation, optional=("where",), parameters=_KEYS)


def identity(op: Extreme, dtype: DTypeInput) -> Scalar:
    """Return the minimum or the maximum of no elements, as a NumPy scalar.

    Args:
        op: "min" gives +inf, or the largest value of an integer dtype or bool. "max" gives -inf, or
            the smallest value.
        dtype: That of the elements.

    Examples:
        >>> syclops.identity("max", "int8")
        np.int8(-128)
    """
    check_choice("op", op, ("min", "max"))
    result = parse_dtype(dtype).as_result
    low, high = (-math.inf, math.inf) if result.is_float else (result.lowest, result.highest)
    value: Scalar = result.numpy.type(high if op == "min" else low)
    return value


def _keys(op: Extreme, dtype: DType, skip_nan: bool) -> bytes:
    bits = int.from_bytes(identity(op, dtype.name).tobytes(), "little", signed=True)
    return _KEYS.pack(flip=-1 if op == "max" else 0, nan_key=-1 if skip_nan else 0, identity=bits)


@functools.cache
def extremum(op: Extreme, dtype: DType, skip_nan: bool) -> Work:
    best = {"best": lowest(dtype.bits)}
    operation = _declare("extrema/extremum.cl", result=dtype.as_result, accumulators=best)
    return Work(operation, _keys(op, dtype, skip_nan))


@functools.cache
def position(op: Extreme, dtype: DType, skip_nan: bool) -> Work:
    best = {"best": first_lowest(dtype.bits)}
    operation = _declare("extrema/position.cl", result=INT64, accumulators=best)
    return Work(operation, _keys(op, dtype, skip_nan), Explanation(f"arg{op}"))


@functools.cache
def value_range(dtype: DType, result: DType, *, magnitude: bool, skip_nan: bool = False) -> Work:
    """The distance from the minimum to the maximum, or else the largest `magnitude`."""
    operation = _declare(
        "extrema/range.cl",
        result=result,
        accumulators=dict.fromkeys(("low", "high"), lowest(dtype.bits)),
        defines={"LARGEST_MAGNITUDE": magnitude, **usual_conversion(result)},
    )
    remedy = "ask for a wider dtype, or a float one"
    explanation = Explanation("the inf-norm", remedy, remedy) if magnitude else Explanation("ptp")
    return Work(operation, _keys("min", dtype, skip_nan), explanation)
