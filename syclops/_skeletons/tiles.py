"""The tiles skeleton: a work-item fills a tile of the result, and sees all that goes into it."""

import functools
import math
from typing import NamedTuple

import numpy as np

from syclops._arrays.axes import Axis, Shape, ceil_div, merge_axes
from syclops._arrays.dtypes import BOOL
from syclops._backend import launch, memory
from syclops._backend.devices import Device
from syclops._backend.kernels import Kernel
from syclops._backend.launch import NO_FAULTS
from syclops._backend.memory import View
from syclops._kernel.declarations import Operation
from syclops._kernel.structs import LONG, Array, Struct
from syclops._skeletons.layout import (
    USUAL_AXES,
    Machine,
    Tiling,
    axis_fields,
    axis_struct,
)
from syclops._skeletons.work import (
    Description,
    Work,
    describe,
    machine_of,
    make_kernel,
    names_of,
    own_states,
    strides_of,
)

# These four count multiplications.
_MOST_IN_A_TILE = 1 << 27
_CPU_BUDGET = 1 << 33  # what a work-item does in one launch
_GPU_BUDGET = 1 << 18
_WORTH_A_CORE = 1 << 20

_ALL_ROOMS_BYTES = 112 << 20
_ALL_STATES_BYTES = 48 << 20


class Blocking(NamedTuple):
    """A tile's longest side, the terms that are packed at a time, and the sums in registers."""

    side: int
    depth: int
    held_rows: int
    held_columns: int

    @classmethod
    def of(cls, device: Device) -> "Blocking":
        if not device.cpu_shape:
            return cls(4, 8, 4, 4)
        return cls(256, 128, 8, 16) if device.vector_bytes >= 64 else cls(256, 128, 4, 8)


class Plan(NamedTuple):
    tiling: Tiling
    depth: Axis
    tile_axes: list[Axis]  # fastest first

    @property
    def tile_count(self) -> int:
        return math.prod(axis.extent for axis in self.tile_axes)


def plan_product(shape: Shape, strides: list[Shape], machine: Machine, side: int) -> Plan:
    """`shape` is (*batch, rows, columns, depth). The first strides are x's, and the second y's."""
    *batch, row, column, depth = _axes(shape, strides)
    # Matrices that all meet the same y are one tall matrix.
    *batch, row = merge_axes([*batch, row]) or [row]
    if row.strides[1]:
        batch, row = [*batch, row], Axis(1, (0,) * len(row.strides))
    matrices, lanes = math.prod(axis.extent for axis in batch), machine.lanes
    cores = min(machine.compute_units, math.prod(shape) // _WORTH_A_CORE)
    # Cut the longer side once more, until the tiles are small enough and keep every core busy.
    row_cuts, column_cuts = ceil_div(row.extent, side), ceil_div(column.extent, side)
    while True:
        rows = ceil_div(row.extent, row_cuts * lanes) * lanes
        columns = ceil_div(column.extent, column_cuts * lanes) * lanes
        tiles = matrices * ceil_div(row.extent, rows) * ceil_div(column.extent, columns)
        is_even = tiles >= 4 * cores or tiles % cores == 0
        is_small = rows * columns * depth.extent <= _MOST_IN_A_TILE
        if (is_even and is_small) or max(rows, columns) == lanes:
            break
        if rows < columns:
            column_cuts += 1
        else:
            row_cuts += 1
    tiling = Tiling(row, column, rows, columns)
    return Plan(tiling, depth, [tiling.column_tiles(), tiling.row_tiles(), *reversed(batch)])


def _axes(shape: Shape, strides: list[Shape]) -> list[Axis]:
    """The result's strides come last. It is in C order, so they give the positions too."""
    size = min(filter(None, strides[-1]), default=1)
    positions = [stride // size for stride in strides[-1]]
    return [Axis(extent, (*steps, 0)) for extent, *steps in zip(shape, *strides, positions)]


def run_tiles(device: Device, work: Work, views: dict[str, View], room: int = 64) -> launch.Faults:
    """The views have one shape, and the last is `out`. `room` is the size of a Room."""
    kernel, job, items, count = _prepare(
        device, work.operation, describe(views), views["out"].shape, room
    )
    buffers = {
        **views,
        "next": memory.send(device, np.arange(items)),
        "own": own_states(device, kernel, work.operation, items, 1),
    }
    if device.cpu_shape:
        buffers["room"] = memory.allocate(device, (items * room + 64,), BOOL)
    faults = NO_FAULTS
    while True:
        faults = faults.merge(launch.run(device, kernel, buffers, job + work.parameters, items))
        if memory.fetch(device, buffers["next"]).min() >= count:
            return faults


@functools.lru_cache(maxsize=256)
def _prepare(
    device: Device,
    operation: Operation,
    operands: Description,
    shape: Shape,
    room: int,
) -> tuple[Kernel, bytes, int, int]:
    machine, blocking, names = machine_of(device), Blocking.of(device), names_of(operands)
    plan = plan_product(shape, strides_of(operands), machine, blocking.side)
    tile_axes = plan.tile_axes + [Axis(1, ())] * (USUAL_AXES - len(plan.tile_axes))
    axis = axis_struct(names)
    numbers = dict.fromkeys(("tile_rows", "tile_columns", "tile_count", "items", "budget"), LONG)
    axes = dict.fromkeys(("row", "column", "depth"), axis)
    job = Struct("TilesJob", **axes, tiles=Array(axis, len(tile_axes)), **numbers)
    defines = {name.upper(): value for name, value in blocking._asdict().items()}
    defines |= {"ROOM_BYTES": room, "TILE_AXES": len(tile_axes)}
    buffers = (*names, "next", "room" if device.cpu_shape else "own")
    kernel = make_kernel(device, "tiles", operation, operands, job, buffers, ("out",), **defines)
    if machine.cpu_shape:
        most = min(machine.compute_units, _ALL_ROOMS_BYTES // room)
    else:
        most = min(
            machine.work_items(math.prod(shape)), _ALL_STATES_BYTES // (8 * operation.state.words)
        )
    items = min(most, plan.tile_count)
    named = functools.partial(axis_fields, names)
    packed = job.pack(
        row=named(plan.tiling.row),
        column=named(plan.tiling.lane),
        depth=named(plan.depth),
        tiles=[named(tile_axis) for tile_axis in tile_axes],
        tile_rows=plan.tiling.tile_rows,
        tile_columns=plan.tiling.tile_columns,
        tile_count=plan.tile_count,
        items=items,
        budget=_CPU_BUDGET if machine.cpu_shape else _GPU_BUDGET,
    )
    return kernel, packed, items, plan.tile_count
