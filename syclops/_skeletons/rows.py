"""The rows skeleton: passes of accumulators over each row, and then a map.

A row is the elements that differ only along some axes. What its vector formulas cannot settle is
then amended by the wide evaluator.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from syclops._arrays.axes import Shape, ceil_div, reduced_shape, whole_box
from syclops._arrays.dtypes import BY_NAME, INT64
from syclops._backend import launch, memory
from syclops._backend.devices import Device
from syclops._backend.kernels import Kernel
from syclops._backend.memory import View
from syclops._kernel.declarations import Operation
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons import pieces
from syclops._skeletons.amend import Amendment, amend
from syclops._skeletons.call import Call, Delivered
from syclops._skeletons.layout import Machine
from syclops._skeletons.lines import TASKS, Limits, Lines, plan_lines, strip
from syclops._skeletons.map import copy, shared_order
from syclops._skeletons.marks import Marks, boxes_with_marks, combined, row_shape
from syclops._skeletons.work import (
    Description,
    Work,
    describe,
    machine_of,
    make_kernel,
    names_of,
    run_jobs,
    strides_of,
)

_EVERY_STAGE = -1
# Every span joins the sums of all the spans of its row, so they must be few and long.
_MOST_SPANS = 256
_SHORTEST_SPAN_ALONG, _SHORTEST_SPAN_ACROSS = 1 << 14, 1 << 8


def rows_to_new(
    call: Call,
    formulas: Sequence[Work],
    amendment: Amendment,
    views: dict[str, View],
    axes: Shape,
    shape: Shape,
) -> Delivered:
    """The result has the views' `shape`, or one element for each row. Each of the `formulas` takes
    the rows that the one before has marked. Without any, all comes from the amendment."""
    device, dtype, whole = call.device, amendment.results.operation.out, views["x"].shape
    launch.require_kernels(device)
    order = shared_order([views["x"]], whole) if shape == whole else None
    result = call.new_result(shape, dtype, order)
    if 0 in shape:
        return call.deliver(result)
    out = result
    for axis in axes if len(shape) < len(whole) else ():
        out = out.with_axis(axis)
    # A result of one element for each row is repeated along the row.
    operands = {**views, "out": out.broadcast_to(whole)}
    if not formulas:
        bits = BY_NAME[f"uint{dtype.bits}"]
        mark = memory.send(device, np.array(2**dtype.bits - 1, bits.numpy))
        copy(device, mark, result._replace(dtype=bits))
        has_marks = np.ones(reduced_shape(whole, axes, keepdims=True), np.bool_)
    else:
        has_marks = _run(device, formulas[0], operands, axes)
        if not has_marks.any():
            return call.deliver(result)
    row = row_shape(whole, axes)
    for work in formulas[1:]:
        for rows in boxes_with_marks(device, has_marks.copy(), row, has_marks.size):
            box = combined(rows, whole_box(row), axes)
            part = {name: view.part(box) for name, view in operands.items()}
            has_marks[rows] = _run(device, work, part, axes)
    faults = amend(device, amendment, views, out, axes, has_marks)
    amendment.results.explanation.check(faults, shape, dtype)
    return call.deliver(result)


class _Prepared(NamedTuple):
    kernel: Kernel
    jobs: list[bytes]
    items: int
    own_words: int
    partial_words: int


def _run(device: Device, work: Work, views: dict[str, View], axes: Shape) -> Marks:
    shape = views["x"].shape
    flags = memory.send(device, np.zeros(reduced_shape(shape, axes, keepdims=True), np.bool_))
    prepared = _prepare(device, work.operation, describe(views), shape, axes, pieces.PIECE_ELEMENTS)
    own, partials = (
        memory.allocate(device, (words,), INT64) if words else memory.nothing(device)
        for words in (prepared.own_words, prepared.partial_words)
    )
    buffers = {**views, "has_marks": flags, "own": own, "partials": partials}
    run_jobs(device, prepared.kernel, work, buffers, prepared.jobs, prepared.items)
    return memory.fetch(device, flags)


def plan_rows(
    shape: Shape, strides: list[Shape], axes: Shape, machine: Machine, team: int, launch: int
) -> Lines:
    """On a GPU, one launch takes about `launch` elements at most."""
    plan = functools.partial(plan_lines, shape, strides, axes, (0,) * len(shape), machine)
    whole_rows = plan(Limits(items=2**31, spans=1, team=team))
    length = math.prod(shape[axis] for axis in axes)
    shortest = _SHORTEST_SPAN_ACROSS if whole_rows.across else _SHORTEST_SPAN_ALONG
    spans = max(1, min(_MOST_SPANS, length // shortest))
    team_size = whole_rows.layout.team
    items = team_size * whole_rows.tasks.bundles * spans
    if machine.cpu_shape:
        return plan(Limits(items, spans, team))
    # With more teams, a team's share of one launch would be less than the shortest span.
    width = whole_rows.layout.tiling.tile_columns if whole_rows.across else 1
    teams = max(1, launch // (width * max(1, min(length, shortest))))
    return plan(Limits(min(items, teams * team_size), spans, team, launch=launch))


@functools.lru_cache(maxsize=1024)
def _prepare(
    device: Device,
    operation: Operation,
    operands: Description,
    shape: Shape,
    axes: Shape,
    most_in_launch: int,
) -> _Prepared:
    machine, names = machine_of(device), names_of(operands)
    plan = functools.partial(plan_rows, shape, strides_of(operands), axes, machine)
    lines = plan(1, most_in_launch)
    layout_struct = lines.layout.struct(names)
    job = Struct("RowsJob", layout=layout_struct, tasks=TASKS, stage=LONG, partials_of_task=LONG)
    lanes = [lane for each in operation.accumulators.values() for lane in each.lanes.values()]
    words = sum(lane.length or 1 for lane in lanes) * machine.lanes
    defines = {"ACROSS": lines.across, "STRIP": strip(machine), "LANES_WORDS": words}
    buffers = (*names, "has_marks", "own", "partials")
    kernel = make_kernel(device, "rows", operation, operands, job, buffers, ("out",), **defines)

    lines = plan(kernel.work_group, most_in_launch)
    layout, tasks, passes = lines.layout, lines.tasks, int(operation.defines["PASSES"])
    vectors = ceil_div(layout.tiling.tile_columns, machine.lanes) if lines.across else 1
    packed_layout = layout.fields(names, layout.room)
    jobs = [
        job.pack(layout=packed_layout, tasks=part._asdict(), stage=stage, partials_of_task=vectors)
        for stage in ([_EVERY_STAGE] if tasks.spans == 1 else range(passes + 1))
        for part in lines.launches()
    ]
    has_teams = layout.team > 1 and not lines.across
    launched = ceil_div(lines.items, kernel.work_group) * kernel.work_group
    partials = passes * tasks.end * vectors if tasks.spans > 1 else 0
    return _Prepared(kernel, jobs, lines.items, has_teams * launched * words, partials * words)
