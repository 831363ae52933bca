"""The map skeleton: each element of the result comes from the same element of each input."""

import functools
import math
from typing import Any, NamedTuple

from syclops._arrays.axes import Axis, Shape, dense_strides, memory_order, merge_axes
from syclops._arrays.dtypes import DType
from syclops._arrays.operands import Operand
from syclops._engine import faults, launch, memory
from syclops._engine.call import Call
from syclops._engine.devices import Device
from syclops._engine.faults import Explanation
from syclops._engine.launch import Kernel, load_kernel
from syclops._engine.layout import (
    Description,
    Layout,
    Machine,
    Tiling,
    ceil_div,
    describe,
    pack_layout,
    pack_origin,
    pack_words,
    pop_axis,
    power_of_two,
    specialise,
)
from syclops._engine.memory import View
from syclops._engine.source import Operation

# An `out` of this size would only push the inputs out of the CPU's cache, so stores bypass it.
# Not so a new result, whose pages are in the cache from having just been zeroed.
_STREAMING_BYTES = 8 << 20
_COPY = Operation("copy.cl")


class Map(NamedTuple):
    """An elementwise operation. `explanation` is None if no value can fail."""

    operation: Operation
    explanation: Explanation | None = None
    parameters: bytes = bytes(8)


def map_to_new(
    call: Call, work: Map, inputs: dict[str, Operand], shape: Shape, dtype: DType
) -> Any:
    views = call.place_all(inputs, shape)
    result = call.new_result(shape, dtype, shared_order(views, shape))
    run_map(call.device, work, views, result)
    return call.deliver(result)


def map_into(call: Call, work: Map, inputs: dict[str, Operand], out: Operand) -> None:
    """Fill `out`, which may overlap the inputs, or raise and leave it as it was."""
    device, shape = call.device, out.shape
    call.check_result(out.dtype)
    views = call.place_all(inputs, shape)
    target = call.place(out) if memory.is_reachable(device, out) else None
    if target and not any(_clobbers(target, view) for view in views.values()):
        if work.explanation:
            run_map(device, work, views, target, write=False)
        stream = out.size * out.dtype.size >= _STREAMING_BYTES
        run_map(device, work, views, target, stream=stream)
        return
    result = memory.allocate(device, shape, out.dtype, memory_order(out.array.strides))
    run_map(device, work, views, result)
    if target:
        copy(device, result, target)
    else:
        out.array[...] = memory.fetch(device, result)


def copy(device: Device, source: View, target: View) -> None:
    """Copy between views of one dtype, broadcasting the source."""
    run_map(device, Map(_COPY), {"x": source.broadcast_to(target.shape)}, target)


def run_map(
    device: Device,
    work: Map,
    inputs: dict[str, View],
    out: View,
    *,
    write: bool = True,
    stream: bool = False,
) -> None:
    views, may_fail = {**inputs, "out": out}, work.explanation is not None
    kernel, layout, items = _prepare(device, work.operation, describe(views), out.shape, may_fail)
    if 0 in out.shape:
        return
    job = pack_origin(views.values()) + layout + pack_words(write, stream) + work.parameters
    report = launch.run(device, kernel, [*views.values()], job, items)
    if work.explanation and (fault := faults.parse_report(report, out.shape)):
        raise work.explanation.error(fault)


@functools.lru_cache(maxsize=1024)
def _prepare(
    device: Device,
    operation: Operation,
    operands: Description,
    shape: Shape,
    positions: bool,
) -> tuple[Kernel, bytes, int]:
    """All of a launch but its addresses: the kernel, the fixed part of its Job, its work-items."""
    machine, strides = Machine.of(device), [operand[3] for operand in operands]
    layout, teams = _plan(shape, strides, positions, machine, 1)
    kernel = load_kernel(
        device, specialise("map.cl", operation, operands, machine, layout.axes), "map"
    )
    if kernel.group_size > 1:
        layout, teams = _plan(shape, strides, positions, machine, kernel.group_size)
    shares = pack_words(layout.tile_count, ceil_div(layout.tile_count, teams))
    return kernel, layout.packed + shares, teams * layout.team


def _plan(
    shape: Shape, strides: list[Shape], positions: bool, machine: Machine, group_size: int
) -> tuple[Layout, int]:
    """The layout and the number of teams. The last strides are the result's, and set the order."""
    unused = (0,) * len(shape)
    columns = (*strides, dense_strides(shape, 1) if positions else unused, unused)
    axes = merge_axes(
        Axis(max(shape[axis], 1), tuple(column[axis] for column in columns))
        for axis in memory_order(strides[-1])
    )
    lane = pop_axis(axes, len(columns))
    transposed = _bring_transposed_axis_last(axes, lane, len(strides))
    row = pop_axis(axes, len(columns))
    if lane.extent < min(machine.lanes // 2, row.extent):
        row, lane, transposed = lane, row, True

    items = machine.work_items(math.prod(shape))
    widest = 16 if transposed and row.extent > 16 else group_size
    team_columns = power_of_two(ceil_div(lane.extent, machine.lanes), min(widest, group_size))
    team_rows = power_of_two(row.extent, group_size // team_columns)
    if machine.cpu_shape:
        # Each column of a transposed operand is a cache line, and all may share one cache set.
        area = 1 << 14
        tile_columns = max(32, area // power_of_two(row.extent, area)) if transposed else area
    else:
        area = 4 * group_size * machine.lanes
        tile_columns = team_columns * machine.lanes * (1 if transposed else 4)
    tile_columns = min(tile_columns, lane.extent)
    tiling = Tiling(row, lane, max(area // tile_columns, team_rows), tile_columns)
    tile_axes = [*axes, tiling.row_tiles(), tiling.column_tiles()]
    layout = pack_layout(tiling, tile_axes, (team_rows, team_columns))
    return layout, min(layout.tile_count, ceil_div(items, layout.team))


def _bring_transposed_axis_last(axes: list[Axis], lane: Axis, operands: int) -> bool:
    """If an operand runs through memory along another axis than the lanes, make that the rows."""
    for operand in range(operands):
        steps = [abs(axis.strides[operand]) or math.inf for axis in axes]
        if steps and min(steps) < abs(lane.strides[operand]):
            axes.append(axes.pop(steps.index(min(steps))))
            return True
    return False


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
