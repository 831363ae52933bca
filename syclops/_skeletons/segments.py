"""The segments skeleton: each result comes from a run of elements between two offsets."""

import functools
from typing import NamedTuple

from syclops._arrays.axes import ceil_div
from syclops._arrays.operands import Operand
from syclops._backend import launch, memory
from syclops._backend.devices import Device
from syclops._backend.kernels import Kernel
from syclops._kernel.declarations import Operation
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons.call import Call, Delivered
from syclops._skeletons.faults import FAULT_KINDS
from syclops._skeletons.layout import Machine, offsets, offsets_struct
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


class Shares(NamedTuple):
    """Work-items take equal shares of a path that steps over every element and segment's end."""

    steps: int
    items: int
    at_once: int  # in one launch


def plan_shares(length: int, segments: int, machine: Machine, state_words: int) -> Shares:
    path = length + segments + 1
    items = min(machine.work_items(path), state_items(machine, 3 * state_words), _MOST_ITEMS)
    steps = min(ceil_div(path, items), path if machine.cpu_shape else _MOST_GPU_STEPS)
    return Shares(steps, ceil_div(path, steps), min(items, ceil_div(path, steps)))


def segments_to_new(
    call: Call, work: Work, inputs: dict[str, Operand], bounds: Operand
) -> Delivered:
    x, device, operation = inputs["x"], call.device, work.operation
    if len(x.shape) != 1 or len(bounds.shape) != 1 or bounds.size == 0:
        raise ValueError(
            f"x must be 1-d, and offsets 1-d with one more entry than there are segments; their "
            f"shapes are {x.shape} and {bounds.shape}"
        )
    result = call.new_result((bounds.size - 1,), operation.out)
    views = {**call.place_all(inputs, x.shape), "offsets": call.place(bounds)}
    kernel, shares, passes = _prepare(device, operation, describe(views), x.size, bounds.size - 1)
    buffers = {
        **views,
        "target": result,
        "ends": new_states(device, operation, shares.items, 2),
        "own": own_states(device, kernel, operation, shares.at_once, 1),
    }
    faults = launch.NO_FAULTS
    for jobs in passes:
        faults = faults.merge(run_jobs(device, kernel, work, buffers, jobs, shares.at_once))
        if faults.first < 0:  # a bad offset has a position below zero, and so comes first
            index = faults.first // FAULT_KINDS + bounds.size
            raise ValueError(
                f"offsets must not decrease, and must lie in 0..{x.size}, but the one at index "
                f"{index} is {memory.item(bounds, (index,))}"
            )
    work.explanation.check(faults, result.shape, result.dtype)
    return call.deliver(result)


@functools.lru_cache(maxsize=1024)
def _prepare(
    device: Device, operation: Operation, operands: Description, length: int, segments: int
) -> tuple[Kernel, Shares, list[list[bytes]]]:
    names = names_of(operands)
    shares = plan_shares(length, segments, machine_of(device), operation.state.words)
    sizes = {"length": length, "segments": segments, "share": shares.steps, "items": shares.items}
    fields = dict.fromkeys((*sizes, "joining", "first_item", "end_item"), LONG)
    job = Struct("SegmentsJob", stride=offsets_struct(names), **fields)
    buffers = (*names, "target", "ends", "own")
    kernel = make_kernel(device, "segments", operation, operands, job, buffers, ("offsets",))
    stride = offsets(names, [*(step for (step,) in strides_of(operands)), 1])
    pack = functools.partial(job.pack, stride=stride, **sizes)
    passes = [
        [
            pack(joining=joining, first_item=n, end_item=min(n + shares.at_once, shares.items))
            for n in range(0, shares.items, shares.at_once)
        ]
        for joining in ((False, True) if shares.items > 1 else (False,))
    ]
    return kernel, shares, passes
