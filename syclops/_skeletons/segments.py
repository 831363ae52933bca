"""The segments skeleton: each result comes from a run of elements between two offsets."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Axis, Shape, ceil_div, merge_axes
from syclops._arrays.operands import Operand
from syclops._backend import launch, memory
from syclops._backend.devices import Device
from syclops._backend.kernels import Kernel
from syclops._backend.memory import View
from syclops._kernel.declarations import Operation
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons.call import Call, Delivered
from syclops._skeletons.faults import FAULT_KINDS
from syclops._skeletons.layout import Machine, offsets, offsets_struct
from syclops._skeletons.map import copy
from syclops._skeletons.work import (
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

# One work-item merges all the parts of a segment.
_MOST_ITEMS = 8192
# A GPU's driver resets a long launch, so a longer path takes several.
_MOST_GPU_STEPS = 1 << 16
_CPU_BAND = 256  # columns


class Shares(NamedTuple):
    """Work-items take equal shares of a path that steps over every element and segment's end."""

    steps: int
    items: int
    at_once: int  # in one launch


def plan_shares(
    length: int, segments: int, machine: Machine, state_words: int, width: int = 1, bands: int = 1
) -> Shares:
    """Each band of columns has a path of its own, with so many `items`."""
    path, width = length + segments + 1, max(width, 1)
    affordable = state_items(machine, (1 + 2 * width) * state_words)
    wanted = min(machine.work_items(path * width * bands), affordable)
    steps = ceil_div(path, min(ceil_div(wanted, bands), _MOST_ITEMS))
    steps = steps if machine.cpu_shape else min(steps, _MOST_GPU_STEPS)
    items = ceil_div(path, steps)
    at_once = items * bands if machine.cpu_shape else min(wanted, _MOST_ITEMS, items * bands)
    return Shares(steps, items, at_once)


def segments_to_new(
    call: Call,
    work: Work,
    inputs: dict[str, Operand],
    bounds: Operand,
    order: NDArray[np.int64] | None = None,
) -> Delivered:
    """With an `order`, the rows are taken as `x[order]` has them."""
    x, device, operation = inputs["x"], call.device, work.operation
    if not x.shape or len(bounds.shape) != 1 or bounds.size == 0:
        raise ValueError(
            f"x must have an axis, and offsets must be 1-d with one more entry than there are "
            f"segments; their shapes are {x.shape} and {bounds.shape}"
        )
    length, segments = x.shape[0], bounds.size - 1
    result = call.new_result((segments, *x.shape[1:]), operation.out)
    views = {
        name: _as_matrix(device, view) for name, view in call.place_all(inputs, x.shape).items()
    }
    views["offsets"] = call.place(bounds).with_axis(-1)
    prepared = _prepare(
        device, operation, describe(views), views["x"].shape, segments, order is not None
    )
    kernel, shares, passes = prepared.kernel, prepared.shares, prepared.passes
    buffers = {
        **views,
        "target": result,
        "order": memory.nothing(device) if order is None else memory.send(device, order),
        "ends": new_states(device, operation, prepared.end_states),
        "own": own_states(device, kernel, operation, shares.at_once, 1),
    }
    faults = launch.NO_FAULTS
    for jobs in passes:
        faults = faults.merge(run_jobs(device, kernel, work, buffers, jobs, shares.at_once))
        if faults.first < 0:  # a bad offset has a position below zero, and so comes first
            index = faults.first // FAULT_KINDS + bounds.size
            raise ValueError(
                f"offsets must not decrease, and must lie in 0..{length}, but the one at index "
                f"{index} is {memory.item(bounds, (index,))}"
            )
    work.explanation.check(faults, result.shape, result.dtype)
    return call.deliver(result)


def _as_matrix(device: Device, view: View) -> View:
    """With all axes but the first made one, by a copy if they do not lie so."""
    length, *row_shape = view.shape
    axes = merge_axes(Axis(n, (step,)) for n, step in zip(row_shape, view.strides[1:]))
    if len(axes) > 1 and 0 not in view.shape:
        dense = memory.allocate(device, view.shape, view.dtype)
        copy(device, view, dense)
        return _as_matrix(device, dense)
    step = axes[0].strides[0] if axes else 0
    return view._replace(shape=(length, math.prod(row_shape)), strides=(view.strides[0], step))


class _Prepared(NamedTuple):
    kernel: Kernel
    shares: Shares
    passes: list[list[bytes]]
    end_states: int


@functools.lru_cache(maxsize=1024)
def _prepare(
    device: Device,
    operation: Operation,
    operands: Description,
    shape: Shape,
    segments: int,
    has_order: bool,
) -> _Prepared:
    names, machine, (length, columns) = names_of(operands), machine_of(device), shape
    width = min(columns, _CPU_BAND if machine.cpu_shape else machine.lanes)
    bands = max(1, ceil_div(columns, max(width, 1)))
    shares = plan_shares(length, segments, machine, operation.state.words, width, bands)
    items = shares.items * bands
    sizes = {"length": length, "segments": segments, "share": shares.steps, "shares": shares.items}
    sizes |= {"columns": columns, "width": width}
    fields = dict.fromkeys((*sizes, "joining", "first_item", "end_item"), LONG)
    job = Struct(
        "SegmentsJob", stride=offsets_struct(names), across=offsets_struct(names), **fields
    )
    buffers = (*names, "target", "ends", "own", "order")
    kernel = make_kernel(
        device,
        "segments",
        operation,
        operands,
        job,
        buffers,
        ("offsets",),
        HAS_ROWS=columns != 1,
        HAS_ORDER=has_order,
    )
    down, across = zip(*strides_of(operands))
    pack = functools.partial(
        job.pack, stride=offsets(names, [*down, 1]), across=offsets(names, across), **sizes
    )
    passes = [
        [
            pack(joining=joining, first_item=n, end_item=min(n + shares.at_once, items))
            for n in range(0, items, shares.at_once)
        ]
        for joining in ((False, True) if shares.items > 1 else (False,))
    ]
    return _Prepared(kernel, shares, passes, 2 * items * width if shares.items > 1 else 0)
