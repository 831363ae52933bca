"""Loading a program on a device, and running its kernels in order with dpnp's work."""

import functools
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from syclops._engine import compiler
from syclops._engine.devices import Device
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


def run(device: Device, kernel: Kernel, buffers: Sequence[Any], job: bytes, items: int) -> None:
    """Run at least `items` work-items, and wait for them.

    Waiting lets the caller change or free an operand afterwards, from any thread or queue. Both
    ways wait even after Ctrl-C, which must not free an operand under a running kernel.
    """
    queue, group = device.queue, kernel.group_size
    arguments = [*buffers, device.pass_by_value(job)]
    ranges = [-(-items // group) * group], [group]
    if pending := device.pending_events(queue):
        # This kernel may be held back on the host, so wait for its own event.
        queue.submit(kernel.handle, arguments, *ranges, pending)
        return
    try:
        queue.submit_async(kernel.handle, arguments, *ranges)
    finally:
        queue.wait()  # on a CPU, half the cost of waiting for the event
