"""The reduce skeleton: each result comes from one line of elements, taken in any order."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape, box_shape, reduced_shape
from syclops._arrays.dtypes import DType
from syclops._arrays.operands import Operand, take
from syclops._backend import launch, memory
from syclops._backend.devices import Device
from syclops._backend.launch import NO_FAULTS, Faults, Kernel
from syclops._backend.memory import View
from syclops._kernel.declarations import Operation
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons.call import Call
from syclops._skeletons.lines import TASKS, Limits, Lines, line_positions, plan_lines, strip
from syclops._skeletons.merge import Merger
from syclops._skeletons.pieces import is_cut, moved, parts, pieces
from syclops._skeletons.work import (
    SPARE_BINS,
    STATE_BUDGET,
    WAYS,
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
from syclops.typing import Result

# One core finishes less work than this before a second launch could merge its parts.
_WORTH_A_MERGE = 1 << 19


class Tables(NamedTuple):
    """The shape of a buffer of counts, but for the width of a row."""

    lines: int = 0
    copies: int = 0  # for the work-items of a line
    ways: int = 0  # of a copy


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
    states, table, counts = (
        new_states(device, operation, lines),
        None,
        np.zeros((lines, 0), np.int64),
    )
    if operation.bins:
        affordable = min(STATE_BUDGET, 4 * math.prod(shape)) // (8 * width)
        copies = max(1, min(machine_of(device).work_items(math.prod(shape)), affordable, 256))
        ways = WAYS if affordable >= WAYS * copies else 1
        layout = (lines, 1, 1) if by_row else (1, copies, ways)
        table = memory.send(device, np.zeros((*layout, width), np.int64))
    axes = tuple(range(by_row, len(shape)))
    run_reduce(device, work, inputs, axes, states, keep=True, table=table)
    if table:
        counts = memory.fetch(device, table).reshape(lines, -1, width)[..., SPARE_BINS:]
        counts = counts.sum(1) if counts.shape[1] > 1 else counts[:, 0]
    return memory.fetch(device, states).view(operation.state.dtype)[:, 0], counts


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


class Prepared(NamedTuple):
    kernel: Kernel
    lines: Lines
    jobs: list[bytes]

    def launch(
        self,
        device: Device,
        work: Work,
        inputs: dict[str, View],
        target: View,
        table: View | None = None,
    ) -> Faults:
        own = own_states(device, self.kernel, work.operation, self.lines.items, 1)
        buffers = {**inputs, "target": target, "own": own, "table": table or own}
        return run_jobs(device, self.kernel, work, buffers, self.jobs, self.lines.items)


def run_reduce(
    device: Device,
    work: Work,
    inputs: dict[str, View],
    axes: Shape,
    target: View,
    *,
    keep: bool = False,
    table: View | None = None,
    first_position: int = 0,
) -> Faults:
    """Fill a C-ordered `target` with results, or with States if it is to `keep` them."""
    if 0 in target.shape:
        launch.require_spirv(device)
        return NO_FAULTS
    shape, operands = next(iter(inputs.values())).shape, describe(inputs)
    tables = Tables(*table.shape[:-1]) if table else Tables()
    prepared = _prepare(device, work.operation, operands, shape, axes, keep, tables, first_position)
    tasks = prepared.lines.tasks
    if tasks.spans == 1:
        return prepared.launch(device, work, inputs, target, table)
    states = new_states(device, work.operation, tasks.spans, tasks.lines)
    prepared.launch(device, work, inputs, states, table)
    return Merger(device, work, operands).merge(states, target, keep=keep)


@functools.lru_cache(maxsize=1024)
def _prepare(
    device: Device,
    operation: Operation,
    operands: Description,
    shape: Shape,
    axes: Shape,
    keep: bool,
    tables: Tables,
    first_position: int,
) -> Prepared:
    machine, words = machine_of(device), operation.state.words
    # A State's size tells roughly what an element costs.
    is_brief = machine.cpu_shape and math.prod(shape) * words < _WORTH_A_MERGE
    spans = 1 if is_brief else STATE_BUDGET // (8 * words * math.prod(reduced_shape(shape, axes)))
    items = state_items(machine, words)
    # On a CPU each work-item has a table to itself: its own copy, or that of a whole line.
    if tables.lines > 1:
        spans = 1
    elif tables.copies and machine.cpu_shape:
        items = tables.copies
    limits = Limits(items, spans, 1, may_cross=not operation.bins)
    plan = functools.partial(
        plan_lines, shape, strides_of(operands), axes, line_positions(shape, axes), machine
    )
    kernel, job = _kernel(device, operation, operands, plan(limits))
    lines = plan(limits._replace(team=kernel.work_group))
    lines = lines._replace(layout=lines.layout._replace(first_position=first_position))
    return _prepared(
        kernel, job, operands, lines, keep or lines.tasks.spans > 1, tables, operation.bins
    )


def prepare_spans(
    device: Device, operation: Operation, operands: Description, lines: Lines
) -> Prepared:
    """The launch that leaves the State of every span of a plan."""
    return _prepared(
        *_kernel(device, operation, operands, lines), operands, lines, True, Tables(), 0
    )


def _kernel(
    device: Device, operation: Operation, operands: Description, lines: Lines
) -> tuple[Kernel, Struct]:
    names = names_of(operands)
    job = Struct(
        "ReduceJob",
        layout=lines.layout.struct(names),
        tasks=TASKS,
        keep=LONG,
        copies=LONG,
        way_step=LONG,
        copy_step=LONG,
        line_step=LONG,
    )
    others = ["target"]
    others += [] if device.cpu_shape else ["own"]
    others += ["table"] if operation.bins else []
    defines = {"ACROSS": lines.across, "STRIP": strip(machine_of(device))}
    defines["KEEPS_ESTIMATES"] = lines.across and operation.survives_refusals
    buffers = (*names, *others)
    return make_kernel(
        device, "reduce", operation, operands, job, buffers, ("out",), **defines
    ), job


def _prepared(
    kernel: Kernel,
    job: Struct,
    operands: Description,
    lines: Lines,
    keep: bool,
    tables: Tables,
    bins: int,
) -> Prepared:
    layout = lines.layout.fields(names_of(operands), lines.layout.room)
    width = bins + SPARE_BINS
    steps = {
        "way_step": width * (tables.ways > 1),
        "copy_step": width * tables.ways,
        "line_step": width * tables.ways * tables.copies,
    }
    packed = [
        job.pack(layout=layout, tasks=tasks._asdict(), keep=keep, copies=tables.copies, **steps)
        for tasks in lines.launches()
    ]
    return Prepared(kernel, lines, packed)
