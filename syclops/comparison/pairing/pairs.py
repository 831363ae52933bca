"""Two arrays to compare, with the arrays that come with them."""

import math
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import DType
from syclops.comparison.pairing.sides import Side
from syclops.typing import DeviceChoice

T = TypeVar("T")
U = TypeVar("U")


class Roles(NamedTuple, Generic[T]):
    """The arrays of one comparison, in any form. Each has the rank of `actual`, or no axes."""

    actual: T
    expected: T
    mask: T | None = None
    rtol: T | None = None  # for each element, as is `atol`
    atol: T | None = None
    baseline: T | None = None

    def present(self) -> list[T]:
        return [array for array in self if array is not None]

    def map(self, change: Callable[[T], U]) -> "Roles[U]":
        actual, expected = change(self.actual), change(self.expected)
        others = [None if array is None else change(array) for array in self[2:]]
        return Roles(actual, expected, *others)

    def filled_with(self, arrays: list[U]) -> "Roles[U]":
        """The same roles for other arrays, which come in the order of `present`."""
        remaining = iter(arrays)
        return self.map(lambda _: next(remaining))


class Pair(NamedTuple):
    sides: Roles[Side]
    device: DeviceChoice

    @classmethod
    def of(cls, actual: Side, expected: Side, device: DeviceChoice) -> "Pair":
        if actual.is_complex or expected.is_complex:
            actual, expected = actual.as_complex(), expected.as_complex()
            if expected.is_scalar:
                expected = expected.with_new_axes(before=len(actual.shape) - len(expected.shape))
        return cls(Roles(actual, expected), device)

    @property
    def shape(self) -> Shape:
        return self.sides.actual.values.shape

    @property
    def own_shape(self) -> Shape:
        """As the user sees it, without the axis of a complex number's parts."""
        return self.shape[:-1] if self.is_complex else self.shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtypes(self) -> tuple[DType, DType]:
        return self.sides.actual.values.dtype, self.sides.expected.values.dtype

    @property
    def deciding_dtypes(self) -> tuple[DType, ...]:
        """Those that set the default tolerance. An integer array does; a Python int does not."""
        sides = self.sides.actual, self.sides.expected
        if not (sides[0].is_python_number or sides[1].is_python_number):
            return self.dtypes
        return tuple([s.dtype for s in sides if not s.is_python_number or s.dtype.is_float])

    @property
    def is_integer(self) -> bool:
        return not (self.sides.actual.dtype.is_float or self.sides.expected.dtype.is_float)

    @property
    def is_complex(self) -> bool:
        return self.sides.actual.is_complex or self.sides.expected.is_complex

    def shape_flaw(self) -> str | None:
        actual, expected = self.sides.actual.shape, self.sides.expected.shape
        if actual == expected or (self.sides.expected.is_scalar and 0 not in actual):
            return None
        if self.is_complex:
            actual, expected = actual[:-1], expected[:-1]
        return f"the shapes differ: actual is {actual}, expected is {expected}"

    def dtype_flaw(self) -> str | None:
        actual, expected = self.sides.actual, self.sides.expected
        if actual.is_python_number or expected.is_python_number:
            return None
        if actual.was_real != expected.was_real:
            return (
                f"the dtypes differ: only {'expected' if actual.was_real else 'actual'} is complex"
            )
        if actual.dtype is expected.dtype:
            return None
        return f"the dtypes differ: actual is {actual.dtype}, expected is {expected.dtype}"

    def mask_flaw(self, included: int) -> str | None:
        """`included` is the number of elements inside the mask."""
        return "the mask leaves nothing to compare" if not included and self.size else None


class Unpaired(NamedTuple):
    """Two things that differ, though they are not two arrays: a missing key, unlike texts."""

    reason: str
    open_alone: Callable[[], Pair] | None = None  # what only one side has, paired with itself


class SameText:
    """Two texts that are equal."""


MISSING = Unpaired("it is missing from actual")
EXTRA = Unpaired("it is only in actual")
# What lies under one name on the two sides.
Subject = Pair | Unpaired | SameText
