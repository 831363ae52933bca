"""Finding the rows in which the rows skeleton has marked a result."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Box, Shape, box_shape, boxes
from syclops._backend.devices import Device

# It has all the axes of the inputs, and one element for each row.
Marks = NDArray[np.bool_]

# A CPU walks past so many elements in the time that another box takes to launch.
_WORTH_A_LAUNCH = 1 << 15


def boxes_with_marks(device: Device, marks: Marks, row: Shape, most_rows: int) -> Iterator[Box]:
    # A GPU needs as long for one row as for many, so there a box is never worth splitting.
    idle_rows = _WORTH_A_LAUNCH // max(1, math.prod(row)) if device.cpu_shape else marks.size
    for box in boxes(marks.shape, max(1, most_rows)):
        yield from _trimmed(marks, box, idle_rows)


def _trimmed(marks: Marks, box: Box, idle_rows: int) -> Iterator[Box]:
    """It is halved while it has more than `idle_rows` for each marked one."""
    marked = np.argwhere(marks[box])
    if not len(marked):
        return
    ends = zip(box, marked.min(0).tolist(), marked.max(0).tolist())
    box = tuple([slice(run.start + first, run.start + last + 1) for run, first, last in ends])
    shape = box_shape(box)
    if math.prod(shape) <= (idle_rows + 1) * len(marked):
        yield box
        return
    axis = shape.index(max(shape))
    middle = box[axis].start + shape[axis] // 2
    for half in (slice(box[axis].start, middle), slice(middle, box[axis].stop)):
        yield from _trimmed(marks, (*box[:axis], half, *box[axis + 1 :]), idle_rows)


def row_shape(shape: Shape, axes: Shape) -> Shape:
    return tuple([extent if axis in axes else 1 for axis, extent in enumerate(shape)])


def combined(rows: Box, part_of_row: Box, axes: Shape) -> Box:
    return tuple([part_of_row[axis] if axis in axes else rows[axis] for axis in range(len(rows))])
