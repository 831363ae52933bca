"""Shape tensors as inference servers exchange them. They are tiny, so no device is involved."""

import operator
import struct

import numpy as np

from syclops._arrays.dtypes import INT32, INT64, DType, parse_dtype
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.operands import take
from syclops._backend.memory import to_host
from syclops.typing import (
    ArrayInput,
    DTypeInput,
)

_CODES = {INT32: "i", INT64: "q"}


@in_default_mode
def pack_shape(values: ArrayInput, dtype: DTypeInput, *, batch_size: int | None = None) -> bytes:
    """Return the bytes of a shape tensor, as inference servers exchange them: little-endian.

    Args:
        values: The lengths of the axes. -1 is a valid one.
        dtype: int32 or int64, which may also be written "INT32" or "INT64".
        batch_size: A length to put in front.

    Raises:
        OverflowError: A value does not fit.
        ValueError: A value is not whole.

    Examples:
        >>> syclops.pack_shape([3, -1], "INT32").hex(" ", 4)
        '03000000 ffffffff'
    """
    element, operand = _parse(dtype), take(values)
    if len(operand.shape) > 1:
        raise ValueError(f"a shape tensor has one axis, but the values have shape {operand.shape}")
    named = {} if batch_size is None else {"batch_size": operator.index(batch_size)}
    named |= {f"the value at index {i}": v for i, v in enumerate(to_host(operand).ravel().tolist())}
    for name, value in named.items():
        if value < element.lowest or value > element.highest:
            raise OverflowError(f"{name}, {value}, does not fit {element}")
        if value % 1:
            raise ValueError(f"{name}, {value}, is not a whole number")
    return struct.pack(f"<{len(named)}{_CODES[element]}", *map(int, named.values()))


def unpack_shape(
    buffer: bytes | bytearray | memoryview, dtype: DTypeInput, *, count: int | None = None
) -> tuple[int, ...]:
    """Return the values of a shape tensor.

    Args:
        buffer: Its bytes, little-endian.
        dtype: int32 or int64, which may also be written "INT32" or "INT64".
        count: How many values it must have.

    Raises:
        ValueError: The buffer's length does not fit the dtype, or `count`.

    Examples:
        >>> syclops.unpack_shape(bytes.fromhex("03000000 ffffffff"), "INT32")
        (3, -1)
    """
    element, content = _parse(dtype), memoryview(buffer).tobytes()
    if count is not None and len(content) != (needed := operator.index(count) * element.size):
        raise ValueError(
            f"the buffer has {len(content)} bytes, but {count} {element} values take {needed}"
        )
    if len(content) % element.size:
        raise ValueError(
            f"the buffer has {len(content)} bytes, not a multiple of {element}'s {element.size}"
        )
    return struct.unpack(f"<{len(content) // element.size}{_CODES[element]}", content)


def _parse(spec: DTypeInput) -> DType:
    dtype = parse_dtype(str(spec).lower() if spec in ("INT32", "INT64") else spec)
    if dtype not in _CODES or (isinstance(spec, str | np.dtype) and ">" in str(spec)):
        raise TypeError(f"a shape tensor is little-endian int32 or int64, not {spec}")
    return dtype
