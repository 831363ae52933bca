"""The scan skeleton: each result comes from the elements of its line up to itself."""

import functools
import math
from typing import NamedTuple

import numpy as np

from syclops._arrays.axes import Shape, dense_strides, memory_order, single_axis
from syclops._arrays.operands import Operand
from syclops._backend import launch, memory
from syclops._backend.devices import Device
from syclops._backend.kernels import Kernel
from syclops._backend.launch import NO_FAULTS, Faults
from syclops._backend.memory import View
from syclops._kernel.declarations import Operation
from syclops._kernel.structs import Struct
from syclops._skeletons import pieces
from syclops._skeletons.call import Call, Delivered
from syclops._skeletons.faults import Failure
from syclops._skeletons.lines import TASKS, Limits, Lines, plan_lines, strip
from syclops._skeletons.map import copy
from syclops._skeletons.merge import Merger
from syclops._skeletons.reduce_launch import Prepared, prepare_spans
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
    run_jobs,
    state_items,
    strides_of,
)


def scan_to_new(
    call: Call, work: Work, inputs: dict[str, Operand], axis: int, initial: np.generic | None
) -> Delivered:
    """An `initial` value goes in front of each line."""
    shape = inputs["x"].shape
    axis = single_axis(axis, len(shape))
    views = call.place_all(inputs, shape)
    strides = views["x"].strides
    order = memory_order(strides) if all(strides) else None
    skipped = 0 if initial is None else 1
    result = call.new_result(_with(shape, axis, shape[axis] + skipped), work.operation.out, order)
    if initial is not None:
        front = result._replace(shape=_with(shape, axis, 1))
        copy(call.device, memory.send(call.device, np.asarray(initial)), front)
    rest = result._replace(shape=shape, offset=result.offset + skipped * result.strides[axis])
    faults = run_scan(call.device, work, views, axis, rest)
    if faults.total:
        failure = Failure.of(faults, shape)
        in_result = _with(failure.where, axis, failure.where[axis] + skipped)
        raise work.explanation.error(failure._replace(where=in_result), result.dtype)
    return call.deliver(result)


def _with(numbers: Shape, axis: int, number: int) -> Shape:
    return (*numbers[:axis], number, *numbers[axis + 1 :])


def run_scan(device: Device, work: Work, inputs: dict[str, View], axis: int, out: View) -> Faults:
    if 0 in out.shape:
        launch.require_kernels(device)
        return NO_FAULTS
    views, operation = {**inputs, "out": out}, work.operation
    kernel, lines, jobs, totals = _prepare(device, operation, describe(views), out.shape, axis)
    before = memory.nothing(device)
    if totals:
        before = new_states(device, operation, lines.tasks.spans, lines.tasks.lines)
        totals.launch(device, work, views, before)
        Merger(device, work, describe(inputs)).prefix(before)
    buffers = {
        **views,
        "before": before,
        "own": own_states(device, kernel, operation, lines.items, 2),
    }
    return run_jobs(device, kernel, work, buffers, jobs, lines.items)


class _Scan(NamedTuple):
    kernel: Kernel
    lines: Lines
    jobs: list[bytes]
    totals: Prepared | None  # what comes first, if lines have several spans


@functools.lru_cache(maxsize=1024)
def _prepare(
    device: Device, operation: Operation, operands: Description, shape: Shape, axis: int
) -> _Scan:
    machine, names, words = machine_of(device), names_of(operands), operation.state.words
    spans = STATE_BUDGET // (8 * words * (math.prod(shape) // shape[axis]))
    # Each work-item scans spans of its own, so no team waits at a barrier for a slow value.
    limits = Limits(state_items(machine, 2 * words), spans, 1)
    if pieces.is_cut(device, shape):
        limits = limits._replace(launch=pieces.PIECE_ELEMENTS)
    lines = plan_lines(
        shape, strides_of(operands), (axis,), dense_strides(shape, 1), machine, limits
    )
    job = Struct("ScanJob", layout=lines.layout.struct(names), tasks=TASKS)
    buffers = (*names, "before", "own")
    defines = {"ACROSS": lines.across, "STRIP": strip(machine)}
    kernel = make_kernel(device, "scan", operation, operands, job, buffers, ("out",), **defines)
    layout = lines.layout.fields(names, lines.layout.room)
    packed = [job.pack(layout=layout, tasks=tasks._asdict()) for tasks in lines.launches()]
    totals = prepare_spans(device, operation, operands, lines) if lines.tasks.spans > 1 else None
    return _Scan(kernel, lines, packed, totals)
