"""Loading a program on a device, and running its kernels in order with dpnp's work."""

import functools
import struct
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from syclops._engine import compiler, memory, transfers
from syclops._engine.devices import Device
from syclops._engine.memory import View
from syclops._engine.runtime import DeviceError
from syclops._engine.source import Program, assemble

# MAX_GROUP in vectors.cl, which sizes local memory.
MAX_GROUP = 256

# Without it, Intel's GPU compiler may address a buffer with 32 bits.
LARGE_BUFFERS = {
    "opencl": "-cl-intel-greater-than-4GB-buffer-required",
    "level_zero": "-ze-opt-greater-than-4GB-buffer-required",
}

_building = threading.Lock()


class Kernel(NamedTuple):
    program: Program
    name: str
    handle: Any
    group_size: int


def require_spirv(device: Device) -> None:
    if not device.loads_spirv:
        raise DeviceError(
            f"{device.name} cannot load SPIR-V kernels, and only abs_diff works without them; "
            "use host arrays with device='cpu'"
        )


def load_kernel(device: Device, program: Program, name: str) -> Kernel:
    kernel: Kernel | None = device.kernels.get((program, name))
    if kernel is None:
        require_spirv(device)
        sycl_device = device.queue.sycl_device
        with _building:
            module = _load_module(device.queue.sycl_context, sycl_device, program)
        handle = module.get_sycl_kernel(name)
        if not handle.work_group_size:  # dpctl gives a null kernel, and no error
            raise MemoryError(f"{device.name} has no room for the kernel {program.operation.file}")
        limit = min(MAX_GROUP, handle.work_group_size, sycl_device.max_work_item_sizes1d[0])
        group_size = 1 if device.cpu_shape else 1 << (limit.bit_length() - 1)
        kernel = device.kernels[program, name] = Kernel(program, name, handle, group_size)
    return kernel


@functools.cache
def _load_module(context: Any, sycl_device: Any, program: Program) -> Any:
    import dpctl.program

    queue = dpctl.get_device_cached_queue((context, sycl_device))
    module = compiler.spirv(assemble(program))
    options = ""
    if sycl_device.is_gpu and "Intel" in sycl_device.vendor:
        options = LARGE_BUFFERS[sycl_device.backend.name]
    try:
        return dpctl.program.create_program_from_spirv(queue, module, options)
    except dpctl.program.SyclProgramCompilationError as error:
        raise DeviceError(
            f"the driver of {sycl_device.name} refused {program.operation.file}"
        ) from error


class Receipt:
    """Receipt in layout.cl. Drivers hide a failed kernel, so each work-group signs as it ends."""

    def __init__(self, device: Device):
        self.words = np.array([0, 0, 2**63 - 1, 0], np.int64)
        self.view = memory.send(device, self.words)
        self.header = struct.pack("qq", self.view.offset, 1)
        self.signatures = 0


def run(
    device: Device, kernel: Kernel, views: Sequence[View], job: bytes, items: int
) -> tuple[int, int]:
    """Run at least `items` work-items to their end. Returns the first fault's code, and a count.

    Waiting lets the caller change or free an operand afterwards, from any thread or queue. `submit`
    waits even after Ctrl-C, which must not free an operand under a running kernel.
    """
    queue, groups = device.queue, -(-items // kernel.group_size)
    try:
        receipt = device.receipts.pop()
    except IndexError:
        receipt = Receipt(device)
    arguments = [view.buffer for view in views]
    arguments += receipt.view.buffer, device.pass_by_value(receipt.header + job)
    ranges = [groups * kernel.group_size], [kernel.group_size]
    try:
        # Not queue.wait(), which aborts the process if the driver reports a failure.
        event = queue.submit(kernel.handle, arguments, *ranges, device.pending_events(queue))
    except device.submit_errors as error:
        raise DeviceError(f"{device.name} refused to run {_title(kernel)}") from error
    transfers.confirm(device, event, (views, receipt))
    if not device.reads_host:
        transfers.copy(device, receipt.words, receipt.view.buffer, receipt.words.nbytes)
    signatures, inexact, first_fault, faults = receipt.words.tolist()
    receipt.signatures += groups
    if signatures != receipt.signatures:
        transfers.abandon((views, receipt))
        raise DeviceError(f"{device.name} did not finish {_title(kernel)}")
    if inexact:
        raise DeviceError(
            f"{device.name} flushes subnormals to zero or does not round as IEEE 754 says, so it "
            "cannot give exact results"
        )
    if not faults:
        device.receipts.append(receipt)
    return first_fault, faults


def _title(kernel: Kernel) -> str:
    return f"the kernel {kernel.program.operation.file}"
