"""Casts and shape tensors."""

from typing import Any

import numpy as np

from host_ref import _dtypes as dtypes
from host_ref._dtypes import DType
from host_ref._intake import take
from host_ref._rounding import convert


def cast(x: Any, dtype: Any, *, overflow: str = "raise", rounding: str = "exact") -> Any:
    array = take(x)
    result = dtypes.result_dtype(dtype)
    may_wrap = not dtypes.is_float(array.dtype) and result.kind in "iu"
    if overflow not in ("raise", "saturate") and not (overflow == "wrap" and may_wrap):
        raise ValueError(f"overflow cannot be {overflow!r} here")
    if rounding not in ("exact", "nearest", "trunc", "floor", "ceil"):
        raise ValueError(f"unknown rounding {rounding!r}")
    values = [convert(value, result, rounding, overflow) for value in dtypes.numbers(array)]
    return dtypes.build(values, result, array.shape)


def pack_shape(values: Any, dtype: Any, *, batch_size: int | None = None) -> bytes:
    element = _element(dtype)
    array = take(values)
    if array.ndim > 1:
        raise ValueError("a shape tensor has one axis")
    numbers = ([] if batch_size is None else [batch_size]) + dtypes.numbers(array)
    checked = (int(convert(number, element, "exact", "raise")) for number in numbers)
    return b"".join(number.to_bytes(element.itemsize, "little", signed=True) for number in checked)


def unpack_shape(buffer: Any, dtype: Any, *, count: int | None = None) -> tuple[int, ...]:
    size = _element(dtype).itemsize
    content = bytes(memoryview(buffer))
    if len(content) % size or count not in (None, len(content) // size):
        raise ValueError("the buffer has the wrong length")
    starts = range(0, len(content), size)
    return tuple(int.from_bytes(content[at : at + size], "little", signed=True) for at in starts)


def _element(spec: Any) -> DType:
    dtype: DType = np.dtype(spec.lower() if isinstance(spec, str) else spec)
    if dtype not in (np.dtype("<i4"), np.dtype("<i8")):
        raise TypeError("a shape tensor is int32 or int64")
    return dtype
