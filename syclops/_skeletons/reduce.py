"""The reduce skeleton: each result comes from one line of elements, taken in any order."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape, box_shape, reduced_shape
from syclops._arrays.dtypes import DType
from syclops._arrays.operands import Operand, take
from syclops._backend import memory
from syclops._backend.devices import Device
from syclops._backend.launch import NO_FAULTS
from syclops._backend.memory import View
from syclops._skeletons.call import Call
from syclops._skeletons.merge import Merger
from syclops._skeletons.pieces import is_cut, moved, parts, pieces
from syclops._skeletons.reduce_launch import run_reduce
from syclops._skeletons.work import (
    SPARE_BINS,
    STATE_BUDGET,
    WAYS,
    Work,
    describe,
    machine_of,
    new_states,
)
from syclops.typing import Result


def reduce_to_new(
    call: Call,
    work: Work,
    inputs: dict[str, Operand],
    shape: Shape,
    axes: Shape,
    keepdims: bool = False,
) -> Result:
    if is_cut(call.device, shape):
        return _reduce_in_pieces(call, work, inputs, shape, axes, keepdims)
    result = call.new_result(reduced_shape(shape, axes, keepdims), work.operation.out)
    faults = run_reduce(call.device, work, call.place_all(inputs, shape), axes, result)
    work.explanation.check(faults, result.shape, result.dtype)
    return call.deliver(result)


def _reduce_in_pieces(
    call: Call, work: Work, inputs: dict[str, Operand], shape: Shape, axes: Shape, keepdims: bool
) -> Result:
    """Each piece has whole lines, or is a part of one."""
    device, dtype, faults = call.device, work.operation.out, NO_FAULTS
    call.check_result(dtype)
    line = tuple([extent if axis in axes else 1 for axis, extent in enumerate(shape)])
    result = np.empty(reduced_shape(shape, axes, True), dtype.numpy)
    for outer, first in pieces(result.shape, math.prod(line)):
        target, states = memory.allocate(device, box_shape(outer), dtype), []
        for inner, position in pieces(line):
            box = tuple([(inner if axis in axes else outer)[axis] for axis in range(len(shape))])
            views = call.place_all(parts(inputs, box), box_shape(box))
            if not is_cut(device, line):
                found = run_reduce(device, work, views, axes, target)
                break
            state = new_states(device, work.operation, 1)
            run_reduce(device, work, views, axes, state, keep=True, first_position=position)
            states.append(memory.fetch(device, state))
        else:
            sent = memory.send(device, np.stack(states))
            found = Merger(device, work, describe(views)).merge(sent, target, keep=False)
        faults = faults.merge(moved(found, first))
        result[outer] = memory.fetch(device, target)
    result = result.reshape(reduced_shape(shape, axes, keepdims))
    work.explanation.check(faults, result.shape, dtype)
    delivered: Result = (
        memory.to_dpnp(device, take(result), call.usm_type) if call.usm_type else result[()]
    )
    return delivered


def reduce_to_states(device: Device, work: Work, inputs: dict[str, View], axes: Shape) -> View:
    """Each line's unfinished State. The last axis holds its words."""
    shape = reduced_shape(next(iter(inputs.values())).shape, axes)
    states = new_states(device, work.operation, *shape)
    run_reduce(device, work, inputs, axes, states, keep=True)
    return states


def reduce_all(device: Device, work: Work, inputs: dict[str, View]) -> dict[str, Any]:
    """The State of all the elements, by accumulator. Its table, if it has one, is under "table"."""
    states, tables = reduce_to_records(device, work, inputs)
    return {**work.operation.state.unpack(states.view(np.int64).tolist()), "table": tables[0]}


def reduce_to_records(
    device: Device, work: Work, inputs: dict[str, View], *, by_row: bool = False
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The State and the table of each of some short rows, or else one of all the elements."""
    operation, shape = work.operation, next(iter(inputs.values())).shape
    lines, width = shape[0] if by_row else 1, operation.bins + SPARE_BINS
    states, table = new_states(device, operation, lines), None
    if operation.bins:
        affordable = min(STATE_BUDGET, 4 * math.prod(shape)) // (8 * width)
        copies = max(1, min(machine_of(device).work_items(math.prod(shape)), affordable, 256))
        ways = WAYS if affordable >= WAYS * copies else 1
        layout = (lines, 1, 1) if by_row else (1, copies, ways)
        table = memory.send(device, np.zeros((*layout, width), np.int64))
    axes = tuple(range(by_row, len(shape)))
    run_reduce(device, work, inputs, axes, states, keep=True, table=table)
    records = memory.fetch(device, states).view(operation.state.dtype)[:, 0]
    if table is None:
        return records, np.zeros((lines, 0), np.int64)
    counts = memory.fetch(device, table).reshape(lines, -1, width)[..., SPARE_BINS:]
    return records, counts.sum(1) if counts.shape[1] > 1 else counts[:, 0]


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
        merger = Merger(device, work, tuple([(n, d, False, ()) for n, d in dtypes.items()]))
        sent = memory.send(device, states.reshape(count, -1, words))
        work.explanation.check(merger.merge(sent, target, keep=keep), target.shape, target.dtype)
    return memory.fetch(device, target)
