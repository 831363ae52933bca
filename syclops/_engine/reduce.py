"""The reduce skeleton: each result comes from one line of elements, taken in any order."""

import functools
import math
from typing import Any, NamedTuple

from syclops._arrays.axes import Shape, reduced_shape
from syclops._arrays.dtypes import INT64, DType
from syclops._arrays.operands import Operand
from syclops._engine import faults, launch, memory
from syclops._engine.call import Call
from syclops._engine.devices import Device
from syclops._engine.faults import Explanation
from syclops._engine.launch import Kernel, load_kernel
from syclops._engine.layout import (
    Description,
    Machine,
    ceil_div,
    describe,
    pack_origin,
    pack_words,
    specialise,
)
from syclops._engine.lines import Limits, Lines, plan_lines, strip
from syclops._engine.memory import View
from syclops._engine.source import Operation, Program

# The most memory that the States of work-items take, and again those of chunks.
STATE_BUDGET = 8 << 20
_FAN_IN = 32
# One core finishes less work than this before a second launch could merge its parts.
_WORTH_A_MERGE = 1 << 19


class Reduction(NamedTuple):
    """An operation for reduce.cl. `explanation` is None if no result can fail."""

    operation: Operation
    state_words: int
    parameters: bytes = bytes(8)
    explanation: Explanation | None = None
    may_spill: bool = False


def reduce_to_new(
    call: Call,
    work: Reduction,
    inputs: dict[str, Operand],
    shape: Shape,
    axes: Shape,
    keepdims: bool = False,
) -> Any:
    dtype = dict(work.operation.types)["out"]
    result = call.new_result(reduced_shape(shape, axes, keepdims), dtype)
    run_reduce(call.device, work, call.place_all(inputs, shape), axes, result)
    return call.deliver(result)


def reduce_to_states(
    device: Device,
    work: Reduction,
    inputs: dict[str, View],
    axes: Shape,
    table: View | None = None,
    max_items: int | None = None,
) -> Any:
    """Each line's unfinished State, as a NumPy array whose last axis holds its words."""
    shape = reduced_shape(next(iter(inputs.values())).shape, axes)
    states = memory.allocate(device, (*shape, work.state_words), INT64)
    run_reduce(device, work, inputs, axes, states, keep=True, table=table, max_items=max_items)
    return memory.fetch(device, states)


def reduce_and_count(
    device: Device, work: Reduction, inputs: dict[str, View], bins: int
) -> tuple[Any, Any]:
    """The State of all the elements, and the table that the operation filled with count_in."""
    shape = next(iter(inputs.values())).shape
    copies = table_copies(device, math.prod(shape), 8 * bins)
    table = memory.filled(device, (copies, bins), INT64, 0)
    axes, items = tuple(range(len(shape))), copies if device.cpu_shape else None
    state = reduce_to_states(device, work, inputs, axes, table, items)
    return state, memory.fetch(device, table)


def table_copies(device: Device, elements: int, table_bytes: int) -> int:
    """How many copies of a table keep work-items out of each other's way, at a bounded cost."""
    affordable = min(STATE_BUDGET, 4 * elements) // max(table_bytes, 1)
    return max(1, min(Machine.of(device).work_items(elements), affordable, 256))


def run_reduce(
    device: Device,
    work: Reduction,
    inputs: dict[str, View],
    axes: Shape,
    target: View,
    *,
    keep: bool = False,
    table: View | None = None,
    max_items: int | None = None,
) -> None:
    """Fill a C-ordered `target`. A `table` has one row for each of its copies."""
    views = list(inputs.values())
    if 0 in target.shape:
        launch.require_spirv(device)
        return
    kernel, lines = _prepare(
        device,
        work._replace(parameters=b"", explanation=None),
        describe(inputs),
        views[0].shape,
        axes,
        max_items,
    )
    scratch = memory.nothing(device)
    if not lines.across and lines.layout.team > 1:
        items = ceil_div(lines.items, kernel.group_size) * kernel.group_size
        scratch = memory.allocate(device, (items, work.state_words), INT64)
    tables = (table.shape[0], table.strides[0]) if table else (1, 0)
    table = table or memory.nothing(device)
    head = (
        pack_origin(views)
        + lines.layout.packed
        + lines.tasks
        + pack_words(scratch.offset, table.offset, *tables)
    )
    sources = [*views, scratch, table]
    if lines.chunks == 1:
        _launch(device, kernel, work, sources, head, lines.items, target, keep)
        return
    states = memory.allocate(device, (lines.chunks, lines.outputs, work.state_words), INT64)
    _launch(device, kernel, work, sources, head, lines.items, states, True)
    _merge_chunks(device, kernel.program, work, states, target, keep)


def merge_states(call: Call, work: Reduction, source: DType, states: Any, *, keep: bool) -> Any:
    """Merge host States of a reduction of `source`, of shape (chunks, *results, words)."""
    device, (chunks, *shape, words) = call.device, states.shape
    if keep:
        target = memory.allocate(device, (*shape, words), INT64)
    else:
        target = memory.allocate(device, tuple(shape), dict(work.operation.types)["out"])
    if states.size:
        plain = work._replace(explanation=None)
        kernel, _ = _prepare(device, plain, (("x", source, False, (0,)),), (1,), (0,), None)
        sent = memory.send(device, states.reshape(chunks, -1, words))
        _merge_chunks(device, kernel.program, work, sent, target, keep)
    return memory.fetch(device, target)


def _merge_chunks(
    device: Device, program: Program, work: Reduction, states: View, target: View, keep: bool
) -> None:
    """Merge dense States of shape (chunks, outputs, words) along their first axis."""
    chunks, outputs, words = states.shape
    kernel = load_kernel(device, program, "merge_chunks")
    remaining = ceil_div(chunks, _FAN_IN)
    merged = (
        target if remaining == 1 else memory.allocate(device, (remaining, outputs, words), INT64)
    )
    items = min(remaining * outputs, Machine.of(device).work_items(chunks * outputs * words * 16))
    head = pack_words(outputs, chunks, _FAN_IN, states.offset)
    _launch(device, kernel, work, [states], head, items, merged, keep or remaining > 1)
    if remaining > 1:
        _merge_chunks(device, program, work, merged, target, keep)


def _launch(
    device: Device,
    kernel: Kernel,
    work: Reduction,
    sources: list[View],
    head: bytes,
    items: int,
    target: View,
    keep: bool,
) -> None:
    explanation = None if keep else work.explanation
    job = head + pack_words(keep, target.offset) + work.parameters
    report = launch.run(device, kernel, [*sources, target], job, items)
    if explanation and (fault := faults.parse_report(report, target.shape)):
        raise explanation.error(fault)


@functools.lru_cache(maxsize=1024)
def _prepare(
    device: Device,
    work: Reduction,
    operands: Description,
    shape: Shape,
    axes: Shape,
    max_items: int | None,
) -> tuple[Kernel, Lines]:
    machine, strides = Machine.of(device), [operand[3] for operand in operands]
    states = STATE_BUDGET // (8 * work.state_words)
    # A State's size tells roughly what an element costs.
    is_brief = machine.cpu_shape and math.prod(shape) * work.state_words < _WORTH_A_MERGE
    chunks = 1 if is_brief else states // math.prod(reduced_shape(shape, axes))
    limits = Limits(max_items or states, chunks, 1)
    lines = plan_lines(shape, strides, axes, machine, limits)
    program = specialise(
        "reduce.cl",
        work.operation,
        operands,
        machine,
        lines.layout.axes,
        ACROSS=lines.across,
        STRIP=strip(machine),
        STATE_WORDS=work.state_words,
        MAY_SPILL=work.may_spill,
    )
    kernel = load_kernel(device, program, "reduce")
    if kernel.group_size > 1:
        limits = limits._replace(group_size=kernel.group_size)
        lines = plan_lines(shape, strides, axes, machine, limits)
    return kernel, lines
