"""The map skeleton: each element of the result comes from the same element of each input."""

import functools
import math
from collections.abc import Iterable

import numpy as np

from syclops._arrays.axes import Shape, box_shape, dense_strides, memory_order
from syclops._arrays.operands import Operand, take
from syclops._backend import launch, memory, pool
from syclops._backend.devices import Device
from syclops._backend.kernels import Kernel
from syclops._backend.launch import NO_FAULTS, Faults
from syclops._backend.memory import View
from syclops._kernel.declarations import Operation
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons import pieces
from syclops._skeletons.call import Call, Delivered
from syclops._skeletons.folding import plan_fold
from syclops._skeletons.layout import Tiling, plan_sweep
from syclops._skeletons.work import (
    Description,
    Work,
    describe,
    machine_of,
    make_kernel,
    names_of,
    strides_of,
    with_steps,
)
from syclops.typing import Out

# An `out` of this size would only push the inputs out of the CPU's cache, so stores bypass it.
# Not so a result too large for the pool, whose pages are cached from having just been zeroed.
_STREAMING_BYTES = 8 << 20
_STREAMED_ROW = 1 << 10
_WORTH_TURNING = 1 << 18
_LEAST_ALLOWANCE = 4
_COPY = Work(Operation("_skeletons/copy.cl", can_fault=False))


def map_to_new(call: Call, work: Work, inputs: dict[str, Operand], shape: Shape) -> Delivered:
    if pieces.is_cut(call.device, shape):
        return _map_in_pieces(call, work, inputs, shape, on_device=bool(call.usm_type))
    views = call.place_all(inputs, shape)
    result = call.new_result(shape, work.operation.out, shared_order(views.values(), shape))
    nbytes = math.prod(shape) * result.dtype.size
    is_pooled = call.usm_type is not None and nbytes <= pool.LARGEST
    run_map(call.device, work, views, result, stream=is_pooled and nbytes >= _STREAMING_BYTES)
    return call.deliver(result)


def map_to(
    call: Call,
    work: Work,
    inputs: dict[str, Operand],
    shape: Shape,
    out: Out | None,
    target: Operand | None,
) -> Delivered:
    """`out` is the user's argument, and `target` is what `take_out` made of it."""
    if target is None:
        return map_to_new(call, work, inputs, shape)
    _map_into(call, work, inputs, target)
    return out


def _map_into(call: Call, work: Work, inputs: dict[str, Operand], out: Operand) -> None:
    """Fill `out`, which may overlap the inputs, or raise and leave it as it was."""
    device, shape = call.device, out.shape
    if pieces.is_cut(device, shape):
        whole = take(_map_in_pieces(call, work, inputs, shape, on_device=out.on_device))
        if not out.on_device:
            out.array[...] = memory.to_host(whole)
            return
        for box, _ in pieces.pieces(shape):
            copy(device, call.place(whole).part(box), call.place(out).part(box))
        return
    views = call.place_all(inputs, shape)
    target = call.place(out) if memory.is_reachable(device, out) else None
    # What a GPU postpones, it reads again.
    rereads = work.operation.has_slow_lanes and not device.cpu_shape
    clashes = _overlaps if rereads else _clobbers
    if target and not any(clashes(target, view) for view in views.values()):
        stream = out.size * out.dtype.size >= _STREAMING_BYTES
        run_map(device, work, views, target, rehearse=True, stream=stream)
        return
    result = memory.allocate(device, shape, out.dtype, memory_order(out.array.strides))
    run_map(device, work, views, result)
    if target:
        copy(device, result, target)
    else:
        out.array[...] = memory.fetch(device, result)


def _map_in_pieces(
    call: Call, work: Work, inputs: dict[str, Operand], shape: Shape, *, on_device: bool
) -> Delivered:
    dtype, faults = work.operation.out, NO_FAULTS
    result = call.new_result(shape, dtype) if on_device else np.empty(shape, dtype.numpy)
    for box, first in pieces.pieces(shape):
        piece_shape = box_shape(box)
        if isinstance(result, View):
            out = result.part(box)
        else:
            out = memory.allocate(call.device, piece_shape, dtype)
        views = {**call.place_all(pieces.parts(inputs, box), piece_shape), "out": out}
        faults = faults.merge(pieces.moved(_run(call.device, work, views, stream=False), first))
        if not isinstance(result, View):
            result[box] = memory.fetch(call.device, out)
    work.explanation.check(faults, shape, dtype)
    return call.deliver(result) if isinstance(result, View) else result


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
    views, operation = {**inputs, "out": out}, work.operation
    if rehearse and operation.can_fault and operation.is_rehearsed:
        faults = _run(device, work, views, stream, write=False)
        work.explanation.check(faults, out.shape, out.dtype)
    work.explanation.check(_run(device, work, views, stream), out.shape, out.dtype)


def _run(
    device: Device, work: Work, views: dict[str, View], stream: bool, write: bool = True
) -> Faults:
    shape = views["out"].shape
    if len(shape) > 1 and (fold := plan_fold(shape, describe(views), machine_of(device))):
        # The parts number their elements otherwise, so the plain walk must find any faults.
        parts = fold.parts(views, functools.partial(_repeated, device))
        if not sum(_launch(device, work, part, stream, write).total for part in parts):
            return NO_FAULTS
        write = False
    return _launch(device, work, views, stream, write)


def _repeated(device: Device, view: View) -> View:
    """A dense copy of a matrix whose rows are all the same one."""
    dense = memory.allocate(device, view.shape, view.dtype)
    copy(device, view, dense)
    return dense


def _launch(
    device: Device, work: Work, views: dict[str, View], stream: bool, write: bool
) -> Faults:
    shape, has_lookup = views["out"].shape, work.lookup is not None
    kernel, job, items = _prepare(
        device, work.operation, describe(views), shape, write, stream, has_lookup
    )
    if 0 in shape:
        return NO_FAULTS
    buffers = {**views, "lookup": work.lookup} if work.lookup else views
    faults = launch.run(device, kernel, buffers, job + work.parameters, items)
    if not faults.total or not work.operation.has_slow_lanes or not _is_rationed(device, shape):
        return faults
    # Some of those may only be slow elements, beyond what one launch was allowed.
    faults = NO_FAULTS
    for box, first in pieces.slow_pieces(shape):
        part = {name: view.part(box) for name, view in views.items()}
        faults = faults.merge(pieces.moved(_run(device, work, part, stream, write), first))
    return faults


def _is_rationed(device: Device, shape: Shape) -> bool:
    return not device.cpu_shape and math.prod(shape) > pieces.SLOW_PIECE_ELEMENTS


@functools.lru_cache(maxsize=1024)
def _prepare(
    device: Device,
    operation: Operation,
    operands: Description,
    shape: Shape,
    write: bool,
    stream: bool,
    has_lookup: bool,
) -> tuple[Kernel, bytes, int]:
    names, strides, machine = names_of(operands), strides_of(operands), machine_of(device)
    positions = dense_strides(shape, 1)
    # Numbering the elements can keep axes from merging, so this plan has the most.
    sweep = plan_sweep(shape, strides, positions, machine, 1)
    fields = dict.fromkeys(("tile_count", "tiles_per_team", "write", "allowance"), LONG)
    job = Struct("MapJob", layout=sweep.layout.struct(names), **fields)
    turned = _turned(operands, sweep.layout.tiling) if machine.cpu_shape else {}
    side = 0
    if turned:  # a square tile of the widest of them should fit the cache
        side = 256 if max(turned.values()) <= 2 else 128
    else:
        operands = with_steps(operands, sweep.layout.tiling.lane, math.prod(shape), machine)
    defines = {"TURNED_SIDE": side, "HAS_LOOKUP": has_lookup, "CAN_FAULT": operation.can_fault}
    # The tails of short rows are stored through the cache, and the two ways do not mix well.
    has_long_rows = sweep.layout.tiling.lane.extent >= _STREAMED_ROW
    defines["STREAMS"] = stream and machine.cpu_shape and has_long_rows
    buffers = (*names, "lookup") if has_lookup else names
    kernel = make_kernel(
        device, "map", operation, operands, job, buffers, ("out",), tuple(turned), **defines
    )
    layout, tiles_per_team, items = plan_sweep(
        shape,
        strides,
        positions if operation.can_fault or side else None,
        machine,
        kernel.work_group,
        side=side,
    )
    # With a few each, work-items seldom run out by chance, even if they are very many.
    share = max(_LEAST_ALLOWANCE, pieces.SLOW_PIECE_ELEMENTS // items)
    packed = job.pack(
        layout=layout.fields(names, sweep.layout.room),
        tile_count=layout.tile_count,
        tiles_per_team=tiles_per_team,
        write=write,
        allowance=share if _is_rationed(device, shape) else pieces.SLOW_PIECE_ELEMENTS,
    )
    return kernel, packed, items


def _turned(operands: Description, tiling: Tiling) -> dict[str, int]:
    """The inputs whose runs go down a tile, with their sizes, if that is worth a kernel."""
    row, lane = tiling.row, tiling.lane
    if min(row.extent, lane.extent) < 64 or row.extent * lane.extent < _WORTH_TURNING:
        return {}
    inputs = operands[:-1]
    return {
        operand.name: operand.dtype.size
        for operand, down, across in zip(inputs, row.strides, lane.strides)
        if down == operand.dtype.size and abs(across) > down
    }


def shared_order(views: Iterable[View], shape: Shape) -> Shape | None:
    """The memory order of the full-sized inputs if they agree, which the result then follows."""
    return _shared_order(tuple([view.strides for view in views]), shape) if shape[1:] else None


@functools.lru_cache(maxsize=1024)
def _shared_order(each_strides: tuple[Shape, ...], shape: Shape) -> Shape | None:
    orders = {
        memory_order(strides)
        for strides in each_strides
        if all(stride or extent == 1 for stride, extent in zip(strides, shape))
    }
    return orders.pop() if len(orders) == 1 else None


def _clobbers(target: View, source: View) -> bool:
    """Whether writing an element of `target` may change another element of `source`."""
    is_same = target.byte_range() == source.byte_range() and target.strides == source.strides
    return _overlaps(target, source) and not is_same


def _overlaps(target: View, source: View) -> bool:
    (low, high), (source_low, source_high) = target.byte_range(), source.byte_range()
    return source_low < high and low < source_high
