"""What all skeletons share: an operation with its parameters, and making its kernel."""

import functools
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from syclops._arrays.axes import Axis, Shape, ceil_div
from syclops._arrays.dtypes import INT64, DType
from syclops._backend import launch, memory
from syclops._backend.devices import Device
from syclops._backend.kernels import Kernel
from syclops._backend.launch import Faults
from syclops._backend.memory import View
from syclops._backend.source import Source
from syclops._kernel.declarations import NO_PARAMETERS, Define, Operation
from syclops._kernel.program import Argument, Program
from syclops._kernel.structs import Struct
from syclops._skeletons.faults import FAULT_KINDS, Explanation
from syclops._skeletons.layout import Machine, is_worth_a_kernel, offsets_struct

# The most memory that the States of spans take.
STATE_BUDGET = 8 << 20
# A table's rows have so many bins more, for the lanes that count nothing.
SPARE_BINS = 16
# Neighbouring lanes count in different rows of it, so that they do not wait for each other.
WAYS = 4


class Described(NamedTuple):
    """What a plan may know of an operand."""

    name: str
    dtype: DType
    is_swapped: bool = False
    strides: Shape = ()
    step: int = 1  # see with_steps


Description = tuple[Described, ...]

# Writing a program takes a millisecond, and every new shape asks for one.
_sources: dict[Hashable, Source] = {}


class Work(NamedTuple):
    operation: Operation
    parameters: bytes = NO_PARAMETERS.pack()
    explanation: Explanation = Explanation()
    lookup: View | None = None  # for a map: an array that its operation may read anywhere


def describe(views: Mapping[str, View]) -> Description:
    return tuple([Described(name, v.dtype, v.swapped, v.strides) for name, v in views.items()])


def names_of(operands: Description) -> tuple[str, ...]:
    return tuple([operand.name for operand in operands])


def strides_of(operands: Description) -> list[Shape]:
    return [operand.strides for operand in operands]


def with_steps(operands: Description, lane: Axis, size: int, machine: Machine) -> Description:
    """With the steps along the lanes that a kernel of its own loads much faster.

    Those are of operands that repeat, run backwards, or are one of a few interleaved channels.
    """
    if not machine.cpu_shape or not is_worth_a_kernel(size):
        return operands
    steps = [stride / operand.dtype.size for operand, stride in zip(operands, lane.strides)]
    return tuple(
        [
            operand._replace(step=int(step)) if step in (-1, 0, 2, 3, 4) else operand
            for operand, step in zip(operands, steps)
        ]
    )


def machine_of(device: Device) -> Machine:
    return Machine(device.cpu_shape, device.compute_units)


def make_kernel(
    device: Device,
    skeleton: str,
    operation: Operation,
    operands: Description,
    job: Struct,
    buffers: tuple[str, ...],
    added: tuple[str, ...] = (),
    turned: tuple[str, ...] = (),
    /,
    **defines: Define,
) -> Kernel:
    """`added` names the operands that the skeleton adds to the operation's."""
    arguments = tuple(
        [Argument(o.name, o.dtype, o.is_swapped, o.name in turned, o.step) for o in operands]
    )
    key = device.cpu_shape, skeleton, operation, arguments, job.words, *defines.values()
    if key in _sources:
        return launch.load_kernel(device, _sources[key])
    given = set(names_of(operands)) - set(added)
    if not set(operation.operands) <= given <= {*operation.operands, *operation.optional}:
        raise TypeError(f"{operation.file} takes {operation.operands}, not {sorted(given)}")
    common: dict[str, Define] = {
        "CPU_SHAPE": device.cpu_shape,
        "LANES": machine_of(device).lanes,
        "FAULT_KINDS": FAULT_KINDS,
        "ACROSS": False,
        "SCATTERS": False,
        "HAS_LOOKUP": False,
        "KEEPS_ESTIMATES": False,
        "JOINS_LINES": False,
        "IS_ROUGH": False,
    }
    if operation.bins:
        common |= {"SPARE_BINS": SPARE_BINS, "WAYS": WAYS}
    structs = (offsets_struct(names_of(operands)),)
    program = Program(
        f"_skeletons/{skeleton}.cl", operation, arguments, buffers, job, common | defines, structs
    )
    return launch.load_kernel(device, _sources.setdefault(key, program.source()))


def run_jobs(
    device: Device,
    kernel: Kernel,
    work: Work,
    buffers: Mapping[str, View],
    jobs: list[bytes],
    items: int,
) -> Faults:
    """One launch for each."""
    faults = [launch.run(device, kernel, buffers, job + work.parameters, items) for job in jobs]
    return functools.reduce(Faults.merge, faults)


def state_items(machine: Machine, words: int) -> int:
    """How many work-items may hold so many words of States. A GPU's lanes all get one."""
    return max(STATE_BUDGET // (8 * words), 64 * machine.compute_units)


def new_states(device: Device, operation: Operation, *shape: int) -> View:
    return memory.allocate(device, (*shape, operation.state.words), INT64)


def own_states(device: Device, kernel: Kernel, operation: Operation, items: int, each: int) -> View:
    """On a GPU, work-items keep their States in a buffer: private memory is never given back."""
    if device.cpu_shape:
        return memory.nothing(device)
    launched = ceil_div(items, kernel.work_group) * kernel.work_group
    return new_states(device, operation, launched * each)
