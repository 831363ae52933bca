"""Giving the results that the rows skeleton has marked to the wide evaluator.

Every element may be slow here, so the work goes in small boxes, and only where there are marks.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from syclops._arrays.axes import Box, Shape, box_origin, box_shape, boxes, dense_strides
from syclops._backend import launch, memory
from syclops._backend.devices import Device
from syclops._backend.kernels import Kernel
from syclops._backend.launch import NO_FAULTS, Faults
from syclops._backend.memory import View
from syclops._kernel.declarations import Operation
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons import pieces
from syclops._skeletons.layout import plan_sweep
from syclops._skeletons.marks import Marks, boxes_with_marks, combined, row_shape
from syclops._skeletons.merge import Merger
from syclops._skeletons.reduce_launch import run_reduce
from syclops._skeletons.work import (
    STATE_BUDGET,
    Description,
    Work,
    describe,
    machine_of,
    make_kernel,
    names_of,
    new_states,
    own_states,
    state_items,
    strides_of,
)


class Amendment(NamedTuple):
    """Two declarations of one kernel file, with the same State."""

    sums: Work  # a reduction of each row
    results: Work  # as amend.cl describes


def amend(
    device: Device,
    amendment: Amendment,
    inputs: dict[str, View],
    out: View,
    axes: Shape,
    has_marks: Marks,
) -> Faults:
    """`out` has all the axes of the inputs."""
    row, results_of_row = row_shape(inputs["x"].shape, axes), row_shape(out.shape, axes)
    most_rows = min(
        pieces.SLOW_PIECE_ELEMENTS // max(1, math.prod(row)),
        STATE_BUDGET // (8 * amendment.sums.operation.state.words),
    )
    faults = NO_FAULTS
    for rows in boxes_with_marks(device, has_marks, row, most_rows):
        states = _sum_rows(device, amendment.sums, inputs, rows, row, axes, has_marks[rows])
        first_words = states._replace(shape=states.shape[:-1], strides=states.strides[:-1])
        for part in boxes(results_of_row, pieces.SLOW_PIECE_ELEMENTS):
            box = combined(rows, part, axes)
            views = _taken_by(amendment.results.operation, inputs, box)
            views |= {"sums": first_words.broadcast_to(box_shape(box)), "out": out.part(box)}
            faults = faults.merge(_run(device, amendment.results, views, out.shape, box))
    return faults


def _taken_by(operation: Operation, inputs: dict[str, View], box: Box) -> dict[str, View]:
    names = (*operation.operands, *operation.optional)
    return {name: view.part(box) for name, view in inputs.items() if name in names}


def _sum_rows(
    device: Device,
    work: Work,
    inputs: dict[str, View],
    rows: Box,
    row: Shape,
    axes: Shape,
    wanted: Marks,
) -> View:
    """The State of each row. That of a row which is not wanted has no terms."""
    sent, parts = memory.send(device, np.array(wanted)), []
    for part in boxes(row, pieces.SLOW_PIECE_ELEMENTS):
        box = combined(rows, part, axes)
        views = {
            **_taken_by(work.operation, inputs, box),
            "wanted": sent.broadcast_to(box_shape(box)),
        }
        parts.append(new_states(device, work.operation, *wanted.shape))
        run_reduce(device, work, views, axes, parts[-1], keep=True)
    if len(parts) == 1:
        return parts[0]
    stacked = np.stack([memory.fetch(device, part).reshape(1, -1) for part in parts])
    Merger(device, work, describe(views)).merge(memory.send(device, stacked), parts[0], keep=True)
    return parts[0]


def _run(device: Device, work: Work, views: dict[str, View], whole: Shape, box: Box) -> Faults:
    positions = dense_strides(whole, 1)
    kernel, job, fields, items = _prepare(
        device, work.operation, describe(views), box_shape(box), positions
    )
    first = sum(index * step for index, step in zip(box_origin(box), positions))
    buffers = {**views, "own": own_states(device, kernel, work.operation, items, 1)}
    packed = job.pack(**fields, first_position=first)
    return launch.run(device, kernel, buffers, packed + work.parameters, items)


@functools.lru_cache(maxsize=256)
def _prepare(
    device: Device, operation: Operation, operands: Description, shape: Shape, positions: Shape
) -> tuple[Kernel, Struct, dict[str, object], int]:
    names, machine = names_of(operands), machine_of(device)
    most_items = state_items(machine, operation.state.words)
    plan = functools.partial(plan_sweep, shape, strides_of(operands), positions, machine)
    numbers = dict.fromkeys(("tile_count", "tiles_per_team", "first_position"), LONG)
    first_layout = plan(1).layout
    job = Struct("AmendJob", layout=first_layout.struct(names), **numbers)
    added = ("sums", "out")
    kernel = make_kernel(device, "amend", operation, operands, job, (*names, "own"), added)
    layout, tiles_per_team, items = plan(kernel.work_group, most_items)
    fields: dict[str, object] = {
        "layout": layout.fields(names, first_layout.room),
        "tile_count": layout.tile_count,
        "tiles_per_team": tiles_per_team,
    }
    return kernel, job, fields, items
