"""Cutting arrays into tiles, and describing the tiles as layout.cl reads them."""

import math
import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from syclops._arrays.axes import Axis, Shape
from syclops._arrays.dtypes import DType
from syclops._engine.devices import Device
from syclops._engine.memory import View
from syclops._engine.source import Operation, Program

# Vector lanes per work-item: a cache line of float32 on a CPU, one 16-byte load on a GPU.
CPU_LANES, GPU_LANES = 16, 4
# Room for this many tile axes is always compiled in, so that rank seldom costs a compile.
_USUAL_AXES = 4

# What a plan may know of each operand: its name, dtype, whether it is byte-swapped, its strides.
Description = tuple[tuple[str, DType, bool, Shape], ...]


class Machine(NamedTuple):
    """What a plan depends on, besides the arrays."""

    cpu_shape: bool
    compute_units: int

    @classmethod
    def of(cls, device: Device) -> "Machine":
        return cls(device.cpu_shape, device.compute_units)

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
    """A walk in tiles. A tile has rows, and each row runs along the lane axis.

    Strides have one entry for each operand, then `position` and `slot` (see layout.cl).
    """

    row: Axis
    lane: Axis
    tile_rows: int
    tile_columns: int

    def row_tiles(self) -> Axis:
        return _tiles_along(self.row, self.tile_rows, (self.tile_rows, 0))

    def column_tiles(self) -> Axis:
        return _tiles_along(self.lane, self.tile_columns, (0, self.tile_columns))


class Layout(NamedTuple):
    packed: bytes
    tile_count: int
    axes: int
    team: int


def _tiles_along(axis: Axis, tile: int, corner: tuple[int, int]) -> Axis:
    return Axis(max(1, ceil_div(axis.extent, tile)), (*(s * tile for s in axis.strides), *corner))


def ceil_div(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)


def power_of_two(least: int, most: int) -> int:
    """The first power of two from `least` up, but at most the last one up to `most`."""
    return min(1 << (max(least, 1) - 1).bit_length(), 1 << (max(most, 1).bit_length() - 1))


def pop_axis(axes: list[Axis], columns: int) -> Axis:
    """Take the fastest axis, or one of length one if none is left."""
    return axes.pop() if axes else Axis(1, (0,) * columns)


def pack_layout(tiling: Tiling, tile_axes: Sequence[Axis], team: tuple[int, int]) -> Layout:
    """`tile_axes` number the tiles, slowest first; `team` work-items (rows, columns) share one."""
    width = len(tiling.lane.strides) + 2
    counted = [axis for axis in reversed(tile_axes) if axis.extent != 1]
    room = max(_USUAL_AXES, len(tile_axes))
    words = [tiling.tile_rows, tiling.tile_columns, *team]
    for axis in (tiling.row, tiling.lane, *counted, *[Axis(1, ())] * (room - len(counted))):
        words += [axis.extent, *axis.strides, *[0] * (width - len(axis.strides))]
    count = math.prod(axis.extent for axis in counted)
    return Layout(pack_words(*words), count, room, math.prod(team))


def pack_words(*words: int) -> bytes:
    return struct.pack(f"{len(words)}q", *words)


def pack_origin(views: Iterable[View]) -> bytes:
    return pack_words(*[view.offset for view in views], 0, 0, 0, 0)


def describe(views: dict[str, View]) -> Description:
    return tuple([(name, view.dtype, view.swapped, view.strides) for name, view in views.items()])


def specialise(
    skeleton: str,
    operation: Operation,
    described: Description,
    machine: Machine,
    axes: int = _USUAL_AXES,
    **defines: int,
) -> Program:
    operands = tuple(operand[:3] for operand in described)
    shape = (("LANES", machine.lanes), ("AXES", axes), *defines.items())
    return Program(skeleton, operation, operands, shape, machine.cpu_shape)
