"""An array as a matrix of rows and columns, and how its lines are spread over pieces."""

import math
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Box, Shape, memory_order, reduced_shape, unravel
from syclops._arrays.dtypes import DType
from syclops._backend import memory
from syclops._backend.devices import select_device
from syclops._backend.memory import View
from syclops._skeletons.reduce import merge_states, reduce_to_states
from syclops._skeletons.reduce_launch import run_reduce
from syclops._skeletons.work import Work
from syclops.comparison.local_tally import WorstLine
from syclops.comparison.measure.pieces import Cut, Piece, boxes_of_whole_lines
from syclops.comparison.pairing.pairs import Pair
from syclops.extrema.functions import argmax
from syclops.typing import DeviceChoice

# A piece is measured in parts of this many elements, which bounds the memory for each one's errors.
PART_ELEMENTS = 1 << 21
# A GPU's parts are so many times as large. Smaller ones leave most of it idle.
_GPU_FACTOR = 4
_MOST_KEPT_COLUMNS = 1 << 14
_MOST_IN_A_PICTURE = 16  # channels, before its rows. With more, it is a layer's features.
MANY_LINES = 1 << 10  # more than any rule takes for a few
# One for each line, with its words along the last axis. Here they merge by adding.
States = NDArray[np.int64]


class Lines(NamedTuple):
    """All the rows of an array, all its columns, or all its channels."""

    are_rows: bool
    axes: Shape  # along which each one runs
    length: int
    channels: int  # how many of them may be a layer's channels, and not tokens or samples
    side_by_side: int  # how many of them one matrix of a stack has

    def states(self, piece: Piece, work: Work, operands: dict[str, View]) -> States:
        """What each line has in a piece."""
        states = reduce_to_states(piece.device, work, operands, self.axes)
        return np.expand_dims(memory.fetch(piece.device, states), self.axes)

    def results(self, piece: Piece, work: Work, operands: dict[str, View]) -> View:
        """Of lines that lie wholly in the piece. Their own axes are kept, with length one."""
        shape = reduced_shape(next(iter(operands.values())).shape, self.axes, keepdims=True)
        results = memory.allocate(piece.device, shape, work.operation.out)
        run_reduce(piece.device, work, operands, self.axes, results)
        return results


def finish(
    device: DeviceChoice, work: Work, dtypes: dict[str, DType], states: States
) -> NDArray[Any]:
    """The results of lines whose States have been merged. `dtypes` are those of the operands."""
    return merge_states(select_device(device), work, dtypes, states[None], keep=False)


def worst_line(
    judged: Lines, squared_ratios: NDArray[np.float32], origin: Shape, device: DeviceChoice
) -> WorstLine | None:
    if not squared_ratios.size:
        return None
    number = int(argmax(squared_ratios, device=device))
    index = map(operator.add, origin, unravel(number, squared_ratios.shape))
    outside = tuple([at for axis, at in enumerate(index) if axis not in judged.axes])
    squared_ratio = float(squared_ratios.flat[number])
    return WorstLine(squared_ratio, outside) if squared_ratio else None


class Matrix(NamedTuple):
    """Rows run along the last axis that is longer than one, and columns along all before it.

    The lines of one direction may be too many to keep anything for each. So every piece holds whole
    lines of the `many`, and is done with them. It then holds a part of each of the `few`, whose
    States are merged over the pieces.
    """

    few: Lines
    many: Lines

    @classmethod
    def of(cls, pair: Pair) -> "Matrix":
        shape = pair.shape
        # The two parts of a complex number lie side by side in its row.
        own_axes = range(len(shape) - 1 if pair.is_complex else len(shape))
        split = max([axis for axis in own_axes if shape[axis] > 1], default=0)
        width, height = math.prod(shape[split:]), math.prod(shape[:split])
        is_feature_map = split >= 3 and shape[split - 2] > _MOST_IN_A_PICTURE
        channels = height if is_feature_map else 1
        rows = Lines(
            True, tuple(range(split, len(shape))), width, channels, shape[split - 1] if split else 1
        )
        columns = Lines(False, tuple(range(split)), height, channels=width, side_by_side=width)
        # Whole rows are what a file gives fastest, so they are preferred.
        if columns.length > 1 and rows.length <= max(_MOST_KEPT_COLUMNS, columns.length):
            return cls(few=columns, many=rows)
        return cls(few=rows, many=columns)

    @property
    def rows(self) -> Lines:
        return self.few if self.few.are_rows else self.many

    def channels(self, shape: Shape) -> Lines | None:
        """Each index of axis 1 as one line, if it is a batch of pictures or feature maps."""
        if len(shape) - len(self.rows.axes) < 3 or shape[1] < 2:
            return None
        axes = (0, *range(2, len(shape)))
        return Lines(False, axes, math.prod(shape) // shape[1], self.rows.channels, MANY_LINES)

    @property
    def cut(self) -> Cut:
        return Cut(whole_axes=self.many.axes)

    def boxes(self, shape: Shape) -> Iterator[Box]:
        """Parts for the host to work on, in C order."""
        return boxes_of_whole_lines(shape, tuple(range(len(shape))), self.many.axes, PART_ELEMENTS)

    def parts(self, piece: Piece) -> Iterator[Piece]:
        most = PART_ELEMENTS if piece.device.cpu_shape else PART_ELEMENTS * _GPU_FACTOR
        if math.prod(piece.shape) <= most:
            return iter([piece])
        order = memory_order(piece.views.actual.strides)
        return map(piece.part, boxes_of_whole_lines(piece.shape, order, self.many.axes, most))
