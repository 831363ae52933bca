"""What all minima and maxima share: their identities, and the parameters of keys.cl."""

import functools
import math
from typing import Any

import numpy as np

from syclops._arrays.dtypes import DType, parse_dtype
from syclops._engine.faults import check_choice, conversion_defines
from syclops._engine.layout import pack_words
from syclops._engine.reduce import Reduction
from syclops._engine.source import Operation


def identity(op: str, dtype: Any) -> Any:
    """Return the result of "min" or "max" over no elements of a dtype, as a NumPy scalar.

    For "min" it is +inf, or the largest value of an integer dtype or bool. "max" mirrors it.
    """
    check_choice("op", op, ("min", "max"))
    result = parse_dtype(dtype).as_result
    lowest, highest = (-math.inf, math.inf) if result.is_float else (result.lowest, result.highest)
    return result.numpy.type(highest if op == "min" else lowest)


@functools.lru_cache(maxsize=256)
def key_parameters(op: str, dtype: DType, skip_nan: bool, groups: int = 0) -> bytes:
    start = np.asarray(identity(op, dtype.numpy))
    return pack_words(-(op == "max"), -skip_nan, int(start.view(f"i{start.itemsize}")), groups)


def key_operation(
    file: str, dtype: DType, result: DType | None = None, **defines: int
) -> Operation:
    types = (("value", dtype), ("out", result)) if result else (("value", dtype),)
    return Operation(file, tuple(defines.items()), types)


def range_reduction(
    dtype: DType, result: DType, overflow: str, *, magnitude: bool, skip_nan: bool = False
) -> Reduction:
    """The distance from the minimum to the maximum, or else the largest `magnitude`."""
    defines = dict(conversion_defines("nearest" if result.is_float else "exact", overflow))
    operation = key_operation("range.cl", dtype, result, LARGEST_MAGNITUDE=magnitude, **defines)
    return Reduction(operation, 2, key_parameters("min", dtype, skip_nan))
