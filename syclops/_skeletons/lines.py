"""Sharing out a reduction or a scan. A line is the elements that belong to one result.

ALONG: a vector's lanes run along a line, and a team of work-items shares it.
ACROSS: each lane follows a line of its own.
Lines are also cut into spans, if there are too few of them to fill the device.
"""

import math
from typing import NamedTuple

from syclops._arrays.axes import Axis, Shape, dense_strides, memory_order, merge_axes
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons.layout import Layout, Machine, Tiling, ceil_div, pop_axis, power_of_two

# Vectors that a CPU work-item follows side by side ACROSS, so that it reads whole pages.
CPU_STRIP, _WORTH_A_STRIP = 128, 256
# Accumulators count on this to keep 32-bit counters and 64-bit sums from overflowing.
MAX_SPAN = 1 << 26
# ALONG, a work-item's lanes start afresh after about so many elements.
BATCH = 1 << 16


class Limits(NamedTuple):
    items: int
    spans: int  # per line
    team: int
    may_cross: bool = True
    launch: int = 0  # about the most elements in one launch, if that is limited


class Tasks(NamedTuple):
    """A task is one span of a bundle: of one line ALONG, or of a tile's width of lines ACROSS."""

    lines: int
    bundles: int
    spans: int
    per_team: int
    tiles_per_bundle: int
    tiles_per_span: int
    tiles_per_batch: int
    first: int  # of the tasks in a launch
    end: int


TASKS = Struct("Tasks", **dict.fromkeys(Tasks._fields, LONG))


class Lines(NamedTuple):
    across: bool
    layout: Layout
    tasks: Tasks
    items: int

    def launches(self) -> list[Tasks]:
        tasks = self.tasks
        each = self.items // self.layout.team * tasks.per_team
        return [
            tasks._replace(first=n, end=min(n + each, tasks.end)) for n in range(0, tasks.end, each)
        ]


def strip(machine: Machine) -> int:
    return CPU_STRIP if machine.cpu_shape else 1


def line_positions(shape: Shape, along: Shape) -> Shape:
    """The strides that number the elements of each line in C order."""
    strides = dense_strides(tuple([n if a in along else 1 for a, n in enumerate(shape)]), 1)
    return tuple([stride if axis in along else 0 for axis, stride in enumerate(strides)])


def plan_lines(
    shape: Shape,
    strides: list[Shape],
    along: Shape,
    positions: Shape,
    machine: Machine,
    limits: Limits,
) -> Lines:
    """Lines run `along` these axes. The first strides set the order of the walk."""
    kept, reduced = _split_axes(shape, [*strides, positions], along)
    lines, length = (math.prod(axis.extent for axis in axes) for axes in (kept, reduced))
    columns = len(strides) + 2
    items = min(machine.work_items(max(lines * length, lines)), limits.items)
    across = limits.may_cross and _prefers_across(kept, reduced, length, machine)

    if across:
        row, lane = pop_axis(reduced, columns), pop_axis(kept, columns)
        team = 1, power_of_two(ceil_div(lane.extent, machine.lanes), limits.team)
        width = machine.lanes * team[1] * strip(machine)
        if machine.cpu_shape and _step(lane) > _step(row):
            # Every row comes back to the same cache lines, so they must stay cached.
            width = machine.lanes * power_of_two(CPU_STRIP, 1024 // _step(lane))
        elif machine.cpu_shape and lane.extent >= _WORTH_A_STRIP * machine.compute_units:
            # Then each core has whole lines, which mostly need no State.
            width = min(
                width, ceil_div(lane.extent, machine.compute_units * machine.lanes) * machine.lanes
            )
            limits = limits._replace(spans=1)
        bundles = lines // lane.extent * ceil_div(lane.extent, width)
    else:
        lane, row = pop_axis(reduced, columns), pop_axis(reduced, columns)
        if lane.extent < min(machine.lanes // 2, row.extent):
            row, lane = lane, row
        team_size = power_of_two(length // (16 * machine.lanes), limits.team)
        team_columns = power_of_two(ceil_div(lane.extent, machine.lanes), team_size)
        team = power_of_two(row.extent, team_size // team_columns), team_columns
        bundles = lines

    teams = ceil_div(items, math.prod(team))
    affordable = min(teams // bundles, limits.spans, length // 64)
    # A team's share of a launch, in elements of one line.
    share = max(64, limits.launch // teams // (width if across else 1)) if limits.launch else 2**62
    spans = max(affordable, ceil_div(2 * length, MAX_SPAN), ceil_div(length, share), 1)
    area = max(1, min(ceil_div(length, spans), MAX_SPAN // 2 if across else BATCH))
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
    tiles_per_span = min(ceil_div(tiles, spans), MAX_SPAN // area)
    spans = ceil_div(tiles, tiles_per_span)
    per_team = ceil_div(bundles * spans, teams)
    teams = ceil_div(bundles * spans, per_team)
    per_team = min(per_team, max(1, share // (tiles_per_span * area)))
    tiles_per_batch = max(1, BATCH * math.prod(team) // area)
    tasks = Tasks(
        lines, bundles, spans, per_team, tiles, tiles_per_span, tiles_per_batch, 0, bundles * spans
    )
    layout = Layout(tiling, [*outer, *inner], *team)
    return Lines(across, layout, tasks, teams * layout.team)


def _split_axes(shape: Shape, columns: list[Shape], along: Shape) -> tuple[list[Axis], list[Axis]]:
    """The kept axes and the reduced ones, each merged and slowest first."""
    slots = line_positions(shape, tuple([a for a in range(len(shape)) if a not in along]))
    kept, reduced = list[Axis](), list[Axis]()
    for axis in memory_order(tuple([stride or 1 << 62 for stride in columns[0]])):
        strides = tuple([column[axis] for column in (*columns, slots)])
        (reduced if axis in along else kept).append(Axis(shape[axis], strides))
    if any(axis.extent == 0 for axis in reduced):
        reduced = [Axis(0, (0,) * (len(columns) + 1))]
    return merge_axes(kept), merge_axes(reduced)


def _step(axis: Axis) -> int:
    return abs(axis.strides[0]) or 1 << 62


def _prefers_across(kept: list[Axis], reduced: list[Axis], length: int, machine: Machine) -> bool:
    if not kept:
        return False
    if length < 4 * machine.lanes and length <= math.prod(axis.extent for axis in kept):
        return True
    return kept[-1].extent >= machine.lanes // 2 and _step(kept[-1]) < _step(reduced[-1])
