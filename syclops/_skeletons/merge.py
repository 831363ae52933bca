"""Merging the States of the parts of each line, and finishing them."""

import functools
from typing import NamedTuple

from syclops._arrays.axes import ceil_div
from syclops._backend import launch, memory
from syclops._backend.devices import Device
from syclops._backend.kernels import Kernel
from syclops._backend.launch import Faults
from syclops._backend.memory import View
from syclops._kernel.declarations import Operation
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons import pieces
from syclops._skeletons.work import (
    Described,
    Description,
    Work,
    machine_of,
    make_kernel,
    new_states,
    own_states,
    state_items,
)

FAN_IN = 32


class _Job(NamedTuple):
    lines: int
    parts: int
    fan_in: int
    keep: bool
    prefix: bool
    first_slot: int


_JOB = Struct("MergeJob", **dict.fromkeys(_Job._fields, LONG))


class Merger:
    """Works on dense States of shape (parts, lines, words), along their first axis."""

    def __init__(self, device: Device, work: Work, operands: Description):
        self._device, self._work = device, work
        # Only the dtypes matter here, so that one kernel serves every layout.
        self._operands = tuple([Described(operand.name, operand.dtype) for operand in operands])

    def merge(self, states: View, target: View, *, keep: bool, first_slot: int = 0) -> Faults:
        """Fill `target` with results from `first_slot` on, or with States to `keep`."""
        while states.shape[0] > FAN_IN:
            states = self._merge_some(states)
        if states.shape[0] == 1:
            return self._each(states, target, keep, first_slot)
        return self._launch(states, target, FAN_IN, keep=keep, first_slot=first_slot)

    def start(self, states: View) -> None:
        parts, lines, words = states.shape
        self._each(states._replace(shape=(0, parts * lines, words)), states, keep=True)

    def settle(self, states: View) -> None:
        """Give each State room again for as many terms as a fresh one."""
        parts, lines, words = states.shape
        self._each(states._replace(shape=(1, parts * lines, words)), states, keep=True)

    def prefix(self, states: View) -> None:
        """Replace each State by that of all the parts before it."""
        if states.shape[0] > FAN_IN:
            before = self._merge_some(states)
            self.prefix(before)
        else:
            before = memory.nothing(self._device)
        self._launch(states, before, FAN_IN, prefix=True)

    def _each(self, states: View, target: View, keep: bool, first_slot: int = 0) -> Faults:
        """Lines of at most one part. On a GPU no others outgrow STATE_BUDGET and need cutting."""
        parts, lines, words = states.shape
        faults = launch.NO_FAULTS
        runs = [slice(0, lines)]
        if pieces.is_cut(self._device, (lines, words)):
            runs = [run for (run,), _ in pieces.pieces((lines,), words)]
        for run in runs:
            some = states.part((slice(0, parts), run, slice(0, words)))
            slot = first_slot + run.start
            faults = faults.merge(self._launch(some, target, fan_in=1, keep=keep, first_slot=slot))
        return faults

    def _merge_some(self, states: View) -> View:
        parts, lines, _ = states.shape
        merged = new_states(self._device, self._work.operation, ceil_div(parts, FAN_IN), lines)
        self._launch(states, merged, FAN_IN, keep=True)
        return merged

    def _launch(
        self,
        states: View,
        target: View,
        fan_in: int,
        keep: bool = False,
        prefix: bool = False,
        first_slot: int = 0,
    ) -> Faults:
        device, operation = self._device, self._work.operation
        parts, lines, _ = states.shape
        job = _Job(lines, parts, fan_in, keep, prefix, first_slot)
        kernel, packed, items = _prepare(device, operation, self._operands, job)
        own = own_states(device, kernel, operation, items, 2)
        buffers = {"states": states, "target": target, "own": own}
        return launch.run(device, kernel, buffers, packed + self._work.parameters, items)


@functools.lru_cache(maxsize=1024)
def _prepare(
    device: Device, operation: Operation, operands: Description, job: _Job
) -> tuple[Kernel, bytes, int]:
    kernel = make_kernel(device, "merge", operation, operands, _JOB, ("states", "target", "own"))
    machine, words = machine_of(device), operation.state.words
    items = min(
        max(1, ceil_div(job.parts, job.fan_in)) * job.lines,
        machine.work_items(max(1, job.parts) * job.lines * words * 16),
        state_items(machine, 2 * words),
    )
    return kernel, _JOB.pack(**job._asdict()), items
