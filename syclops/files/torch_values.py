"""The tensors and numbers that the calls in a torch pickle would build."""

import functools
import math
import operator
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.dtypes import BY_NAME, unsupported
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.operands import take
from syclops.comparison.pairs import whole
from syclops.files.archives import Member
from syclops.files.pickles import Inert, name_of
from syclops.files.sources import MemoryBytes, Source
from syclops.files.tensors import InMemory, Strided, Tensor, dense, take_shape

# A small file can repeat or leave out any number of elements.
MAX_REPEATED = 2**32
_STORAGES = {
    "Double": ("float64", 8),
    "Float": ("float32", 4),
    "Half": ("float16", 2),
    "BFloat16": ("bfloat16", 2),
    "Long": ("int64", 8),
    "Int": ("int32", 4),
    "Short": ("int16", 2),
    "Char": ("int8", 1),
    "Byte": ("uint8", 1),
    "Bool": ("bool", 1),
    "ComplexFloat": ("complex64", 8),
    "ComplexDouble": ("complex128", 16),
    "QInt8": ("int8", 1),
    "QUInt8": ("uint8", 1),
    "QInt32": ("int32", 4),
    "Untyped": ("uint8", 1),
}
_TEXTS = re.compile(r"pathlib\..*Path|datetime\..*|torch\.device|torch\.torch_version\..*")
_BYTES = ("_codecs.encode", "builtins.bytes", "__builtin__.bytes", "builtins.bytearray")


class Storage:
    def __init__(self, kind: str, count: int, byte_order: str):
        short = kind.rpartition(".")[2].removesuffix("Storage")
        self.dtype_name, self.itemsize = _STORAGES.get(short, (kind, 1))
        self.size, self.byte_order = operator.index(count) * self.itemsize, byte_order

    def attach(self, content: Source) -> None:
        if content.size != self.size:
            raise ValueError(
                f"it is damaged: a storage of {self.size:,} bytes has a record of {content.size:,}"
            )
        self.content = content

    def dtype(self, name: str = "") -> np.dtype[Any]:
        name = name.removeprefix("torch.") or self.dtype_name
        if name not in (*BY_NAME, "complex64", "complex128"):
            raise unsupported(name)
        dtype = BY_NAME[name].numpy if name in BY_NAME else np.dtype(name)
        return dtype if self.byte_order == "<" else dtype.newbyteorder(">")


def text_kind(value: Any) -> str | None:
    """What a value is, if it is metadata."""
    name = name_of(value)
    if isinstance(value, str) or _TEXTS.fullmatch(name):
        return "text"
    if isinstance(value, bytes) or name in _BYTES:
        return "bytes"
    if isinstance(value, type) or name == "numpy.dtype":
        return "the name of a type"
    is_numpy = name.startswith("numpy") and name in OPENERS
    return (
        "text" if is_numpy and re.match("[SU]", str(_numpy_parts(value)[0].arguments[0])) else None
    )


def open_number(source: str, value: int | float) -> Tensor:
    return InMemory(source, take(value).array)


def open_storage(source: str, storage: Storage) -> Tensor:
    return dense(source, storage.content, storage.dtype(), (storage.size // storage.itemsize,))


def _open_view(source: str, arguments: tuple[Any, ...], dtype_name: str = "") -> Tensor:
    storage, offset, extents, steps = arguments[:4]
    dtype, shape = storage.dtype(dtype_name), take_shape(extents)
    strides = tuple([operator.index(step) * dtype.itemsize for step in steps])
    _check_unfolded_size(shape, storage.size)
    tensor = Strided(source, storage.content, dtype, shape, strides, offset * dtype.itemsize)
    reach = sum((extent - 1) * stride for extent, stride in zip(shape, strides)) + dtype.itemsize
    if isinstance(storage.content, Member) and (offset or reach != storage.size):
        storage.content.verify()  # reading this view alone might never come to the checksum
    return tensor


def _check_unfolded_size(shape: tuple[int, ...], stored: int) -> None:
    if math.prod(shape) > max(MAX_REPEATED, stored):
        raise ValueError(f"it claims {math.prod(shape):,} elements, more than the file holds")


def _open_tensor(source: str, call: Inert) -> Tensor:
    has_dtype = call.name.endswith("v3")
    tensor = _open_view(source, call.arguments, name_of(call.arguments[6]) if has_dtype else "")
    [flags] = call.arguments[6 + has_dtype :] or [None]
    if not flags or not any(flags.values()):
        return tensor
    # torch negates and conjugates lazily, and saves that it has yet to.
    values = np.array(whole(tensor))
    for flag, part in (("neg", ...), ("conj", (..., 1))):
        if flags.get(flag):
            values[part] = -values[part]
    return InMemory(source, values)


@in_default_mode
def _open_quantized(source: str, call: Inert) -> Tensor:
    """As torch's `dequantize`."""
    codes = whole(_open_view(source, call.arguments))
    _, scale, zero, *axis = call.arguments[4]
    if axis:
        along = [-1 if a == axis[0] % codes.ndim else 1 for a in range(codes.ndim)]
        scale, zero = (_array(source, part).reshape(along) for part in (scale, zero))
    return InMemory(source, np.asarray((codes.astype("f4") - np.float32(zero)) * np.float32(scale)))


def _open_sparse(source: str, call: Inert) -> Tensor:
    try:
        import torch
    except ImportError:
        raise ValueError(
            "a sparse tensor needs torch; install it with: pip install torch"
        ) from None

    def to_torch(part: Inert) -> Any:
        array = _array(source, part)
        bits = torch.from_numpy(
            np.array(array, array.dtype.newbyteorder("=")).view(f"i{array.itemsize}")
        )
        return bits.view(getattr(torch, array.dtype.name))

    layout, data = call.arguments[0].arguments[0].removeprefix("torch."), call.arguments[1]
    count = 2 if layout == "sparse_coo" else 3
    parts, shape = [*map(to_torch, data[:count])], take_shape(data[count].arguments[0])
    _check_unfolded_size(shape, 0)
    build: Any = functools.partial(torch.sparse_compressed_tensor, layout=getattr(torch, layout))
    build = torch.sparse_coo_tensor if layout == "sparse_coo" else build
    with warnings.catch_warnings(action="ignore"):
        return InMemory(source, take(build(*parts, shape, check_invariants=True)).array)


def _array(source: str, call: Inert) -> NDArray[Any]:
    return whole(_open_tensor(source, call))


def _numpy_parts(call: Inert) -> tuple[Inert, Any, Any, bool]:
    """The dtype, shape, bytes and order of a pickled NumPy array or scalar."""
    if call.name.endswith("scalar"):
        return call.arguments[0], (), call.arguments[1], False
    if call.name.endswith("_frombuffer"):
        content, dtype, shape, order = call.arguments
        return dtype, shape, content, order == "F"
    _, shape, dtype, fortran, content = call.state
    return dtype, shape, content, fortran


def _open_numpy(source: str, call: Inert) -> Tensor:
    kind, shape, content, fortran = _numpy_parts(call)
    code = name_of(kind.arguments[0]).removeprefix("ml_dtypes.") or kind.arguments[0]
    if code not in BY_NAME and not re.fullmatch(r"[biufc]\d+", code):
        raise ValueError(f"it holds NumPy's type {code[:50]!r}, which only running code could load")
    dtype = BY_NAME[code].numpy if code in BY_NAME else np.dtype(kind.state[1] + code)
    if isinstance(content, Inert):  # protocol 2 has no bytes
        content = content.arguments[0].encode("latin1") if content.arguments else b""
    return dense(source, MemoryBytes(content), dtype, take_shape(shape), fortran)


def _open_complex(source: str, call: Inert) -> Tensor:
    real, imaginary = call.arguments
    return InMemory(source, np.array([real, imaginary], np.float64))


OPENERS: dict[str, Callable[[str, Inert], Tensor]] = {
    **{f"torch._utils._rebuild_tensor{version}": _open_tensor for version in ("", "_v2", "_v3")},
    "torch._utils._rebuild_qtensor": _open_quantized,
    "torch._utils._rebuild_sparse_tensor": _open_sparse,
    **{
        f"numpy.{core}.{function}": _open_numpy
        for core in ("core", "_core")
        for function in ("multiarray.scalar", "multiarray._reconstruct", "numeric._frombuffer")
    },
    "builtins.complex": _open_complex,
    "__builtin__.complex": _open_complex,
}
