"""One side of a comparison, and how a user's value becomes one."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Box, Shape, whole_box
from syclops._arrays.dtypes import DType
from syclops._arrays.operands import Operand, is_instance, is_python_number, take
from syclops._backend import memory
from syclops.typing import DeviceChoice


class Storage(enum.Enum):
    MEMORY = enum.auto()  # of the host or of a device
    FILE = enum.auto()
    LAZY = enum.auto()  # a Dask array


class Readable(Protocol):
    """An array that may be read a box at a time."""

    @property
    def shape(self) -> Shape: ...
    @property
    def dtype(self) -> DType: ...
    def read(self, box: Box) -> Operand: ...


class Side(NamedTuple):
    values: Readable  # an Operand, unless it is in a file
    storage: Storage = Storage.MEMORY
    is_complex: bool = False  # if so, its last axis holds the real and imaginary parts
    was_real: bool = False  # whether it was only made complex to suit the other side
    is_scalar: bool = False  # a Python or NumPy number, which may stand for every element
    is_python_number: bool = False  # such a one has no dtype that the user chose
    keeps_default_atol: bool = False  # whether it was taken from a list that has larger numbers
    is_fortran: bool = False  # of a side in a file: whether its first axis has the short steps
    is_shapeless: bool = False  # a raw dump, which may hold any number of rows

    @property
    def shape(self) -> Shape:
        return self.values.shape

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    def read(self, box: Box) -> Operand:
        """A box of it, in memory. A side on a device stays there."""
        part = self.values.read(box)
        if self.storage is Storage.LAZY:
            return part._replace(array=np.asarray(part.array))
        return part

    def whole(self) -> Operand:
        """All of it. A file is read, but a Dask array stays lazy."""
        if isinstance(self.values, Operand):
            return self.values
        return self.values.read(whole_box(self.shape))

    def on_host(self, box: Box) -> NDArray[Any]:
        """A box of it, as a NumPy array in this machine's byte order."""
        array = memory.to_host(self.read(box))
        return array if array.dtype.isnative else array.astype(self.dtype.numpy)

    def with_new_axes(self, before: int, after: int = 0) -> "Side":
        """With axes of length one around its own."""
        return self._indexed((*[None] * before, ..., *[None] * after))

    def squeezed(self) -> "Side":
        """Without its axes of length one."""
        return self._indexed((*[0 if length == 1 else slice(None) for length in self.shape], ...))

    def _indexed(self, index: tuple[object, ...]) -> "Side":
        operand = self.whole()
        storage = Storage.MEMORY if self.storage is Storage.FILE else self.storage
        return self._replace(values=operand._replace(array=operand.array[index]), storage=storage)

    def as_complex(self) -> "Side":
        """A real side gets imaginary parts of zero."""
        if self.is_complex:
            return self
        values: Readable = _StoredAsComplex(self.values)
        if self.storage is Storage.LAZY:
            values = _with_zero_parts(self.whole().array, self.dtype)
        elif self.storage is Storage.MEMORY:
            values = _with_zero_parts(memory.to_host(self.whole()), self.dtype)
        return self._replace(values=values, is_complex=True, was_real=True)


class _StoredAsComplex(NamedTuple):
    real: Readable

    @property
    def shape(self) -> Shape:
        return (*self.real.shape, 2)

    @property
    def dtype(self) -> DType:
        return self.real.dtype

    def read(self, box: Box) -> Operand:
        both = _with_zero_parts(self.real.read(box[:-1]).array, self.dtype)
        return both._replace(array=both.array[..., box[-1]])


def _with_zero_parts(real: NDArray[Any], dtype: DType) -> Operand:
    return Operand(np.stack([real, np.zeros_like(real)], axis=-1), dtype, False)


# Returns the values as they are to be used, or raises.
Check = Callable[[Operand, DeviceChoice], Operand]


class Intake(NamedTuple):
    """The ways to make a side. Dask has its own, which compute nothing yet."""

    side: Callable[[object], Side]
    # The dtype is that of the check's result, if the check changes it.
    checked_side: Callable[[object, Check, DType | None, DeviceChoice], Side]


def take_side(value: object) -> Side:
    try:
        operand = take(value)
    except TypeError:
        if not _holds_complex(value):
            raise
        is_scalar = isinstance(value, complex | np.generic)
        return Side(take(_parts(value)), is_complex=True, is_scalar=is_scalar)
    if operand.shape:
        return Side(operand)
    is_scalar = isinstance(value, int | float | np.generic)
    return Side(operand, is_scalar=is_scalar, is_python_number=is_python_number(value))


def _take_checked_side(
    value: object, check: Check, dtype: DType | None, device: DeviceChoice
) -> Side:
    return Side(check(take(value), device))


IN_MEMORY = Intake(take_side, _take_checked_side)


def _holds_complex(value: object) -> bool:
    if isinstance(value, Sequence) and not isinstance(value, str):
        return any(map(_holds_complex, value))
    return isinstance(value, complex) or "complex" in str(getattr(value, "dtype", ""))


def _parts(value: Any) -> object:
    """The real and imaginary parts along a new last axis, without a copy where that can be."""
    if isinstance(value, Sequence):
        return [_parts(item) for item in value]
    if is_instance(value, "torch", "Tensor") and value.is_complex():
        import torch

        return torch.view_as_real(value.detach().resolve_conj().resolve_neg())
    if hasattr(value, "usm_type"):
        import dpnp

        return dpnp.stack([dpnp.real(value), dpnp.imag(value)], axis=-1)
    if isinstance(value, int | float):
        return [value, 0]
    array = np.asanyarray(value)
    if type(array) is np.ndarray and array.dtype.kind == "c":
        return array[..., None].view(array.real.dtype)
    return np.stack([take(array.real).array, take(array.imag).array], axis=-1)
