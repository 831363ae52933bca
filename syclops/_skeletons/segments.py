"""The segments skeleton: each result comes from a run of elements between two offsets."""

import functools
from typing import NamedTuple

from syclops._arrays.operands import Operand
from syclops._backend import launch, memory
from syclops._backend.devices import Device
from syclops._backend.launch import Kernel
from syclops._kernel.declarations import Operation
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons.call import Call
from syclops._skeletons.faults import FAULT_KINDS
from syclops._skeletons.layout import Machine, ceil_div, offsets, offsets_struct
from syclops._skeletons.work import (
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
from syclops.typing import Result

# One work-item merges all the parts of a segment.
_MOST_ITEMS = 8192


class Shares(NamedTuple):
    """Work-items take equal shares of a path that steps over every element and segment's end."""

    steps: int
    items: int


def plan_shares(length: int, segments: int, machine: Machine, state_words: int) -> Shares:
    path = length + segments + 1
    items = min(machine.work_items(path), state_items(machine, 3 * state_words), _MOST_ITEMS)
    steps = ceil_div(path, items)
    return Shares(steps, ceil_div(path, steps))


def segments_to_new(call: Call, work: Work, inputs: dict[str, Operand], bounds: Operand) -> Result:
    x, device, operation = inputs["x"], call.device, work.operation
    if len(x.shape) != 1 or len(bounds.shape) != 1 or bounds.size == 0:
        raise ValueError(
            f"x must be 1-d, and offsets 1-d with one more entry than there are segments; their "
            f"shapes are {x.shape} and {bounds.shape}"
        )
    result = call.new_result((bounds.size - 1,), operation.out)
    views = {**call.place_all(inputs, x.shape), "offsets": call.place(bounds)}
    kernel, items, jobs = _prepare(device, operation, describe(views), x.size, bounds.size - 1)
    buffers = {
        **views,
        "target": result,
        "ends": new_states(device, operation, items, 2),
        "own": own_states(device, kernel, operation, items, 1),
    }
    faults = launch.NO_FAULTS
    for job in jobs:
        faults = faults.merge(launch.run(device, kernel, buffers, job + work.parameters, items))
        if faults.first < 0:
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
) -> tuple[Kernel, int, list[bytes]]:
    names = names_of(operands)
    steps, items = plan_shares(length, segments, machine_of(device), operation.state.words)
    sizes = {"length": length, "segments": segments, "share": steps, "items": items}
    job = Struct(
        "SegmentsJob", stride=offsets_struct(names), joining=LONG, **dict.fromkeys(sizes, LONG)
    )
    buffers = (*names, "target", "ends", "own")
    kernel = make_kernel(device, "segments", operation, operands, job, buffers, ("offsets",))
    stride = offsets(names, [*(step for (step,) in strides_of(operands)), 1])
    passes = (False, True) if items > 1 else (False,)
    return kernel, items, [job.pack(stride=stride, joining=joining, **sizes) for joining in passes]
