"""One input of a function, and the smaller ones that can be cut from it."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from syclops.checking.inputs.layouts import PLAIN, Layout
from syclops.checking.inputs.shapes import Extents, Role, Signature

Values: TypeAlias = tuple[NDArray[Any], ...]


def in_float64(values: Values) -> Values:
    return tuple(array.astype(np.float64) for array in values)


class Trial(NamedTuple):
    signature: Signature
    extents: Extents
    values: Values  # contiguous, and never handed to the user's code
    layouts: tuple[Layout, ...]

    @property
    def size(self) -> int:
        return sum(array.size for array in self.values)

    def with_values(self, operand: int, values: NDArray[Any]) -> "Trial":
        return self._replace(values=(*self.values[:operand], values, *self.values[operand + 1 :]))

    def with_layout(self, operand: int, layout: Layout) -> "Trial":
        """An operand with too few axes for the layout is contiguous."""
        if self.values[operand].ndim < layout.least_rank:
            layout = PLAIN
        if not self.signature.parameters[operand].role.has_values:
            layout = layout._replace(has_poison=False)  # a wild index would crash the process
        layouts = (*self.layouts[:operand], layout, *self.layouts[operand + 1 :])
        return self._replace(layouts=layouts)

    def laid_out(self, layout: Layout) -> "Trial":
        trial = self
        for operand in range(len(self.values)):
            trial = trial.with_layout(operand, layout)
        return trial

    def without(self, name: str, start: int, stop: int) -> "Trial":
        """With a run of indices taken out of every axis that has this name."""
        values: list[NDArray[Any]] = []
        for parameter, given in zip(self.signature.parameters, self.values):
            array = given
            for position, axis in enumerate(parameter.axes):
                if axis.name == name:
                    run = slice(start * axis.times, stop * axis.times)
                    array = np.delete(array, run, position)
            if parameter.role is Role.OFFSETS:
                lost = len(self.values[0]) - len(values[0])
                array = array - np.clip(array - start, 0, lost)
                if np.array_equal(given, spanning(given, len(self.values[0]))):
                    array = spanning(array, len(values[0]))
            values.append(array)
        extents = {**self.extents, name: self.extents[name] - (stop - start)}
        return self._replace(extents=extents, values=tuple(values))

    def repeated(self, name: str, extent: int) -> "Trial":
        """With every axis of this name made longer, by starting over."""
        extents, values = {**self.extents, name: extent}, []
        for parameter, array in zip(self.signature.parameters, self.values):
            for position, axis in enumerate(parameter.axes):
                array = array.take(range(axis.length(extents)), position, mode="wrap")
            values.append(array)
        return self._replace(extents=extents, values=tuple(values))

    def only(self, name: str, start: int, stop: int) -> "Trial":
        return self.without(name, stop, self.extents[name]).without(name, 0, start)

    def arrays(self) -> Values:
        """New NumPy arrays that lie in memory as the function's did."""
        placed = [layout.buffer(array) for layout, array in zip(self.layouts, self.values)]
        return tuple(window.of(buffer) for buffer, window in placed)


def spanning(offsets: NDArray[Any], length: int) -> NDArray[Any]:
    """Sorted offsets, made to run from the start of an array to its end."""
    inside: NDArray[Any] = np.minimum(offsets, length)
    if inside.size:
        inside[-1] = length
        inside[0] = 0
    return inside
