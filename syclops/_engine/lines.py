"""Sharing out a reduction or a scan. A line is the elements that belong to one result.

ALONG: a vector's lanes run along a line, and a team of work-items shares it.
ACROSS: each lane follows a line of its own.
Lines are also cut into chunks, if there are too few of them to fill the device.
"""

import math
from typing import NamedTuple

from syclops._arrays.axes import Axis, Shape, dense_strides, memory_order, merge_axes
from syclops._engine.layout import (
    Layout,
    Machine,
    Tiling,
    ceil_div,
    pack_layout,
    pack_words,
    pop_axis,
    power_of_two,
)

# Vectors that a CPU work-item follows side by side ACROSS, so that it reads whole pages.
CPU_STRIP = 128
# Kernels count on this to keep 32-bit counters and 64-bit sums from overflowing.
MAX_CHUNK = 1 << 26
_TILE_AREA = 1 << 16


class Limits(NamedTuple):
    items: int  # work-items
    chunks: int  # per line
    group_size: int


class Lines(NamedTuple):
    across: bool
    layout: Layout
    tasks: bytes  # Tasks in tasks.cl
    outputs: int
    chunks: int
    items: int


def strip(machine: Machine) -> int:
    return CPU_STRIP if machine.cpu_shape else 1


def plan_lines(
    shape: Shape, strides: list[Shape], along: Shape, machine: Machine, limits: Limits
) -> Lines:
    """Lines run `along` these axes. The first strides set the order of the walk."""
    kept, reduced = _split_axes(shape, strides, along)
    outputs, length = (math.prod(axis.extent for axis in axes) for axes in (kept, reduced))
    columns = len(strides) + 2
    items = min(machine.work_items(max(outputs * length, outputs)), limits.items)
    across = _prefers_across(kept, reduced, length, machine)

    if across:
        row, lane = pop_axis(reduced, columns), pop_axis(kept, columns)
        team = 1, power_of_two(ceil_div(lane.extent, machine.lanes), limits.group_size)
        width = machine.lanes * team[1] * strip(machine)
        if machine.cpu_shape and _step(lane) > _step(row):
            # Every row comes back to the same cache lines, so they must stay cached.
            width = machine.lanes * power_of_two(CPU_STRIP, 1024 // _step(lane))
        groups = outputs // lane.extent * ceil_div(lane.extent, width)
    else:
        lane, row = pop_axis(reduced, columns), pop_axis(reduced, columns)
        if lane.extent < min(machine.lanes // 2, row.extent):
            row, lane = lane, row
        team_size = power_of_two(length // (16 * machine.lanes), limits.group_size)
        team_columns = power_of_two(ceil_div(lane.extent, machine.lanes), team_size)
        team = power_of_two(row.extent, team_size // team_columns), team_columns
        groups = outputs

    teams = ceil_div(items, math.prod(team))
    chunks = max(
        min(teams // groups, limits.chunks, length // 64), ceil_div(2 * length, MAX_CHUNK), 1
    )
    area = max(1, min(ceil_div(length, chunks), MAX_CHUNK // 2 if across else _TILE_AREA))
    if across:
        tiling = Tiling(row, lane, max(1, min(area, row.extent)), width)
        outer, inner = [*kept, tiling.column_tiles()], [*reduced, tiling.row_tiles()]
        area = tiling.tile_rows
    else:
        sweep = machine.lanes * team[1]
        width = ceil_div(max(1, min(area, lane.extent)), sweep) * sweep
        tiling = Tiling(row, lane, max(min(area // width, row.extent), team[0]), width)
        outer, inner = kept, [*reduced, tiling.row_tiles(), tiling.column_tiles()]
        area = tiling.tile_rows * width

    tiles = math.prod(axis.extent for axis in inner)
    tiles_per_chunk = min(ceil_div(tiles, chunks), MAX_CHUNK // area)
    chunks = ceil_div(tiles, tiles_per_chunk)
    per_team = ceil_div(groups * chunks, teams)
    tiles_per_batch = max(1, _TILE_AREA * math.prod(team) // area)
    tasks = pack_words(groups, chunks, per_team, tiles, tiles_per_chunk, tiles_per_batch, outputs)
    layout = pack_layout(tiling, [*outer, *inner], team)
    return Lines(
        across, layout, tasks, outputs, chunks, ceil_div(groups * chunks, per_team) * layout.team
    )


def _split_axes(shape: Shape, strides: list[Shape], along: Shape) -> tuple[list[Axis], list[Axis]]:
    """The kept axes and the reduced ones, each merged and slowest first."""
    numbered = [
        tuple([extent if (axis in along) == reduced else 1 for axis, extent in enumerate(shape)])
        for reduced in (True, False)
    ]
    positions, slots = (dense_strides(extents, 1) for extents in numbered)
    kept, reduced = [], []
    for axis in memory_order(tuple([stride or 1 << 62 for stride in strides[0]])):
        own = [column[axis] for column in strides]
        if axis in along:
            reduced.append(Axis(shape[axis], (*own, positions[axis], 0)))
        else:
            kept.append(Axis(shape[axis], (*own, 0, slots[axis])))
    if any(axis.extent == 0 for axis in reduced):
        reduced = [Axis(0, (0,) * (len(strides) + 2))]
    return merge_axes(kept), merge_axes(reduced)


def _step(axis: Axis) -> int:
    return abs(axis.strides[0]) or 1 << 62


def _prefers_across(kept: list[Axis], reduced: list[Axis], length: int, machine: Machine) -> bool:
    if not kept:
        return False
    if length < 4 * machine.lanes and length <= math.prod(axis.extent for axis in kept):
        return True
    return kept[-1].extent >= machine.lanes // 2 and _step(kept[-1]) < _step(reduced[-1])
