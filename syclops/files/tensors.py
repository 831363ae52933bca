"""A stored tensor, and the ways to read a box of one without reading the rest."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import MAX_AXES, Box, Shape, box_shape, byte_span, dense_strides
from syclops._arrays.dtypes import DType, dtype_of
from syclops._arrays.operands import Operand
from syclops.files.errors import reading
from syclops.files.sources import Source, check_range

_WORTH_A_READ = 8192  # bytes that take as long to read as to skip


class Tensor:
    """One side of a comparison. Errors name `source`."""

    fortran = False
    doubt = ""  # why its shape may have been misread

    def __init__(self, source: str, dtype: np.dtype[Any], shape: Shape):
        self.source, self.shape = source, shape
        self.dtype: DType = dtype_of(dtype)

    def read(self, box: Box) -> Operand:
        with reading(self.source):
            return Operand(self._read(box), self.dtype, False)

    def _read(self, box: Box) -> NDArray[Any]:
        raise NotImplementedError


class InMemory(Tensor):
    def __init__(self, source: str, array: NDArray[Any]):
        super().__init__(source, array.dtype, array.shape)
        self._array, self.fortran = array, np.isfortran(array)

    def _read(self, box: Box) -> NDArray[Any]:
        return self._array[box or ...]


def take_shape(extents: Sequence[Any]) -> Shape:
    if len(extents) > MAX_AXES:
        raise ValueError(f"it has {len(extents):,} axes, and an array may have {MAX_AXES}")
    shape = tuple(map(operator.index, extents))
    if min(shape, default=0) < 0 or math.prod(filter(None, shape)) >> 60:
        raise ValueError(f"no array can have the shape {shape}")
    return shape


class Strided(Tensor):
    """Elements that lie in a source, `strides` bytes apart. A complex one is two along an axis."""

    def __init__(
        self,
        source: str,
        content: Source,
        dtype: np.dtype[Any],
        shape: Shape,
        strides: Shape,
        offset: int = 0,
    ):
        if len(strides) != len(shape) or min(strides, default=0) < 0:
            raise ValueError(f"the strides {strides} do not suit the shape {shape}")
        if 0 not in shape:
            check_range(content, offset, byte_span(shape, strides, dtype.itemsize)[1])
        steps = [stride for stride, extent in zip(strides, shape) if extent > 1]
        self.fortran = len(steps) > 1 and 0 < steps[0] < steps[-1]
        if dtype.kind == "c":
            dtype = np.empty(0, dtype).real.dtype
            shape, strides = (*shape, 2), (*strides, dtype.itemsize)
        super().__init__(source, dtype, shape)
        self._content, self._numpy, self._strides, self._offset = content, dtype, strides, offset

    def _read(self, box: Box) -> NDArray[Any]:
        shape = box_shape(box)
        if 0 in shape:
            return np.empty(shape, self._numpy)
        offset = self._offset + sum(run.start * step for run, step in zip(box, self._strides))
        if self._is_compact(shape):
            return self._view(shape, offset)
        array = np.empty(shape, self._numpy, order="F" if self.fortran else "C")
        self._gather(array, offset)
        return array

    def _span(self, shape: Shape) -> int:
        return byte_span(shape, self._strides, self.dtype.size)[1]

    def _is_compact(self, shape: Shape) -> bool:
        return self._span(shape) <= 2 * math.prod(shape) * self.dtype.size + _WORTH_A_READ

    def _view(self, shape: Shape, offset: int) -> NDArray[Any]:
        content = self._content.read(offset, self._span(shape))
        return np.ndarray(shape, self._numpy, content, strides=self._strides)

    def _gather(self, array: NDArray[Any], offset: int) -> None:
        """Cut along the axis with the longest steps, until little lies between the elements."""
        axis = max(range(array.ndim), key=lambda a: self._strides[a] * (array.shape[a] > 1))
        stride, cut = self._strides[axis], functools.partial(_slab, array, axis)
        inner = cut(0, 1).shape
        is_dense = stride <= self._span(inner) + _WORTH_A_READ
        step = max(1, (1 << 20) // stride) if is_dense else 1
        is_last = step > 1 or self._is_compact(inner)
        for start in range(0, array.shape[axis], step):
            part = cut(start, step)
            if is_last:
                part[...] = self._view(part.shape, offset + start * stride)
            else:
                self._gather(part, offset + start * stride)


def _slab(array: NDArray[Any], axis: int, start: int, count: int) -> NDArray[Any]:
    return array[(*[slice(None)] * axis, slice(start, start + count))]


def check_size(dtype: np.dtype[Any], shape: Shape, available: int) -> None:
    needed = math.prod(shape) * dtype.itemsize
    if needed != available:
        doubt = "; is it truncated?" if available < needed else ""
        raise ValueError(
            f"{dtype} of shape {shape} takes {needed:,} bytes, but there are {available:,}{doubt}"
        )


def dense(
    source: str, content: Source, dtype: np.dtype[Any], shape: Shape, fortran: bool = False
) -> Tensor:
    """An array that fills its source exactly."""
    check_size(dtype, shape, content.size)
    order = tuple(reversed(range(len(shape)))) if fortran else None
    return Strided(source, content, dtype, shape, dense_strides(shape, dtype.itemsize, order))
