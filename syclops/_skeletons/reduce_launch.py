"""Planning and launching reduce.cl, and merging the spans that it leaves."""

import functools
import math
from typing import NamedTuple

from syclops._arrays.axes import Shape, reduced_shape
from syclops._backend import launch
from syclops._backend.devices import Device
from syclops._backend.kernels import Kernel
from syclops._backend.launch import NO_FAULTS, Faults
from syclops._backend.memory import View
from syclops._kernel.declarations import Operation
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons.layout import Machine, is_worth_a_kernel
from syclops._skeletons.lines import TASKS, Limits, Lines, line_positions, plan_lines, strip
from syclops._skeletons.merge import Merger
from syclops._skeletons.work import (
    SPARE_BINS,
    STATE_BUDGET,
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
    with_steps,
)

# One core finishes less work than this before a second launch could merge its parts.
_WORTH_A_MERGE = 1 << 19


class Tables(NamedTuple):
    """The shape of a buffer of counts, but for the width of a row."""

    lines: int = 0
    copies: int = 0  # for the work-items of a line
    ways: int = 0  # of a copy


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
        launch.require_kernels(device)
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
    line_count = math.prod(reduced_shape(shape, axes))
    spans = 1 if is_brief else STATE_BUDGET // (8 * words * line_count)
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
    limits = limits._replace(
        may_join=not keep and may_join(machine, operation, operands, shape, axes)
    )
    first_plan = plan(limits)
    tiling = first_plan.layout.tiling
    lane = tiling.row if first_plan.joins else tiling.lane
    stepped = with_steps(operands, lane, math.prod(shape), machine)
    # On a CPU, lanes that run along a line start afresh with each batch.
    has_batches = machine.cpu_shape and (first_plan.joins or not first_plan.across)
    is_large = is_worth_a_kernel(math.prod(shape))
    compiled = operation.for_batches if has_batches and is_large else operation
    kernel, job = _kernel(device, compiled, stepped, first_plan)
    lines = plan(limits._replace(team=kernel.work_group))
    lines = lines._replace(layout=lines.layout._replace(first_position=first_position))
    return _prepared(
        kernel, job, operands, lines, keep or lines.tasks.spans > 1, tables, operation.bins
    )


@functools.lru_cache(maxsize=1024)
def may_join(
    machine: Machine, operation: Operation, operands: Description, shape: Shape, axes: Shape
) -> bool:
    """joined_lines.cl needs the verb `join`, and steps along the lines that it is compiled for."""
    if 0 in shape or not all(each.joins for each in operation.accumulators.values()):
        return False
    limits = Limits(items=1, spans=1, team=1, may_join=True)
    lines = plan_lines(
        shape, strides_of(operands), axes, line_positions(shape, axes), machine, limits
    )
    along = lines.layout.tiling.row
    stepped = zip(with_steps(operands, along, math.prod(shape), machine), along.strides)
    return lines.joins and all(each.step * each.dtype.size == stride for each, stride in stepped)


def prepare_spans(
    device: Device, operation: Operation, operands: Description, lines: Lines
) -> Prepared:
    """The launch that leaves the State of every span of a plan."""
    kernel, job = _kernel(device, operation, operands, lines)
    return _prepared(kernel, job, operands, lines, keep=True, tables=Tables(), bins=0)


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
    if not device.cpu_shape:
        others.append("own")
    if operation.bins:
        others.append("table")
    defines = {"ACROSS": lines.across, "STRIP": strip(machine_of(device))}
    is_rough = lines.joins and operation.may_be_rough
    keeps_estimates = is_rough if lines.joins else lines.across and operation.survives_refusals
    defines |= {
        "JOINS_LINES": lines.joins,
        "IS_ROUGH": is_rough,
        "KEEPS_ESTIMATES": keeps_estimates,
    }
    buffers = (*names, *others)
    kernel = make_kernel(device, "reduce", operation, operands, job, buffers, ("out",), **defines)
    return kernel, job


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
        "way_step": width if tables.ways > 1 else 0,
        "copy_step": width * tables.ways,
        "line_step": width * tables.ways * tables.copies,
    }
    packed = [
        job.pack(layout=layout, tasks=tasks._asdict(), keep=keep, copies=tables.copies, **steps)
        for tasks in lines.launches()
    ]
    return Prepared(kernel, lines, packed)
