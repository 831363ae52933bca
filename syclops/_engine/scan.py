"""The scan skeleton: each result combines the elements of its line up to itself."""

import functools
import math

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import UINT64
from syclops._engine import launch, memory
from syclops._engine.devices import Device
from syclops._engine.launch import Kernel, load_kernel
from syclops._engine.layout import (
    Description,
    Machine,
    describe,
    pack_origin,
    pack_words,
    specialise,
)
from syclops._engine.lines import Limits, Lines, plan_lines, strip
from syclops._engine.memory import View
from syclops._engine.reduce import STATE_BUDGET
from syclops._engine.source import Operation


def run_scan(
    device: Device,
    operation: Operation,
    parameters: bytes,
    inputs: dict[str, View],
    axis: int,
    out: View,
) -> None:
    if 0 in out.shape:
        launch.require_spirv(device)
        return
    views = {**inputs, "out": out}
    kernel, lines = _prepare(device, operation, describe(views), out.shape, axis)
    totals = memory.nothing(device)
    if lines.chunks > 1:
        totals = memory.allocate(device, (lines.chunks, lines.outputs), UINT64)
    head = pack_origin(views.values()) + lines.layout.packed + lines.tasks
    for write in (False, True) if lines.chunks > 1 else (True,):
        job = head + pack_words(write, totals.offset) + parameters
        launch.run(device, kernel, [*views.values(), totals], job, lines.items)


@functools.lru_cache(maxsize=1024)
def _prepare(
    device: Device, operation: Operation, operands: Description, shape: Shape, axis: int
) -> tuple[Kernel, Lines]:
    machine, strides = Machine.of(device), [operand[3] for operand in operands]
    length = shape[axis]
    # Each chunk reads the totals of all those before it, which must not outweigh its own work.
    chunks = min(STATE_BUDGET // 8 // (math.prod(shape) // length), math.isqrt(length))
    limits = Limits(1 << 30, chunks, 1)
    lines = plan_lines(shape, strides, (axis,), machine, limits)
    program = specialise(
        "scan.cl",
        operation,
        operands,
        machine,
        lines.layout.axes,
        ACROSS=lines.across,
        STRIP=strip(machine),
    )
    kernel = load_kernel(device, program, "scan")
    if kernel.group_size > 1:
        limits = limits._replace(group_size=kernel.group_size)
        lines = plan_lines(shape, strides, (axis,), machine, limits)
    return kernel, lines
