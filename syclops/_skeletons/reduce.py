"""The reduce skeleton: each result comes from one line of elements, taken in any order."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Box, Shape, box_shape, reduced_shape, whole_box
from syclops._arrays.dtypes import DType
from syclops._arrays.operands import Operand, take
from syclops._backend import memory
from syclops._backend.devices import Device
from syclops._backend.launch import NO_FAULTS, Faults
from syclops._backend.memory import View
from syclops._kernel.structs import Unpacked
from syclops._skeletons.call import Call, Delivered
from syclops._skeletons.merge import Merger
from syclops._skeletons.pieces import is_cut, moved, parts, pieces
from syclops._skeletons.reduce_launch import Tables, may_join, run_reduce
from syclops._skeletons.work import (
    SPARE_BINS,
    STATE_BUDGET,
    WAYS,
    Described,
    Work,
    describe,
    machine_of,
    new_states,
)

_MOST_TABLE_COPIES = 256


def reduce_to_new(
    call: Call,
    work: Work,
    inputs: dict[str, Operand],
    shape: Shape,
    axes: Shape,
    keepdims: bool = False,
) -> Delivered:
    if is_cut(call.device, shape):
        return _reduce_in_pieces(call, work, inputs, shape, axes, keepdims)
    result = call.new_result(reduced_shape(shape, axes, keepdims), work.operation.out)
    faults = run_reduce(call.device, work, call.place_all(inputs, shape), axes, result)
    work.explanation.check(faults, result.shape, result.dtype)
    return call.deliver(result)


def joins_lines(
    call: Call, work: Work, inputs: dict[str, Operand], shape: Shape, axes: Shape
) -> bool:
    """Whether `reduce_to_new` would take the way of joined_lines.cl."""
    if not call.device.reads_host or len(axes) == len(shape):
        return False
    operands = describe(call.place_all(inputs, shape))
    return may_join(machine_of(call.device), work.operation, operands, shape, axes)


def _reduce_in_pieces(
    call: Call, work: Work, inputs: dict[str, Operand], shape: Shape, axes: Shape, keepdims: bool
) -> Delivered:
    """Each piece has whole lines, or is a part of one."""
    device, dtype = call.device, work.operation.out
    call.check_result(dtype)
    result = np.empty(reduced_shape(shape, axes, keepdims=True), dtype.numpy)
    line = tuple([extent if axis in axes else 1 for axis, extent in enumerate(shape)])
    faults = NO_FAULTS
    for results, first in pieces(result.shape, weight=math.prod(line)):
        target = memory.allocate(device, box_shape(results), dtype)
        if is_cut(device, line):
            piece_faults = _reduce_one_long_line(call, work, inputs, results, line, axes, target)
        else:
            views = _place_box(call, inputs, results, whole_box(line), axes)
            piece_faults = run_reduce(device, work, views, axes, target)
        faults = faults.merge(moved(piece_faults, first))
        result[results] = memory.fetch(device, target)
    result = result.reshape(reduced_shape(shape, axes, keepdims))
    work.explanation.check(faults, result.shape, dtype)
    return memory.to_dpnp(device, take(result), call.usm_type) if call.usm_type else result[()]


def _reduce_one_long_line(
    call: Call,
    work: Work,
    inputs: dict[str, Operand],
    result: Box,
    line: Shape,
    axes: Shape,
    target: View,
) -> Faults:
    device, states = call.device, []
    for part, position in pieces(line):
        views = _place_box(call, inputs, result, part, axes)
        state = new_states(device, work.operation, 1)
        run_reduce(device, work, views, axes, state, keep=True, first_position=position)
        states.append(memory.fetch(device, state))
    sent = memory.send(device, np.stack(states))
    return Merger(device, work, describe(views)).merge(sent, target, keep=False)


def _place_box(
    call: Call, inputs: dict[str, Operand], results: Box, part_of_line: Box, axes: Shape
) -> dict[str, View]:
    """The elements that belong to some results, and to a part of each one's line."""
    box = tuple([part_of_line[a] if a in axes else results[a] for a in range(len(results))])
    return call.place_all(parts(inputs, box), box_shape(box))


def reduce_to_states(device: Device, work: Work, inputs: dict[str, View], axes: Shape) -> View:
    """Each line's unfinished State. The last axis holds its words."""
    shape = reduced_shape(next(iter(inputs.values())).shape, axes)
    states = new_states(device, work.operation, *shape)
    run_reduce(device, work, inputs, axes, states, keep=True)
    return states


class Reduced(NamedTuple):
    """An unfinished reduction, on the host."""

    state: Unpacked  # by accumulator
    table: NDArray[np.int64]  # of counts; it is empty if the operation has no bins


def reduce_all(device: Device, work: Work, inputs: dict[str, View]) -> Reduced:
    """Of all the elements."""
    shape = next(iter(inputs.values())).shape
    size, width = math.prod(shape), work.operation.bins + SPARE_BINS
    # Work-items count in copies of the table, as far as clearing and adding those is worth it.
    affordable = min(STATE_BUDGET, 4 * size) // (8 * width)
    copies = max(1, min(machine_of(device).work_items(size), affordable, _MOST_TABLE_COPIES))
    ways = WAYS if affordable >= WAYS * copies else 1
    axes = tuple(range(len(shape)))
    [reduced] = _reduce_to_host(device, work, inputs, axes, Tables(1, copies, ways))
    return reduced


def reduce_rows(device: Device, work: Work, inputs: dict[str, View]) -> list[Reduced]:
    """Of each row of a matrix whose rows are short."""
    rows, _ = next(iter(inputs.values())).shape
    return _reduce_to_host(device, work, inputs, (1,), Tables(rows, copies=1, ways=1))


def _reduce_to_host(
    device: Device, work: Work, inputs: dict[str, View], axes: Shape, tables: Tables
) -> list[Reduced]:
    operation, width = work.operation, work.operation.bins + SPARE_BINS
    states = new_states(device, operation, tables.lines)
    table = memory.send(device, np.zeros((*tables, width), np.int64)) if operation.bins else None
    run_reduce(device, work, inputs, axes, states, keep=True, table=table)
    counts = np.zeros((tables.lines, 0), np.int64)
    if table:
        copies = memory.fetch(device, table).reshape(tables.lines, -1, width)[..., SPARE_BINS:]
        counts = copies.sum(axis=1) if copies.shape[1] > 1 else copies[:, 0]
    lines = memory.fetch(device, states).tolist()
    return [Reduced(Unpacked(operation.state, words), row) for words, row in zip(lines, counts)]


def merge_states(
    device: Device, work: Work, dtypes: dict[str, DType], states: NDArray[np.int64], *, keep: bool
) -> NDArray[Any]:
    """Merge host States of shape (parts, *lines, words). `dtypes` are those of the operands."""
    count, *shape, words = states.shape
    if keep:
        target = new_states(device, work.operation, *shape)
    else:
        target = memory.allocate(device, tuple(shape), work.operation.out)
    if states.size:
        merger = Merger(device, work, tuple([Described(*item) for item in dtypes.items()]))
        sent = memory.send(device, states.reshape(count, -1, words))
        work.explanation.check(merger.merge(sent, target, keep=keep), target.shape, target.dtype)
    return memory.fetch(device, target)
