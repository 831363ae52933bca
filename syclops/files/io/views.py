"""Stored tensors that are decoded or rearranged as each box is read."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Box, Shape, box_shape, ceil_div
from syclops._arrays.float_mode import in_default_mode
from syclops.files.errors import BadFile
from syclops.files.io.sources import Bytes, ByteSource, check_range
from syclops.files.io.tensors import Strided, Tensor, dense

T = TypeVar("T")


class Packing(NamedTuple):
    """Each run of so many elements along the last axis takes so many bytes."""

    elements: int
    nbytes: int


class Packed(Tensor):
    def __init__(
        self,
        label: str,
        content: ByteSource,
        dtype: np.dtype[Any],
        shape: Shape,
        packing: Packing,
        decode: Callable[[Bytes], NDArray[Any]],
    ):
        super().__init__(label, dtype, shape)
        *rows, length = shape or (1,)
        runs, rest = divmod(length, packing.elements)
        if rest:
            raise BadFile(f"its rows of {length} do not divide into blocks of {packing.elements}")
        self._bytes = dense(label, content, np.dtype(np.uint8), (*rows, runs * packing.nbytes))
        self._packing = packing
        self._decode = decode

    def _read(self, box: Box) -> NDArray[Any]:
        if 0 in box_shape(box):
            return np.empty(box_shape(box), self.dtype.numpy)
        *rows, columns = box or (slice(0, 1),)
        elements, nbytes = self._packing
        first_run, end_run = columns.start // elements, ceil_div(columns.stop, elements)
        stored = self._bytes.read((*rows, slice(first_run * nbytes, end_run * nbytes))).array
        with np.errstate(all="ignore"):  # a stored scale may be infinite
            values = self._decode(np.ascontiguousarray(stored))
        skipped = first_run * elements
        return values[..., columns.start - skipped : columns.stop - skipped].reshape(box_shape(box))


# The bits that one value of each of ml_dtypes' small types takes in a file.
_PACKED_BITS = {
    "float8_e4m3fnuz": 8,
    "float8_e5m2fnuz": 8,
    "float8_e8m0fnu": 8,
    "float4_e2m1fn": 4,
    "int4": 4,
    "uint4": 4,
    "int2": 2,
    "uint2": 2,
}


class Widened:
    """The bytes of an array of a wider dtype, made from those of one of the small types.

    It is exact, by a table of all bytes. A byte's low bits come first.
    """

    def __init__(self, content: ByteSource, narrow: np.dtype[Any], count: int):
        needed = packed_size(narrow, count)
        if content.size != needed:
            raise BadFile(
                f"{count:,} values of {narrow} take {needed:,} bytes, not {content.size:,}"
            )
        bits = _PACKED_BITS[narrow.name]
        codes = np.arange(256, dtype=np.uint8)[:, None] >> np.arange(0, 8, bits, dtype=np.uint8)
        self.dtype = wider(narrow)
        self.size = count * self.dtype.itemsize
        self._table = (codes & (2**bits - 1)).view(narrow).astype(self.dtype)
        self._content = content

    def read(self, offset: int, length: int) -> Bytes:
        check_range(self, offset, length)
        growth = self._table[0].nbytes  # so many bytes come of each stored one
        first, skipped = divmod(offset, growth)
        stored = self._content.read(first, ceil_div(skipped + length, growth))
        widened: Bytes = self._table[stored].reshape(-1).view(np.uint8)
        return widened[skipped : skipped + length]


def is_small_type(name: str) -> bool:
    return name in _PACKED_BITS


def packed_size(narrow: np.dtype[Any], count: int) -> int:
    if not is_small_type(narrow.name):
        raise BadFile(f"its dtype, {narrow}, cannot be decoded; save it in a wider one")
    return ceil_div(count * _PACKED_BITS[narrow.name], 8)


def widened(label: str, content: ByteSource, narrow: np.dtype[Any], shape: Shape) -> Tensor:
    values = Widened(content, narrow, math.prod(shape))
    return dense(label, values, values.dtype, shape)


def wider(narrow: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.int8 if "int" in narrow.name else np.float32)


class Opaque(Strided):
    """The bytes of a dtype that we cannot decode. They may be equal, but have no distance."""

    def __init__(self, label: str, content: ByteSource, dtype: str, shape: Shape):
        super().__init__(label, content, np.dtype(np.uint8), (content.size,), (1,))
        self.kind = f"{dtype} of shape {shape}"


class Transposed(Tensor):
    """With its last two axes swapped. The parts of a complex number stay last."""

    def __init__(self, stored: Tensor):
        self.is_complex = stored.is_complex
        self._second = len(stored.shape) - (2 if stored.is_complex else 1)
        super().__init__(stored.label, stored.dtype.numpy, self._swapped(stored.shape))
        self.is_fortran = len(self.shape) == 2 and not stored.is_fortran
        self._stored = stored

    def _read(self, box: Box) -> NDArray[Any]:
        stored = np.asarray(self._stored.read(self._swapped(box)).array)
        return stored.swapaxes(self._second - 1, self._second)

    def _swapped(self, items: tuple[T, ...]) -> tuple[T, ...]:
        at = self._second
        return (*items[: at - 1], items[at], items[at - 1], *items[at + 1 :])


class Deinterleaved(Tensor):
    """With the even rows of each head before its odd ones."""

    def __init__(self, stored: Tensor, heads: int):
        super().__init__(stored.label, stored.dtype.numpy, stored.shape)
        if not self.shape or heads < 1 or self.shape[0] % (2 * heads):
            raise BadFile(f"its shape {self.shape} does not suit {heads} heads")
        self._stored = stored
        self._head_rows = self.shape[0] // heads

    def _read(self, box: Box) -> NDArray[Any]:
        if 0 in box_shape(box):
            return np.empty(box_shape(box), self.dtype.numpy)
        head, within = np.divmod(np.arange(box[0].start, box[0].stop), self._head_rows)
        half, place = np.divmod(within, self._head_rows // 2)
        rows = head * self._head_rows + 2 * place + half
        span = slice(int(rows.min()), int(rows.max()) + 1)
        wanted: NDArray[Any] = self._stored.read((span, *box[1:])).array[rows - span.start]
        return wanted


class Section(Tensor):
    """A run of indices along one axis."""

    def __init__(self, stored: Tensor, axis: int, start: int, length: int):
        if axis >= len(stored.shape) or start + length > stored.shape[axis]:
            raise BadFile(
                f"its shape {stored.shape} has no index {start + length - 1} on axis {axis}"
            )
        shape = (*stored.shape[:axis], length, *stored.shape[axis + 1 :])
        super().__init__(stored.label, stored.dtype.numpy, shape)
        self._stored = stored
        self._axis = axis
        self._start = start

    def _read(self, box: Box) -> NDArray[Any]:
        moved = list(box)
        moved[self._axis] = slice(
            box[self._axis].start + self._start, box[self._axis].stop + self._start
        )
        return np.asarray(self._stored.read(tuple(moved)).array)


def without_unit_axes(shape: Shape) -> Shape:
    return tuple([extent for extent in shape if extent != 1])


class Reshaped(Tensor):
    """With axes of length one added or taken away."""

    def __init__(self, stored: Tensor, shape: Shape):
        super().__init__(stored.label, stored.dtype.numpy, shape)
        self._stored = stored

    def _read(self, box: Box) -> NDArray[Any]:
        if 0 in box_shape(box):
            return np.empty(box_shape(box), self.dtype.numpy)
        runs = iter(run for run, extent in zip(box, self.shape) if extent != 1)
        stored_box = [slice(0, 1) if extent == 1 else next(runs) for extent in self._stored.shape]
        return np.asarray(self._stored.read(tuple(stored_box)).array).reshape(box_shape(box))


class PlusOne(Tensor):
    """With 1 added as llama.cpp's converter adds it: in float32, unless the values are float16."""

    def __init__(self, stored: Tensor):
        dtype = np.dtype(np.float16 if stored.dtype.name == "float16" else np.float32)
        super().__init__(stored.label, dtype, stored.shape)
        self._stored = stored

    @in_default_mode
    def _read(self, box: Box) -> NDArray[Any]:
        with np.errstate(all="ignore"):  # a stored value may be anything
            return np.asarray(np.asarray(self._stored.read(box).array, self.dtype.numpy) + 1)
