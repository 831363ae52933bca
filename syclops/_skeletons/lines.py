"""Sharing out a reduction or a scan. A line is the elements that belong to one result.

ALONG: a vector's lanes run along a line, and a team of work-items shares it.
ACROSS: each lane follows a line of its own.
On a CPU, many lines of middling length are walked ALONG and finished ACROSS: joined_lines.cl.
Lines are also cut into spans, if there are too few of them to fill the device.
"""

import math
from typing import NamedTuple

from syclops._arrays.axes import Axis, Shape, ceil_div, dense_strides, memory_order, merge_axes
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons.layout import (
    Layout,
    Machine,
    Tiling,
    is_worth_a_kernel,
    pop_axis,
    power_of_two,
)

# Vectors that a CPU work-item follows side by side ACROSS, so that it reads whole pages.
CPU_STRIP = 128
_WORTH_A_STRIP = 256  # lines for each core
# Accumulators count on this to keep 32-bit counters and 64-bit sums from overflowing.
MAX_SPAN = 1 << 26
# ALONG, a work-item's lanes start afresh after so many elements: on a CPU, at most so many.
BATCH = 1 << 16
_SHORTEST_SPAN = 64
_JOINED_AT_ONCE = 512  # elements in a task, for each lane
# An axis along which every operand is broadcast has no steps in memory, and is walked last.
_NO_STEP = 1 << 62


class Limits(NamedTuple):
    items: int
    spans: int  # per line
    team: int
    may_cross: bool = True
    launch: int = 0  # about the most elements in one launch, if that is limited
    may_join: bool = False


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
    joins: bool = False  # it then counts as ACROSS, and its lanes run along the tiles' `row` axis

    def launches(self) -> list[Tasks]:
        tasks = self.tasks
        per_launch = self.items // self.layout.team * tasks.per_team
        firsts = range(0, tasks.end, per_launch)
        return [tasks._replace(first=n, end=min(n + per_launch, tasks.end)) for n in firsts]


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
    lines = math.prod(axis.extent for axis in kept)
    length = math.prod(axis.extent for axis in reduced)
    items = min(machine.work_items(max(lines * length, lines)), limits.items)
    across = limits.may_cross and _prefers_across(kept, reduced, length, machine)
    # The two axes of a tile are taken out of `kept` and `reduced`. The others number the tiles.
    columns = len(strides) + 2
    joins = limits.may_join and _prefers_joining(kept, reduced, machine)
    across, faster_than_lanes = across or joins, list[Axis]()
    if across:
        # Most lanes would be idle along a short axis, if there is a longer one.
        while kept[-1].extent < machine.lanes // 2 and kept[-1].extent < max(
            a.extent for a in kept
        ):
            faster_than_lanes.insert(0, kept.pop())
        row, lane = pop_axis(reduced, columns), pop_axis(kept, columns)
        if joins:
            walk = _walk_joined(row, lane, lines, length, machine)
        else:
            walk = _walk_across(row, lane, lines, machine, limits)
    else:
        lane, row = pop_axis(reduced, columns), pop_axis(reduced, columns)
        walk = _walk_along(row, lane, lines, length, machine, limits)
    team = walk.team_rows * walk.team_columns
    teams = ceil_div(items, team)

    # A team's share of one launch, in elements of one line.
    share = 2**62
    if limits.launch:
        share = max(_SHORTEST_SPAN, limits.launch // teams // walk.bundle_width)
    affordable = min(teams // walk.bundles, walk.most_spans, length // _SHORTEST_SPAN)
    spans = max(affordable, ceil_div(2 * length, MAX_SPAN), ceil_div(length, share), 1)
    span = ceil_div(length, spans)
    if across:
        tile_rows = max(1, min(span, MAX_SPAN // 2, walk.row.extent))
        tiling = Tiling(walk.row, walk.lane, tile_rows, walk.bundle_width)
        outer, inner = (
            [*kept, tiling.column_tiles(), *faster_than_lanes],
            [*reduced, tiling.row_tiles()],
        )
        tile_length = tiling.tile_rows
    else:
        tiling = _tiling_along(walk, max(1, min(span, BATCH)), machine)
        outer, inner = kept, [*reduced, tiling.row_tiles(), tiling.column_tiles()]
        tile_length = tiling.tile_rows * tiling.tile_columns

    # A span is whole tiles, which may change how many spans and teams there are.
    tiles_per_bundle = math.prod(axis.extent for axis in inner)
    tiles_per_span = min(ceil_div(tiles_per_bundle, spans), MAX_SPAN // tile_length)
    spans = ceil_div(tiles_per_bundle, tiles_per_span)
    task_count = walk.bundles * spans
    tasks_per_team = ceil_div(task_count, teams)
    teams = ceil_div(task_count, tasks_per_team)
    tasks = Tasks(
        lines=lines,
        bundles=walk.bundles,
        spans=spans,
        per_team=min(tasks_per_team, max(1, share // (tiles_per_span * tile_length))),
        tiles_per_bundle=tiles_per_bundle,
        tiles_per_span=tiles_per_span,
        tiles_per_batch=max(1, BATCH * team // tile_length),
        first=0,
        end=task_count,
    )
    layout = Layout(tiling, [*outer, *inner], walk.team_rows, walk.team_columns)
    return Lines(across, layout, tasks, teams * team, joins)


class _Walk(NamedTuple):
    """How one team goes through a bundle."""

    row: Axis
    lane: Axis
    team_rows: int
    team_columns: int
    bundle_width: int  # in lines
    bundles: int
    most_spans: int


def _walk_across(row: Axis, lane: Axis, lines: int, machine: Machine, limits: Limits) -> _Walk:
    team_columns = power_of_two(ceil_div(lane.extent, machine.lanes), limits.team)
    width, most_spans = machine.lanes * team_columns * strip(machine), limits.spans
    if machine.cpu_shape and _step(lane) > _step(row):
        # Every row comes back to the same cache lines, so they must stay cached.
        width = machine.lanes * power_of_two(CPU_STRIP, 1024 // _step(lane))
    elif machine.cpu_shape and lane.extent >= _WORTH_A_STRIP * machine.compute_units:
        # Then each core has whole lines, which mostly need no State.
        vectors_per_core = ceil_div(lane.extent, machine.compute_units * machine.lanes)
        width = min(width, vectors_per_core * machine.lanes)
        most_spans = 1
    bundles = lines // lane.extent * ceil_div(lane.extent, width)
    return _Walk(row, lane, 1, team_columns, width, bundles, most_spans)


def _walk_joined(row: Axis, lane: Axis, lines: int, length: int, machine: Machine) -> _Walk:
    width = machine.lanes * power_of_two(_JOINED_AT_ONCE // length, CPU_STRIP)
    bundles = lines // lane.extent * ceil_div(lane.extent, width)
    return _Walk(row, lane, 1, 1, width, bundles, most_spans=1)


def _walk_along(
    row: Axis, lane: Axis, lines: int, length: int, machine: Machine, limits: Limits
) -> _Walk:
    if lane.extent < min(machine.lanes // 2, row.extent):  # most lanes would be idle
        row, lane = lane, row
    team = power_of_two(length // (16 * machine.lanes), limits.team)
    team_columns = power_of_two(ceil_div(lane.extent, machine.lanes), team)
    team_rows = power_of_two(row.extent, team // team_columns)
    return _Walk(row, lane, team_rows, team_columns, 1, lines, limits.spans)


def _tiling_along(walk: _Walk, area: int, machine: Machine) -> Tiling:
    """Tiles of about this area, whose rows are whole sweeps of the team."""
    sweep = machine.lanes * walk.team_columns
    tile_columns = ceil_div(max(1, min(area, walk.lane.extent)), sweep) * sweep
    tile_rows = max(min(area // tile_columns, walk.row.extent), walk.team_rows)
    return Tiling(walk.row, walk.lane, tile_rows, tile_columns)


def _split_axes(shape: Shape, columns: list[Shape], along: Shape) -> tuple[list[Axis], list[Axis]]:
    """The kept axes and the reduced ones, each merged and slowest first."""
    slots = line_positions(shape, tuple([a for a in range(len(shape)) if a not in along]))
    kept, reduced = list[Axis](), list[Axis]()
    steps = [next(filter(None, strides), _NO_STEP) for strides in zip(*columns[:-1])]
    for axis in memory_order(tuple(steps)):
        strides = tuple([column[axis] for column in (*columns, slots)])
        group = reduced if axis in along else kept
        group.append(Axis(shape[axis], strides))
    if any(axis.extent == 0 for axis in reduced):
        reduced = [Axis(0, (0,) * (len(columns) + 1))]
    return merge_axes(kept), merge_axes(reduced)


def _step(axis: Axis) -> int:
    """That of the first operand that moves along it. The last two strides are no operand's."""
    return abs(next(filter(None, axis.strides[:-2]), _NO_STEP))


def _prefers_joining(kept: list[Axis], reduced: list[Axis], machine: Machine) -> bool:
    if not (machine.cpu_shape and kept and reduced):
        return False
    lines, length = (math.prod(axis.extent for axis in axes) for axes in (kept, reduced))
    has_runs = reduced[-1].extent >= machine.lanes and _step(reduced[-1]) < _step(kept[-1])
    has_many = (
        max(axis.extent for axis in kept) >= machine.lanes
        and lines >= 2 * machine.lanes * machine.compute_units
    )
    return has_runs and has_many and length <= BATCH and is_worth_a_kernel(lines * length)


def _prefers_across(kept: list[Axis], reduced: list[Axis], length: int, machine: Machine) -> bool:
    if not kept:
        return False
    if length < 4 * machine.lanes and length <= math.prod(axis.extent for axis in kept):
        return True
    return kept[-1].extent >= machine.lanes // 2 and _step(kept[-1]) < _step(reduced[-1])
