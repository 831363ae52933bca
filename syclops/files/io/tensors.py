"""A stored tensor, and the ways to read a box of one without reading the rest."""

import abc
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import (
    MAX_AXES,
    Box,
    Shape,
    box_shape,
    byte_span,
    dense_strides,
    whole_box,
)
from syclops._arrays.dtypes import DType, dtype_of
from syclops._arrays.operands import Operand
from syclops.files.errors import BadFile, reading
from syclops.files.io.sources import ByteSource, check_range

_WORTH_A_READ = 8192  # bytes that take as long to read as to skip
_GATHERED_BYTES = 1 << 20
_MOST_ELEMENTS = 2**56


class Tensor(abc.ABC):
    """An array in a file. Errors name it by its label."""

    is_fortran = False
    is_complex = False  # if so, its last axis holds the real and imaginary parts
    may_lack_unit_axes = False  # whether its format drops axes of length one
    # If it is flat only because its file gives no shape, this opens it with another.
    in_shape: "Callable[[Shape], Tensor] | None" = None
    ambiguity: "Ambiguity | None" = None

    def __init__(self, label: str, dtype: np.dtype[Any], shape: Shape):
        self.label = label
        self.shape = shape
        try:
            self.dtype: DType = dtype_of(dtype)
        except TypeError as error:
            raise BadFile(str(error)) from None

    def read(self, box: Box) -> Operand:
        with reading(self.label):
            return Operand(self._read(box), self.dtype, False)

    def read_all(self) -> NDArray[Any]:
        array: NDArray[Any] = self.read(whole_box(self.shape)).array
        return array

    @abc.abstractmethod
    def _read(self, box: Box) -> NDArray[Any]: ...


class Ambiguity(NamedTuple):
    """What else a file may mean. The tensor that it is compared with may settle that."""

    other_reading: Tensor | None = None  # which is taken if it alone has the partner's shape
    doubt: str = ""  # the error if the shapes differ, even so
    # Whether the doubt is also the error if both files have it, and their values differ.
    hides_distances: bool = False
    # The numbers under a first row of 0, 1, 2, ..., which may be either values or a header.
    below_first_row: Tensor | None = None


class InMemory(Tensor):
    def __init__(self, label: str, array: NDArray[Any], *, is_complex: bool = False):
        super().__init__(label, array.dtype, array.shape)
        self.is_complex = is_complex
        self.is_fortran = np.isfortran(array)
        self._array = array.view()
        self._array.flags.writeable = False  # every read gives a view of it

    def _read(self, box: Box) -> NDArray[Any]:
        return self._array[box] if box else self._array


def take_integers(*sequences: object) -> Shape:
    """The items of some sequences from a file, which must be integers of a sane size."""
    items: list[Any] = []
    for sequence in sequences:
        if not isinstance(sequence, list | tuple):
            raise BadFile("it is damaged: a shape or its strides are not a list")
        items += sequence
    if not all(isinstance(item, int) and abs(item) < 2**256 for item in items):
        raise BadFile("it is damaged: a shape, a stride or an offset is not an integer")
    return tuple(map(int, items))


def take_shape(extents: object) -> Shape:
    shape = take_integers(extents)
    if len(shape) > MAX_AXES:
        raise BadFile(f"it has {len(shape):,} axes, and an array may have {MAX_AXES}")
    # NumPy refuses an array that would be too large but for an extent of zero.
    size_without_zeros = math.prod(extent or 1 for extent in shape)
    if min(shape, default=0) < 0 or size_without_zeros > _MOST_ELEMENTS:
        raise BadFile(f"no array can have the shape {shape}")
    return shape


class Strided(Tensor):
    """Elements that lie in a source, `strides` bytes apart. A complex one is two along an axis."""

    def __init__(
        self,
        label: str,
        content: ByteSource,
        dtype: np.dtype[Any],
        shape: Shape,
        strides: Shape,
        offset: int = 0,
    ):
        if len(strides) != len(shape) or min(strides, default=0) < 0:
            raise BadFile(f"the strides {strides} do not suit the shape {shape}")
        if 0 not in shape:
            check_range(content, offset, byte_span(shape, strides, dtype.itemsize)[1])
        steps = [stride for stride, extent in zip(strides, shape) if extent > 1]
        self.is_fortran = len(steps) > 1 and 0 < steps[0] < steps[-1]
        self.is_complex = dtype.kind == "c"
        # The stride of an axis without a second element may be anything.
        strides = tuple([stride if extent > 1 else 0 for stride, extent in zip(strides, shape)])
        if self.is_complex:
            dtype = np.empty(0, dtype).real.dtype
            shape, strides = take_shape((*shape, 2)), (*strides, dtype.itemsize)
        super().__init__(label, dtype, shape)
        self._content = content
        self._numpy = dtype  # with its byte order
        self._strides = strides
        self._offset = offset

    def _read(self, box: Box) -> NDArray[Any]:
        shape = box_shape(box)
        if 0 in shape:
            return np.empty(shape, self._numpy)
        offset = self._offset + sum(run.start * step for run, step in zip(box, self._strides))
        if self._is_compact(shape):
            return self._view(shape, offset)
        array = np.empty(shape, self._numpy, order="F" if self.is_fortran else "C")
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
        long_axes = [axis for axis, extent in enumerate(array.shape) if extent > 1]
        axis = max(long_axes, key=lambda each: self._strides[each])
        stride, one_slab = self._strides[axis], _slab(array, axis, 0, 1).shape
        # Slabs with little between them are read together, gaps and all.
        are_near = stride <= self._span(one_slab) + _WORTH_A_READ
        slabs_per_read = max(1, _GATHERED_BYTES // stride) if are_near else 1
        needs_cutting = slabs_per_read == 1 and not self._is_compact(one_slab)
        for start in range(0, array.shape[axis], slabs_per_read):
            part = _slab(array, axis, start, slabs_per_read)
            if needs_cutting:
                self._gather(part, offset + start * stride)
            else:
                part[...] = self._view(part.shape, offset + start * stride)


def _slab(array: NDArray[Any], axis: int, start: int, count: int) -> NDArray[Any]:
    return array[(*[slice(None)] * axis, slice(start, start + count))]


def check_size(dtype: np.dtype[Any], shape: Shape, available: int) -> None:
    needed = math.prod(shape) * dtype.itemsize
    if needed != available:
        doubt = "; is it truncated?" if available < needed else ""
        raise BadFile(
            f"{dtype} of shape {shape} takes {needed:,} bytes, but there are {available:,}{doubt}"
        )


def dense(
    label: str, content: ByteSource, dtype: np.dtype[Any], shape: Shape, is_fortran: bool = False
) -> Tensor:
    """An array that fills its source exactly."""
    check_size(dtype, shape, content.size)
    order = tuple(reversed(range(len(shape)))) if is_fortran else None
    return Strided(label, content, dtype, shape, dense_strides(shape, dtype.itemsize, order))
