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
    STATE_BUDGET,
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

# One core finishes less work than this before a second launch could merge its parts.
_WORTH_A_MERGE = 1 << 19
# A table's rows have so many bins more, for the lanes that count nothing.
SPARE_BINS = 16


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
    operation, shape = work.operation, next(iter(inputs.values())).shape
    state, table = new_states(device, operation), None
    if operation.bins:
        width = operation.bins + SPARE_BINS
        affordable = min(STATE_BUDGET, 4 * math.prod(shape)) // (8 * width)
        copies = max(1, min(machine_of(device).work_items(math.prod(shape)), affordable, 256))
        table = memory.send(device, np.zeros((copies, width), np.int64))
    run_reduce(device, work, inputs, tuple(range(len(shape))), state, keep=True, table=table)
    found = operation.state.unpack(memory.fetch(device, state).tolist())
    if table:
        found["table"] = memory.fetch(device, table).sum(0)[SPARE_BINS:]
    return found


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
    job: bytes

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
        return launch.run(
            device, self.kernel, buffers, self.job + work.parameters, self.lines.items
        )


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
    copies = table.shape[0] if table else 0
    prepared = _prepare(device, work.operation, operands, shape, axes, keep, copies, first_position)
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
    copies: int,
    first_position: int,
) -> Prepared:
    machine, words = machine_of(device), operation.state.words
    # A State's size tells roughly what an element costs.
    is_brief = machine.cpu_shape and math.prod(shape) * words < _WORTH_A_MERGE
    spans = 1 if is_brief else STATE_BUDGET // (8 * words * math.prod(reduced_shape(shape, axes)))
    # On a CPU each work-item has a copy of the table to itself.
    items = copies if copies and machine.cpu_shape else state_items(machine, words)
    plan = functools.partial(
        plan_lines, shape, strides_of(operands), axes, line_positions(shape, axes), machine
    )
    kernel, job = _kernel(device, operation, operands, plan(Limits(items, spans, 1)))
    lines = plan(Limits(items, spans, kernel.work_group))
    lines = lines._replace(layout=lines.layout._replace(first_position=first_position))
    return _prepared(
        kernel, job, operands, lines, keep or lines.tasks.spans > 1, copies, operation.bins
    )


def prepare_spans(
    device: Device, operation: Operation, operands: Description, lines: Lines
) -> Prepared:
    """The launch that leaves the State of every span of a plan."""
    return _prepared(*_kernel(device, operation, operands, lines), operands, lines, True)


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
        width=LONG,
    )
    others = ["target"]
    others += [] if device.cpu_shape else ["own"]
    others += ["table"] if operation.bins else []
    defines = {"ACROSS": lines.across, "STRIP": strip(machine_of(device)), "SPARE_BINS": SPARE_BINS}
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
    copies: int = 0,
    bins: int = 0,
) -> Prepared:
    layout = lines.layout.fields(names_of(operands), lines.layout.room)
    packed = job.pack(
        layout=layout,
        tasks=lines.tasks._asdict(),
        keep=keep,
        copies=copies,
        width=bins + SPARE_BINS,
    )
    return Prepared(kernel, lines, packed)
