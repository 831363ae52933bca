"""Two arrays to compare, seen as pieces whose measurements merge."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar

from syclops._arrays.axes import Box, Shape, box_shape, boxes
from syclops._arrays.dtypes import DType
from syclops._arrays.operands import Operand, is_python_number, take
from syclops._backend import memory
from syclops._backend.devices import Device
from syclops._backend.memory import View
from syclops._kernel.declarations import widest_real
from syclops._skeletons.call import Call

T = TypeVar("T")
# Data that must be copied before a kernel can read it goes in pieces of this size.
PIECE_BYTES = 8 << 20


class Side(Protocol):
    """An array that may be read a box at a time."""

    @property
    def shape(self) -> Shape: ...
    @property
    def dtype(self) -> DType: ...
    def read(self, box: Box) -> Operand: ...


class Piece(NamedTuple):
    """One box of both arrays, on a device. `origin` is the index of its first element."""

    device: Device
    views: dict[str, View]
    origin: Shape

    @property
    def real(self) -> DType:
        return widest_real(self.device.has_float64)

    def only(self, *names: str) -> dict[str, View]:
        return {name: self.views[name] for name in names if name in self.views}

    @classmethod
    def place(cls, choice: Any, actual: Operand, expected: Operand, origin: Shape) -> "Piece":
        call = Call(choice, actual, expected)
        return cls(call.device, call.place_all({"x": actual, "y": expected}, actual.shape), origin)


class Pair:
    """`scalars` tells which of the two were Python numbers."""

    may_broadcast = True
    on_progress: Callable[[float], None] | None = None  # takes the share of a pass that is done

    def __init__(
        self, actual: Side, expected: Side, choice: Any, scalars: tuple[bool, bool] = (False, False)
    ):
        self.actual, self.expected, self.choice, self.scalars = actual, expected, choice, scalars

    @classmethod
    def take(cls, actual: Any, expected: Any, choice: Any) -> "Pair":
        scalars = is_python_number(actual), is_python_number(expected)
        return cls(take(actual), take(expected), choice, scalars)

    @property
    def deciding_dtypes(self) -> tuple[DType, ...]:
        """Those that set the default tolerance. An integer array does; a Python int does not."""
        sides = zip((self.actual.dtype, self.expected.dtype), self.scalars)
        return tuple([dtype for dtype, scalar in sides if dtype.is_float or not scalar])

    @property
    def is_integer(self) -> bool:
        return not (self.actual.dtype.is_float or self.expected.dtype.is_float)

    def shape_problem(self) -> str | None:
        actual, expected = self.actual.shape, self.expected.shape
        if actual == expected or (self.scalars[1] and self.may_broadcast and 0 not in actual):
            return None
        return f"the shapes differ: actual is {actual}, expected is {expected}"

    def dtype_problem(self) -> str | None:
        actual, expected = self.actual.dtype, self.expected.dtype
        if actual is expected or any(self.scalars):
            return None
        return f"the dtypes differ: actual is {actual}, expected is {expected}"

    def fold(self, measure: Callable[[Piece], T], merge: Callable[[T, T], T]) -> T:
        return functools.reduce(merge, map(measure, self._pieces()))

    def boxes(self) -> Iterator[Box]:
        """Arrays that the device can read where they lie are one piece."""
        most: int = PIECE_BYTES // max(self.actual.dtype.size, self.expected.dtype.size)
        size = math.prod(self.actual.shape)
        if size > most:
            sides = [take(side) for side in (self.actual, self.expected) if side.shape]
            device = Call(self.choice, *sides).device
            most = size if all(memory.is_reachable(device, side) for side in sides) else most
        return boxes(self.actual.shape, most)

    def read(self, box: Box) -> tuple[Operand, Operand]:
        return self.actual.read(box), self.expected.read(box)

    def _pieces(self) -> Iterator[Piece]:
        done = 0
        for box in self.boxes():
            yield Piece.place(self.choice, *self.read(box), tuple([run.start for run in box]))
            if self.on_progress:
                done += math.prod(box_shape(box))
                self.on_progress(done / max(1, math.prod(self.actual.shape)))
