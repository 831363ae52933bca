"""Long rows out of short ones, for a map in which an operand repeats along them.

A picture less a colour has rows of three, since the colour does not run on from one pixel to the
next. With the colour repeated in a small buffer, hundreds of pixels make one row.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from syclops._arrays.axes import Axis, Shape, memory_order, merge_axes
from syclops._backend.memory import View
from syclops._skeletons.layout import Machine, is_worth_a_kernel
from syclops._skeletons.work import Description

_SHORT_ROW, _FOLDED_ROW = 64, 2048


class Fold(NamedTuple):
    outer: tuple[Axis, ...]
    rows: Axis
    row: Axis
    together: int  # how many rows become one

    def parts(
        self, views: dict[str, View], copied: Callable[[View], View]
    ) -> list[dict[str, View]]:
        """The folded rows, and any that are left over."""
        whole, left_over = divmod(self.rows.extent, self.together)
        shape = tuple([axis.extent for axis in self.outer])
        folded, rest = {}, {}
        for column, (name, view) in enumerate(views.items()):
            outer = [axis.strides[column] for axis in self.outer]
            down, along = self.rows.strides[column], self.row.strides[column]
            rest[name] = view._replace(
                shape=(*shape, left_over, self.row.extent),
                strides=(*outer, down, along),
                offset=view.offset + whole * self.together * down,
            )
            if along and not down:
                view = copied(
                    view._replace(shape=(self.together, self.row.extent), strides=(0, along))
                )
                along = view.dtype.size
            folded[name] = view._replace(
                shape=(*shape, whole, self.together * self.row.extent),
                strides=(*outer, self.together * down, along),
            )
        return [folded, rest] if left_over else [folded]


@functools.lru_cache(maxsize=1024)
def plan_fold(shape: Shape, operands: Description, machine: Machine) -> Fold | None:
    """The last operand sets the order."""
    if not machine.cpu_shape or not is_worth_a_kernel(math.prod(shape)):
        return None
    order = memory_order(operands[-1].strides)
    axes = merge_axes(Axis(shape[a], tuple([each.strides[a] for each in operands])) for a in order)
    if len(axes) < 2:
        return None
    *outer, rows, row = axes
    if row.extent >= _SHORT_ROW or rows.extent * row.extent <= _FOLDED_ROW:
        return None
    for column, (down, along) in enumerate(zip(rows.strides, row.strides)):
        repeats = down == 0 and not any(axis.strides[column] for axis in outer)
        if not repeats and down != along * row.extent:
            return None
    most = _FOLDED_ROW // row.extent
    # One that leaves no rows over saves a launch, and whole vectors save a tail.
    divisors = [count for count in range(most, most // 8, -1) if rows.extent % count == 0]
    together = min(divisors, key=lambda count: count % machine.lanes != 0, default=most)
    return Fold(tuple(outer), rows, row, together)
