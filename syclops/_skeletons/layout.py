"""Cutting arrays into tiles. Planners are pure: they know only shapes, strides and a Machine."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from syclops._arrays.axes import Axis, Shape, ceil_div, memory_order, merge_axes
from syclops._kernel.structs import LONG, Array, Struct

# Vector lanes per work-item: a cache line of float32 on a CPU, one 16-byte load on a GPU.
CPU_LANES, GPU_LANES = 16, 4
# Room for this many tile axes is always compiled in, so that rank seldom costs a compile.
USUAL_AXES = 4
_CPU_TILE = 1 << 14
# So many elements pay for compiling a kernel that suits their layout.
WORTH_A_KERNEL = 1 << 17
# An Axis has a stride for each operand, in bytes, and then these. layout.cl says what they mean.
COUNTERS = ("position", "slot", "row", "column")


def is_worth_a_kernel(elements: int) -> bool:
    return elements >= WORTH_A_KERNEL


class Machine(NamedTuple):
    cpu_shape: bool
    compute_units: int

    @property
    def lanes(self) -> int:
        return CPU_LANES if self.cpu_shape else GPU_LANES

    def work_items(self, elements: int) -> int:
        """How many work-items should share so many elements."""
        if self.cpu_shape:
            # A few per core even out the load; waking a core costs about 32 Ki elements.
            return max(1, min(8 * self.compute_units, elements >> 15))
        return max(1, min(2048 * self.compute_units, elements >> 4))


class Tiling(NamedTuple):
    """A tile has rows, and each row runs along the lane axis."""

    row: Axis
    lane: Axis
    tile_rows: int
    tile_columns: int

    def row_tiles(self) -> Axis:
        return _tiles_along(self.row, self.tile_rows, (self.tile_rows, 0))

    def column_tiles(self) -> Axis:
        return _tiles_along(self.lane, self.tile_columns, (0, self.tile_columns))


class Layout(NamedTuple):
    tiling: Tiling
    tile_axes: Sequence[Axis]  # they number the tiles, slowest first
    team_rows: int  # the work-items that share a tile
    team_columns: int
    first_position: int = 0  # of a piece in its line

    @property
    def team(self) -> int:
        return self.team_rows * self.team_columns

    @property
    def tile_count(self) -> int:
        return math.prod(axis.extent for axis in self.tile_axes)

    @property
    def room(self) -> int:
        return max(USUAL_AXES, len(self.tile_axes))

    def struct(self, operands: tuple[str, ...]) -> Struct:
        axis = axis_struct(operands)
        sizes = dict.fromkeys(("tile_rows", "tile_columns", "team_rows", "team_columns"), LONG)
        return Struct(
            "Layout",
            **sizes,
            first_position=LONG,
            row=axis,
            lane=axis,
            tiles=Array(axis, self.room),
        )

    def fields(self, operands: tuple[str, ...], room: int) -> dict[str, object]:
        named = functools.partial(axis_fields, operands)
        counted = [axis for axis in reversed(self.tile_axes) if axis.extent != 1]
        unused = [Axis(1, ())] * (room - len(counted))
        return {
            "tile_rows": self.tiling.tile_rows,
            "tile_columns": self.tiling.tile_columns,
            "team_rows": self.team_rows,
            "team_columns": self.team_columns,
            "first_position": self.first_position,
            "row": named(self.tiling.row),
            "lane": named(self.tiling.lane),
            "tiles": [named(axis) for axis in counted + unused],
        }


@functools.cache
def offsets_struct(operands: tuple[str, ...]) -> Struct:
    return Struct("Offsets", **dict.fromkeys((*operands, *COUNTERS), LONG))


def offsets(operands: tuple[str, ...], strides: Sequence[int]) -> dict[str, int]:
    names = (*operands, *COUNTERS)
    return dict.fromkeys(names, 0) | dict(zip(names, strides))


def axis_struct(operands: tuple[str, ...]) -> Struct:
    return Struct("Axis", extent=LONG, stride=offsets_struct(operands))


def axis_fields(operands: tuple[str, ...], axis: Axis) -> dict[str, object]:
    return {"extent": axis.extent, "stride": offsets(operands, axis.strides)}


def _tiles_along(axis: Axis, tile: int, corner: tuple[int, int]) -> Axis:
    """An axis that steps a tile at a time. `corner` is its step in rows and in columns."""
    strides = [stride * tile for stride in axis.strides]
    return Axis(max(1, ceil_div(axis.extent, tile)), (*strides, *corner))


def power_of_two(least: int, most: int) -> int:
    """The first power of two from `least` up, but at most the last one up to `most`."""
    rounded_up = 1 << (max(least, 1) - 1).bit_length()
    rounded_down = 1 << (max(most, 1).bit_length() - 1)
    return min(rounded_up, rounded_down)


def pop_axis(axes: list[Axis], columns: int) -> Axis:
    """Take the fastest axis, or one of length one if none is left."""
    return axes.pop() if axes else Axis(1, (0,) * columns)


class Sweep(NamedTuple):
    """A launch that visits every element once, in no promised order."""

    layout: Layout
    tiles_per_team: int
    items: int


def plan_sweep(
    shape: Shape,
    strides: list[Shape],
    positions: Shape | None,
    machine: Machine,
    work_group: int,
    most_items: int = 2**31,
    side: int = 0,
    slots: Shape | None = None,
) -> Sweep:
    """The last strides set the order. `positions` are the strides of the elements' numbers,
    and `slots` those of their results'.

    With a `side`, a CPU's tiles are squares of that size.
    """
    unused = (0,) * len(shape)
    columns = (*strides, positions or unused, slots or unused)
    axes = merge_axes(
        Axis(max(shape[axis], 1), tuple(column[axis] for column in columns))
        for axis in memory_order(strides[-1])
    )
    lane = pop_axis(axes, len(columns))
    transposed = _bring_transposed_axis_last(axes, lane, len(strides))
    row = pop_axis(axes, len(columns))
    if lane.extent < min(machine.lanes // 2, row.extent):
        row, lane, transposed = lane, row, True

    widest = 16 if transposed and row.extent > 16 else work_group
    team_columns = power_of_two(ceil_div(lane.extent, machine.lanes), min(widest, work_group))
    team_rows = power_of_two(row.extent, work_group // team_columns)
    if machine.cpu_shape:
        # Each column of a transposed operand is a cache line, and all may share one cache set.
        area = _CPU_TILE
        tile_columns = max(32, area // power_of_two(row.extent, area)) if transposed else area
    else:
        area = 4 * work_group * machine.lanes
        tile_columns = team_columns * machine.lanes * (1 if transposed else 4)
    tile_columns = min(tile_columns, lane.extent)
    tiling = Tiling(row, lane, max(area // tile_columns, team_rows), tile_columns)
    if side:
        tiling = Tiling(row, lane, side, side)
    tile_axes = [*axes, tiling.row_tiles(), tiling.column_tiles()]
    layout = Layout(tiling, tile_axes, team_rows, team_columns)
    items = min(machine.work_items(math.prod(shape)), most_items)
    teams = min(layout.tile_count, ceil_div(items, layout.team))
    return Sweep(layout, ceil_div(layout.tile_count, teams), teams * layout.team)


def _bring_transposed_axis_last(axes: list[Axis], lane: Axis, operands: int) -> bool:
    """If an operand runs through memory along another axis than the lanes, make that the rows."""
    for operand in range(operands):
        steps = [abs(axis.strides[operand]) or math.inf for axis in axes]
        if steps and min(steps) < abs(lane.strides[operand]):
            axes.append(axes.pop(steps.index(min(steps))))
            return True
    return False
