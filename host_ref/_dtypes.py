"""The supported dtypes, and arrays of them as Python numbers."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

DType = np.dtype[Any]
Array = NDArray[Any]

UNSIGNED = [np.dtype(name) for name in ("uint8", "uint16", "uint32", "uint64")]
SIGNED = [np.dtype(name) for name in ("int8", "int16", "int32", "int64")]
FLOATS = [np.dtype(name) for name in ("float16", "float32", "float64")]
HOST_ONLY = [
    np.dtype(t) for t in (ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2)
]
RESULTS = [np.dtype(bool), *UNSIGNED, *SIGNED, *FLOATS, *HOST_ONLY]


def is_float(dtype: DType) -> bool:
    return dtype in FLOATS or dtype in HOST_ONLY


def limits(dtype: DType) -> tuple[int, int]:
    """The lowest and the highest finite value."""
    if is_float(dtype):
        highest = int(float(ml_dtypes.finfo(dtype).max))
        return -highest, highest
    if dtype == np.bool_:
        return 0, 1
    return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)


def fits(value: int, dtype: DType) -> bool:
    lowest, highest = limits(dtype)
    return lowest <= value <= highest


def as_result(dtype: DType) -> DType:
    return np.dtype(np.float32) if dtype in HOST_ONLY else dtype


def result_dtype(spec: Any) -> DType:
    dtype: DType = np.dtype(spec).newbyteorder("=")
    if spec is None or dtype not in RESULTS:
        raise TypeError(f"a result cannot have dtype {spec}")
    return dtype


def is_python_number(value: Any) -> bool:
    return type(value) in (bool, int, float)


def numbers(array: Array) -> list[Any]:
    """The elements in C order, as Python floats or ints. Either holds them exactly."""
    if is_float(array.dtype):
        with np.errstate(invalid="ignore"):  # a signalling NaN
            return list(array.astype(np.float64).ravel().tolist())
    return [int(item) for item in array.ravel().tolist()]


def build(values: list[Any], dtype: DType, shape: tuple[int, ...]) -> Any:
    """An array, or a scalar if it has no axes, of values that the dtype holds exactly."""
    # Every NaN becomes the same one, whatever its sign and payload were.
    canonical = [value if value == value else float("nan") for value in values]
    return np.array(canonical, dtype).reshape(shape)[()]
