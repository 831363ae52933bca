"""How an operand lies in memory: as a view into a buffer that has poison all around it."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape, ceil_div
from syclops._arrays.dtypes import DType, dtype_of

_MARGIN = 1024  # elements, so that a plain view is as well aligned as its buffer


class Window(NamedTuple):
    """The steps from a buffer to a view, which NumPy, dpnp and torch all spell alike."""

    run: slice
    outer_shape: Shape
    cuts: tuple[slice, ...]
    swapped: tuple[int, int] | None
    buffer_size: int

    def of(self, buffer: Any) -> Any:
        view = buffer[self.run].reshape(self.outer_shape)
        if any(cut != slice(None) for cut in self.cuts):
            view = view[self.cuts]
        return view.swapaxes(*self.swapped) if self.swapped else view


class Layout(NamedTuple):
    name: str
    least_rank: int = 1
    offset: int = 0
    step: int = 1  # along the last axis
    outer_step: int = 1
    padding: int = 0  # after each row
    swapped: tuple[int, int] | None = None
    has_poison: bool = True  # if not, it has zeros

    @property
    def runs_backwards(self) -> bool:
        return min(self.step, self.outer_step) < 0

    def window(self, shape: Shape) -> Window:
        stored = list(shape)
        if self.swapped:
            first, second = self.swapped
            stored[first], stored[second] = stored[second], stored[first]
        cuts = [_every(self.outer_step) for _ in stored]
        if stored:
            cuts[-1] = slice(stored[-1]) if self.padding else _every(self.step)
            stored[-1] = stored[-1] * abs(self.step) + self.padding
        start, size = _MARGIN + self.offset, math.prod(stored)
        # A kernel that ignores a negative stride reads a whole array's length past the end.
        room_after = max(_MARGIN, size)
        run = slice(start, start + size)
        return Window(run, tuple(stored), tuple(cuts), self.swapped, run.stop + room_after)

    def buffer(self, values: NDArray[Any]) -> tuple[NDArray[Any], Window]:
        window = self.window(values.shape)
        around = self.surroundings(dtype_of(values.dtype))
        buffer = np.tile(around, ceil_div(window.buffer_size, around.size))
        window.of(buffer)[...] = values
        return buffer, window

    def surroundings(self, dtype: DType) -> NDArray[Any]:
        """No single value spoils a sum, a minimum and a maximum, so three take turns."""
        if not self.has_poison:
            return np.zeros(1, dtype.numpy)
        if dtype.is_float:
            return np.array([math.nan, float(dtype.highest), float(dtype.lowest)], dtype.numpy)
        return np.array([dtype.highest // 3, dtype.highest, dtype.lowest], dtype.numpy)


def _every(step: int) -> slice:
    return slice(None) if step == 1 else slice(None, None, step)


PLAIN = Layout("contiguous", least_rank=0)
BARE = PLAIN._replace(has_poison=False)
VIEWS = (
    Layout("a view that starts one element off alignment", offset=1),
    Layout("a strided view", step=2),
    Layout("a reversed view", step=-1),
    Layout("a transposed view", least_rank=2, swapped=(-2, -1)),
    Layout("a view of the first columns of a wider array", least_rank=2, padding=3),
    Layout("a view with its rows reversed", least_rank=2, outer_step=-1),
    Layout("a view with its first two axes swapped", least_rank=3, swapped=(0, 1)),
    Layout("a view with its channels last", least_rank=4, swapped=(1, -1)),
)
