"""Two arrays to compare, seen as pieces whose measurements merge."""

import copy
import functools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Box, Shape, box_shape, boxes, memory_order
from syclops._arrays.dtypes import DType
from syclops._arrays.operands import Operand, is_python_number, take
from syclops._backend import memory
from syclops._backend.devices import Device
from syclops._backend.memory import View
from syclops._kernel.declarations import widest_real
from syclops._skeletons import pieces
from syclops._skeletons.call import Call
from syclops.comparison.outputs import take_parts

T = TypeVar("T")
# Data that must be copied before a kernel can read it goes in pieces of this size.
PIECE_BYTES = 16 << 20


class Side(Protocol):
    """An array that may be read a box at a time."""

    @property
    def shape(self) -> Shape: ...
    @property
    def dtype(self) -> DType: ...
    def read(self, box: Box) -> Operand: ...


class Piece(NamedTuple):
    """One box of the arrays, on a device. `origin` is the index of its first element."""

    device: Device
    views: dict[str, View]
    origin: Shape

    @classmethod
    def place(cls, choice: Any, operands: dict[str, Operand], origin: Shape) -> "Piece":
        call = Call(choice, *operands.values())
        return cls(call.device, call.place_all(operands, operands["x"].shape), origin)

    @property
    def shape(self) -> Shape:
        return self.views["x"].shape

    @property
    def dtypes(self) -> tuple[DType, DType]:
        return self.views["x"].dtype, self.views["y"].dtype

    @property
    def real(self) -> DType:
        return widest_real(self.device.has_float64)

    def only(self, *names: str) -> dict[str, View]:
        return {name: self.views[name] for name in names if name in self.views}

    def part(self, box: Box) -> "Piece":
        origin = tuple([start + run.start for start, run in zip(self.origin, box)])
        return Piece(self.device, {name: v.part(box) for name, v in self.views.items()}, origin)


class Pair:
    """`sides` has actual as "x", expected as "y", and any mask, tolerances and baseline.

    Each has the rank of actual, or no axes. `scalars` tells which of the two were Python numbers.
    """

    may_broadcast = False  # whether expected stands for every element
    is_complex = False  # whether the last axis holds real and imaginary parts
    on_progress: Callable[[float], None] | None = None  # takes the share of a pass that is done

    def __init__(self, actual: Side, expected: Side, choice: Any):
        self.actual, self.expected, self.choice = actual, expected, choice
        self.sides, self.scalars = {"x": actual, "y": expected}, (False, False)
        self._window: Box | None = None
        self._whole_axis: int | None = None

    @classmethod
    def take(cls, actual: Any, expected: Any, choice: Any) -> Self:
        (x, x_is_complex), (y, y_is_complex) = cls.take_side(actual), cls.take_side(expected)
        pair = cls(x, y, choice)
        pair.scalars = is_python_number(actual), is_python_number(expected)
        pair.may_broadcast = not y.shape and isinstance(expected, int | float | np.generic)
        pair.is_complex = x_is_complex or y_is_complex
        return pair

    @staticmethod
    def take_side(value: Any) -> tuple[Operand, bool]:
        """Also whether it was complex."""
        return take_parts(value)

    @staticmethod
    def take_checked(
        value: Any, check: Callable[..., Any], dtype: DType | None, choice: Any
    ) -> Operand:
        """`check` returns the values, in `dtype` if that is given, or raises."""
        return take(check(take(value), choice))

    def with_sides(self, sides: Mapping[str, Side]) -> Self:
        pair = copy.copy(self)
        pair.sides = {**self.sides, **sides}
        return pair

    @property
    def dtypes(self) -> tuple[DType, DType]:
        return self.actual.dtype, self.expected.dtype

    @property
    def deciding_dtypes(self) -> tuple[DType, ...]:
        """Those that set the default tolerance. An integer array does; a Python int does not."""
        sides = zip(self.dtypes, self.scalars)
        return tuple([dtype for dtype, scalar in sides if dtype.is_float or not scalar])

    @property
    def is_integer(self) -> bool:
        return not (self.actual.dtype.is_float or self.expected.dtype.is_float)

    def shape_problem(self) -> str | None:
        actual, expected = self.actual.shape, self.expected.shape
        if actual == expected or (self.may_broadcast and 0 not in actual):
            return None
        return f"the shapes differ: actual is {actual}, expected is {expected}"

    def dtype_problem(self) -> str | None:
        actual, expected = self.dtypes
        if actual is expected or any(self.scalars):
            return None
        return f"the dtypes differ: actual is {actual}, expected is {expected}"

    def fold(self, measure: Callable[[Piece], T], merge: Callable[[T, T], T]) -> T:
        return functools.reduce(merge, map(measure, self._pieces()))

    def host_arrays(self, most: int) -> tuple[NDArray[Any], NDArray[Any]] | None:
        """Both arrays, if they lie on the host, have up to so many elements, and come alone."""
        shape = self.actual.shape
        if len(self.sides) > 2 or self.expected.shape != shape or not 0 < math.prod(shape) <= most:
            return None
        actual, expected = whole(self.actual), whole(self.expected)
        on_host = isinstance(actual, np.ndarray) and isinstance(expected, np.ndarray)
        return (actual, expected) if on_host else None

    def window(self, box: Box) -> Self:
        """The part of this pair that lies in a box. Positions stay those of the whole."""
        pair = copy.copy(self)
        pair._window, pair.on_progress = box, None
        return pair

    def as_one_row(self) -> Self:
        """A pair without axes, with one."""
        rows = {
            name: side.read(()) if not isinstance(side, Operand) else side
            for name, side in self.sides.items()
        }
        sides = {name: side._replace(array=side.array[None]) for name, side in rows.items()}
        pair = self.with_sides(sides)
        pair.actual, pair.expected = sides["x"], sides["y"]
        return pair

    def in_whole_rows(self, axis: int) -> Self | None:
        """This pair in pieces that cut no row along an axis, or None if the rows are too long."""
        if self.actual.shape[axis] > self.piece_size():
            return None
        pair = copy.copy(self)
        pair._whole_axis = axis
        return pair

    def piece_size(self) -> int:
        """Arrays that the device can read where they lie are as few pieces as it allows."""
        most, size = self._most_copied(), math.prod(self.actual.shape)
        if size > most:
            sides = [take(side) for side in self.sides.values() if side.shape]
            device = Call(self.choice, *sides).device
            if all(memory.is_reachable(device, side) for side in sides):
                most = pieces.PIECE_ELEMENTS if pieces.is_cut(device, self.actual.shape) else size
        return most

    def boxes(self) -> Iterator[Box]:
        shape, order = self.actual.shape, self._order()
        if self._window is not None:
            return _within(self._window, self.piece_size())
        if self._whole_axis is not None:
            order = (*[axis for axis in order if axis != self._whole_axis], self._whole_axis)
        cut = boxes(tuple([shape[axis] for axis in order]), self.piece_size())
        return (tuple([box[order.index(axis)] for axis in range(len(shape))]) for box in cut)

    def read(self, box: Box) -> dict[str, Operand]:
        return {name: side.read(box) for name, side in self.sides.items()}

    def _most_copied(self) -> int:
        return PIECE_BYTES // max([side.dtype.size for side in self.sides.values()])

    def _order(self) -> Shape:
        """The axes, from that with the longest steps in memory."""
        return memory_order(take(self.actual).array.strides)

    def _pieces(self) -> Iterator[Piece]:
        done = 0
        for box in self.boxes():
            yield Piece.place(self.choice, self.read(box), tuple([run.start for run in box]))
            if self.on_progress:
                done += math.prod(box_shape(box))
                self.on_progress(done / max(1, math.prod(self.actual.shape)))


def whole(side: Side) -> NDArray[Any]:
    """All of it. That of an Operand may be a device's array."""
    if not isinstance(side, Operand):
        side = side.read(tuple([slice(0, extent) for extent in side.shape]))
    array: NDArray[Any] = side.array
    return array


def _within(window: Box, most: int) -> Iterator[Box]:
    for box in boxes(box_shape(window), most):
        yield tuple([slice(w.start + run.start, w.start + run.stop) for w, run in zip(window, box)])
