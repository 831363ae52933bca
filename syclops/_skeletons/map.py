"""The map skeleton: each element of the result comes from the same element of each input."""

import functools

from syclops._arrays.axes import Shape, dense_strides, memory_order
from syclops._arrays.operands import Operand
from syclops._backend import launch, memory
from syclops._backend.devices import Device
from syclops._backend.launch import Kernel
from syclops._backend.memory import View
from syclops._kernel.declarations import Operation
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons.call import Call
from syclops._skeletons.layout import plan_sweep
from syclops._skeletons.work import (
    Description,
    Work,
    describe,
    machine_of,
    make_kernel,
    names_of,
    strides_of,
)
from syclops.typing import Result

# An `out` of this size would only push the inputs out of the CPU's cache, so stores bypass it.
# Not so a new result, whose pages are in the cache from having just been zeroed.
_STREAMING_BYTES = 8 << 20
_COPY = Work(Operation("_skeletons/copy.cl"))


def map_to_new(call: Call, work: Work, inputs: dict[str, Operand], shape: Shape) -> Result:
    views = call.place_all(inputs, shape)
    result = call.new_result(shape, work.operation.out, shared_order(views, shape))
    run_map(call.device, work, views, result)
    return call.deliver(result)


def map_into(call: Call, work: Work, inputs: dict[str, Operand], out: Operand) -> None:
    """Fill `out`, which may overlap the inputs, or raise and leave it as it was."""
    device, shape = call.device, out.shape
    call.check_result(out.dtype)
    views = call.place_all(inputs, shape)
    target = call.place(out) if memory.is_reachable(device, out) else None
    if target and not any(_clobbers(target, view) for view in views.values()):
        stream = out.size * out.dtype.size >= _STREAMING_BYTES
        run_map(device, work, views, target, rehearse=True, stream=stream)
        return
    result = memory.allocate(device, shape, out.dtype, memory_order(out.array.strides))
    run_map(device, work, views, result)
    if target:
        copy(device, result, target)
    else:
        out.array[...] = memory.fetch(device, result)


def copy(device: Device, source: View, target: View) -> None:
    """Copy between views of one dtype, broadcasting the source."""
    run_map(device, _COPY, {"x": source.broadcast_to(target.shape)}, target)


def run_map(
    device: Device,
    work: Work,
    inputs: dict[str, View],
    out: View,
    *,
    rehearse: bool = False,
    stream: bool = False,
) -> None:
    """With `rehearse`, a kernel that can fault first runs without writing."""
    views = {**inputs, "out": out}
    kernel, jobs, items = _prepare(
        device, work.operation, describe(views), out.shape, rehearse, stream
    )
    for job in jobs:
        faults = launch.run(device, kernel, views, job + work.parameters, items)
        work.explanation.check(faults, out.shape, out.dtype)


@functools.lru_cache(maxsize=1024)
def _prepare(
    device: Device,
    operation: Operation,
    operands: Description,
    shape: Shape,
    rehearse: bool,
    stream: bool,
) -> tuple[Kernel, list[bytes], int]:
    names, strides, machine = names_of(operands), strides_of(operands), machine_of(device)
    positions = dense_strides(shape, 1)
    # Numbering the elements can keep axes from merging, so this plan has the most.
    sweep = plan_sweep(shape, strides, positions, machine, 1)
    fields = dict.fromkeys(("tile_count", "tiles_per_team", "write", "stream"), LONG)
    job = Struct("MapJob", layout=sweep.layout.struct(names), **fields)
    kernel = make_kernel(device, "map", operation, operands, job, names, ("out",))
    layout, tiles_per_team, items = plan_sweep(
        shape, strides, positions if kernel.can_fault else None, machine, kernel.work_group
    )
    passes = [] if 0 in shape else [False, True] if rehearse and kernel.can_fault else [True]
    jobs = [
        job.pack(
            layout=layout.fields(names, sweep.layout.room),
            tile_count=layout.tile_count,
            tiles_per_team=tiles_per_team,
            write=write,
            stream=stream,
        )
        for write in passes
    ]
    return kernel, jobs, items


def shared_order(views: dict[str, View], shape: Shape) -> Shape | None:
    """The memory order of the full-sized inputs if they agree, which the result then follows."""
    if len(shape) < 2:
        return None
    orders = {
        memory_order(view.strides)
        for view in views.values()
        if all(stride or extent == 1 for stride, extent in zip(view.strides, shape))
    }
    return orders.pop() if len(orders) == 1 else None


def _clobbers(target: View, source: View) -> bool:
    """Whether writing an element of `target` may change another element of `source`."""
    (low, high), (source_low, source_high) = target.byte_range(), source.byte_range()
    if high <= source_low or source_high <= low:
        return False
    return (low, high, target.strides) != (source_low, source_high, source.strides)
