"""The scatter skeleton: each result comes from the elements that have its label."""

import functools
import math
import operator
from typing import NamedTuple

import numpy as np

from syclops._arrays.axes import Shape, box_origin, boxes, dense_strides, format_index
from syclops._arrays.operands import Operand, take
from syclops._backend import memory
from syclops._backend.devices import Device
from syclops._backend.kernels import Kernel
from syclops._backend.launch import NO_FAULTS, Faults
from syclops._backend.memory import View
from syclops._kernel.declarations import Operation
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons.call import Call, Delivered
from syclops._skeletons.faults import Failure
from syclops._skeletons.layout import Machine, plan_sweep
from syclops._skeletons.merge import Merger
from syclops._skeletons.work import (
    STATE_BUDGET,
    Description,
    Work,
    describe,
    machine_of,
    make_kernel,
    names_of,
    new_states,
    run_jobs,
    strides_of,
    with_steps,
)

# A State takes so many terms before it must be settled.
MAX_TERMS = 1 << 28
_TABLE_BYTES = 40 << 20
_WINDOW_FIELDS = (
    "first_position",
    "groups",
    "row_size",
    "first_slot",
    "window",
    "copies",
    "pass_number",
)


class Table(NamedTuple):
    """Copies of a table of States, for a window of the groups. Each window reads every element."""

    copies: int
    window: int


def plan_table(elements: int, groups: int, machine: Machine, state_words: int) -> Table:
    state_bytes = 8 * state_words
    table_bytes = state_bytes * max(groups, 1)
    # Beyond a million groups the budget grows with them, which bounds the number of windows.
    budget = max(_TABLE_BYTES, _TABLE_BYTES * groups >> 20)
    affordable = min(STATE_BUDGET, 4 * elements) // table_bytes
    if machine.cpu_shape and elements >= 4 * groups:
        affordable = max(affordable, 2)  # a copy is a work-item there
    copies = max(1, min(machine.work_items(elements), affordable, 256))
    return Table(copies, max(1, min(groups, budget // (copies * state_bytes))))


def scatter_to_new(
    call: Call, work: Work, inputs: dict[str, Operand], labels: Operand, groups: int
) -> Delivered:
    x, device, operation = inputs["x"], call.device, work.operation
    rank = len(labels.shape)
    if labels.shape != x.shape[:rank] or (x.shape and not rank):
        raise ValueError(
            f"labels has shape {labels.shape}, but x has shape {x.shape}; give one label for each "
            "index of its first axis, or for each element"
        )
    row_shape = x.shape[rank:]
    row_size = math.prod(row_shape)
    if not 0 <= groups * max(row_size, 1) < 2**60:
        raise ValueError(f"num_groups must be from 0 to 2**60, not {groups}")
    result = call.new_result((groups, *row_shape), operation.out)
    if not row_size:  # no element has a label, but a bad one is still an error
        zeros = take(np.broadcast_to(np.zeros((), x.dtype.numpy), labels.shape))
        scatter_to_new(call, work, {"x": zeros}, labels, groups)
        return call.deliver(result)
    keys = call.place(labels)
    for _ in row_shape:
        keys = keys.with_axis(-1)
    views = {"labels": keys.broadcast_to(x.shape), **call.place_all(inputs, x.shape)}
    slots = groups * row_size
    copies, window = plan_table(x.size, slots, machine_of(device), operation.state.words)
    memory_for_tables = new_states(device, operation, copies, window)
    merger = Merger(device, work, describe({name: views[name] for name in inputs}))
    faults = NO_FAULTS
    for first in range(0, max(slots, 1), window):
        width = max(1, min(window, slots - first))
        tables = memory_for_tables._replace(shape=(copies, width, operation.state.words))
        merger.start(tables)
        bad_labels = _fill(device, work, views, merger, tables, _Window(first, groups, rank))
        if bad_labels.total:
            failure = Failure.of(bad_labels, labels.shape)
            raise ValueError(
                f"labels must lie in range({groups}), but the one at index "
                f"{format_index(failure.where)} is {memory.item(labels, failure.where)} "
                f"({failure.total // row_size} in all)"
            )
        if groups:
            faults = faults.merge(merger.merge(tables, result, keep=False, first_slot=first))
    work.explanation.check(faults, result.shape, result.dtype)
    return call.deliver(result)


class _Window(NamedTuple):
    first_slot: int
    groups: int
    rank: int  # of the labels. The axes after those make a row, which has a slot for each element.


def _fill(
    device: Device,
    work: Work,
    views: dict[str, View],
    merger: Merger,
    tables: View,
    part: _Window,
) -> Faults:
    """Add the elements of one window of slots to the tables. The faults are bad labels."""
    shape = views["x"].shape
    copies, window, _ = tables.shape
    faults = NO_FAULTS
    if 0 in shape:
        return faults
    rank, row_shape = part.rank, shape[part.rank :]
    positions = dense_strides(shape[:rank], 1) + (0,) * len(row_shape)
    slots = (0,) * rank + dense_strides(row_shape, 1)
    passes = max(each.scatter_passes for each in work.operation.accumulators.values())
    for number in range(passes):
        for box in boxes(shape, MAX_TERMS):
            parts = {name: view.part(box) for name, view in views.items()}
            kernel, job, sweep, items = _prepare(
                device, work.operation, describe(parts), parts["x"].shape, positions, slots, copies
            )
            position, slot = (
                sum(map(operator.mul, box_origin(box), each)) for each in (positions, slots)
            )
            if position or slot:
                merger.settle(tables)
            fields = job.pack(
                **sweep,
                first_position=position,
                groups=part.groups,
                row_size=math.prod(row_shape),
                first_slot=part.first_slot - slot,
                window=window,
                copies=copies,
                pass_number=number,
            )
            buffers = {**parts, "tables": tables}
            faults = faults.merge(run_jobs(device, kernel, work, buffers, [fields], items))
        if faults.total:
            break
    return faults


@functools.lru_cache(maxsize=1024)
def _prepare(
    device: Device,
    operation: Operation,
    operands: Description,
    shape: Shape,
    positions: Shape,
    slots: Shape,
    copies: int,
) -> tuple[Kernel, Struct, dict[str, object], int]:
    names, machine = names_of(operands), machine_of(device)
    plan = functools.partial(
        plan_sweep, shape, strides_of(operands), positions, machine, slots=slots
    )
    layout_struct = plan(1).layout.struct(names)
    fields = dict.fromkeys(("tile_count", "tiles_per_team", *_WINDOW_FIELDS), LONG)
    job = Struct("ScatterJob", layout=layout_struct, **fields)
    buffers = (*names, "tables")
    stepped = with_steps(operands, plan(1).layout.tiling.lane, math.prod(shape), machine)
    kernel = make_kernel(
        device,
        "scatter",
        operation,
        stepped,
        job,
        buffers,
        ("labels",),
        SCATTERS=True,
        HAS_ROWS=any(slots),
    )
    layout, tiles_per_team, items = plan(kernel.work_group, copies if machine.cpu_shape else 2**31)
    packed = layout_struct.pack(**layout.fields(names, layout.room))
    sweep = {"layout": packed, "tile_count": layout.tile_count, "tiles_per_team": tiles_per_team}
    return kernel, job, sweep, items
