"""Stored tensors that are decoded or rearranged as each box is read."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Box, Shape, box_shape
from syclops.files.sources import Bytes, Source
from syclops.files.tensors import Strided, Tensor, dense


class Packed(Tensor):
    """Each run of `block[0]` elements along the last axis takes `block[1]` bytes."""

    def __init__(
        self,
        source: str,
        content: Source,
        dtype: np.dtype[Any],
        shape: Shape,
        block: tuple[int, int],
        decode: Callable[[Bytes], NDArray[Any]],
    ):
        super().__init__(source, dtype, shape)
        *rows, length = shape or (1,)
        if length % block[0]:
            raise ValueError(f"its rows of {length} do not divide into blocks of {block[0]}")
        stored = (*rows, length // block[0] * block[1])
        self._bytes = dense(source, content, np.dtype(np.uint8), stored)
        self._block, self._decode = block, decode

    def _read(self, box: Box) -> NDArray[Any]:
        if 0 in box_shape(box):
            return np.empty(box_shape(box), self.dtype.numpy)
        (*rows, run), (count, size) = box or (slice(0, 1),), self._block
        first, end = run.start // count, -(-run.stop // count)
        stored = self._bytes.read((*rows, slice(first * size, end * size))).array
        with np.errstate(all="ignore"):  # a stored scale may be infinite
            values = self._decode(np.ascontiguousarray(stored))
        wanted = values[..., run.start - first * count : run.stop - first * count]
        return wanted.reshape(box_shape(box))


def widened(source: str, content: Source, narrow: np.dtype[Any], shape: Shape, bits: int) -> Tensor:
    """Any of ml_dtypes' small types, exactly, by a table. The low bits of a byte come first."""
    codes = np.arange(256, dtype=np.uint8)[:, None] >> np.arange(0, 8, bits, dtype=np.uint8)
    table = (codes & (2**bits - 1)).view(narrow).astype(wider(narrow))

    def decode(stored: Bytes) -> NDArray[Any]:
        return np.asarray(table[stored]).reshape(*stored.shape[:-1], -1)

    return Packed(source, content, table.dtype, shape, (8 // bits, 1), decode)


def wider(narrow: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.int8 if "int" in narrow.name else np.float32)


class Opaque(Strided):
    """The bytes of a dtype that we cannot decode. They may be equal, but have no distance."""

    def __init__(self, source: str, content: Source, dtype: str, shape: Shape):
        super().__init__(source, content, np.dtype(np.uint8), (content.size,), (1,))
        self.kind = f"{dtype} of shape {shape}"


class Transposed(Tensor):
    """With its last two axes swapped."""

    def __init__(self, stored: Tensor):
        super().__init__(stored.source, stored.dtype.numpy, _swapped(stored.shape))
        self._stored, self.fortran = stored, len(self.shape) == 2 and not stored.fortran

    def _read(self, box: Box) -> NDArray[Any]:
        return np.asarray(self._stored.read(_swapped(box)).array).swapaxes(-1, -2)


def _swapped(items: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*items[:-2], items[-1], items[-2])


class Deinterleaved(Tensor):
    """With the even rows of each head before its odd ones."""

    def __init__(self, stored: Tensor, heads: int):
        super().__init__(stored.source, stored.dtype.numpy, stored.shape)
        if not self.shape or heads < 1 or self.shape[0] % (2 * heads):
            raise ValueError(f"its shape {self.shape} does not suit {heads} heads")
        self._stored, self._head = stored, self.shape[0] // heads

    def _read(self, box: Box) -> NDArray[Any]:
        if 0 in box_shape(box):
            return np.empty(box_shape(box), self.dtype.numpy)
        head, within = np.divmod(np.arange(box[0].start, box[0].stop), self._head)
        half, place = np.divmod(within, self._head // 2)
        rows = head * self._head + 2 * place + half
        span = slice(int(rows.min()), int(rows.max()) + 1)
        wanted: NDArray[Any] = self._stored.read((span, *box[1:])).array[rows - span.start]
        return wanted
