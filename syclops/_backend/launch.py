"""Loading a kernel on a device, and running it to its end, in order with dpnp's work."""

import functools
import itertools
import struct
import threading
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from syclops._backend import compiler, memory, transfers
from syclops._backend.compiler import Source
from syclops._backend.devices import Device, describe
from syclops._backend.memory import View
from syclops._backend.runtime import DeviceError

MAX_WORK_GROUP = 256
# A loaded kernel holds about 5 MiB on a CPU. On a GPU it holds private memory for every hardware
# thread, up to 100 MiB in all.
MAX_CPU_KERNELS, MAX_GPU_KERNELS = 256, 24
# Intel's GPUs take 2,048 bytes of arguments; OpenCL promises 1,024.
MAX_ARGUMENT_BYTES = 2048
# Without it, Intel's GPU compiler may address a buffer with 32 bits.
LARGE_BUFFERS = {
    "opencl": "-cl-intel-greater-than-4GB-buffer-required",
    "level_zero": "-ze-opt-greater-than-4GB-buffer-required",
}
# For a CPU that stands in for a GPU. Its optimiser takes long, so only the soak leaves that on.
SIMULATED_OPTIONS = ""

_building, _clock = threading.Lock(), itertools.count()


class _Build:
    """A module as the driver built it. That of the least recent use is dropped to make room."""

    loaded: ClassVar[dict[Any, set["_Build"]]] = {}  # by device

    def __init__(self, context: Any, sycl_device: Any, module: bytes, name: str, simulated: bool):
        self._build = functools.partial(_build, context, sycl_device, module, name, simulated)
        self._neighbours = self.loaded.setdefault(sycl_device, set())
        self._most = MAX_CPU_KERNELS if sycl_device.is_cpu else MAX_GPU_KERNELS
        self._handle, self._used = None, 0

    def __call__(self) -> Any:
        self._used = next(_clock)
        return self._handle or self._load()

    def _load(self) -> Any:
        with _building:
            if self._handle is None:
                while len(self._neighbours) >= self._most:
                    oldest = min(self._neighbours, key=lambda build: build._used)
                    oldest._handle = None
                    self._neighbours.remove(oldest)
                self._handle = self._build()
                self._neighbours.add(self)
            return self._handle


_shared_build = functools.cache(_Build)


class Kernel(NamedTuple):
    source: Source
    handle: Callable[[], Any]  # it may have to be loaded again
    work_group: int
    can_fault: bool
    starts: struct.Struct


class Faults(NamedTuple):
    """The code of the first value that a kernel could not deliver, and how many there were."""

    first: int = 2**63 - 1
    total: int = 0

    def merge(self, other: "Faults") -> "Faults":
        return Faults(min(self.first, other.first), self.total + other.total)


class _Signed(NamedTuple):
    signatures: int = 0
    inexact: int = 0
    first_fault: int = Faults().first
    faults: int = 0


NO_FAULTS, RECEIPT_FIELDS = Faults(), _Signed._fields


class Receipt:
    """Drivers hide a failed kernel, so each work-group signs this as it ends."""

    def __init__(self, device: Device):
        self.words = np.array(_Signed(), np.int64)
        self.view = memory.send(device, self.words)
        self.signatures = 0


def require_spirv(device: Device) -> None:
    if not device.loads_spirv:
        raise DeviceError(
            f"{device.name} cannot load SPIR-V kernels, and only abs_diff works without them; "
            "use host arrays with device='cpu'"
        )


def load_kernel(device: Device, source: Source) -> Kernel:
    require_spirv(device)
    sycl_device = device.queue.sycl_device
    with _building:
        module = compiler.spirv(source)
        context = device.queue.sycl_context
        find = _shared_build(context, sycl_device, module, source.kernel, device.is_simulated)
    if (handle := find()) is None:
        raise DeviceError(f"the driver of {device.name} refused {source.title}")
    limit = min(MAX_WORK_GROUP, handle.work_group_size, sycl_device.max_work_item_sizes1d[0])
    work_group = 1 if device.cpu_shape else 1 << (limit.bit_length() - 1)
    # The compiler keeps a static function, and its name, only if a kernel can reach it.
    can_fault = b"note_fault" in module
    return Kernel(source, find, work_group, can_fault, struct.Struct(f"{len(source.buffers) + 2}q"))


def _build(context: Any, sycl_device: Any, module: bytes, name: str, is_simulated: bool) -> Any:
    import dpctl.program

    queue = dpctl.get_device_cached_queue((context, sycl_device))
    is_intel_gpu = sycl_device.is_gpu and "Intel" in sycl_device.vendor
    options = LARGE_BUFFERS[sycl_device.backend.name] if is_intel_gpu else ""
    if is_simulated and sycl_device.is_cpu:
        options = SIMULATED_OPTIONS
    try:
        handle = dpctl.program.create_program_from_spirv(queue, module, options).get_sycl_kernel(
            name
        )
    except dpctl.program.SyclProgramCompilationError:
        return None
    if not handle.work_group_size:  # dpctl gives a null kernel, and no error
        raise MemoryError(f"{describe(sycl_device)} has no room for another kernel")
    return handle


def run(
    device: Device, kernel: Kernel, buffers: Mapping[str, View], fields: bytes, items: int
) -> Faults:
    """Run at least `items` work-items. `fields` are the packed Job and Parameters.

    Waiting lets the caller change or free an operand afterwards, from any thread or queue.
    """
    try:
        receipt = device.receipts.pop()
    except IndexError:
        receipt = Receipt(device)
    views = [buffers[name] for name in kernel.source.buffers]
    views.append(receipt.view)
    by_value = kernel.starts.pack(*[view.offset for view in views], 1) + fields
    if len(by_value) + 8 * len(views) > MAX_ARGUMENT_BYTES and not device.cpu_shape:
        raise ValueError(
            f"the operands have too many axes that cannot be merged for {device.name}, whose "
            f"kernels take {MAX_ARGUMENT_BYTES:,} bytes of arguments; make them contiguous first"
        )
    work_groups = -(-items // kernel.work_group)
    event = device.submit(kernel, [view.buffer for view in views], by_value, work_groups)
    transfers.confirm(device, event, views)
    if not device.reads_host:
        transfers.copy(device, receipt.words, receipt.view.buffer, receipt.words.nbytes)
    signed = _Signed._make(receipt.words.tolist())
    receipt.signatures += work_groups
    if signed.signatures != receipt.signatures:
        transfers.abandon(views)
        raise DeviceError(f"{device.name} did not finish the kernel {kernel.source.title}")
    if signed.inexact:
        raise DeviceError(
            f"{device.name} flushes subnormals to zero or does not round as IEEE 754 says, so it "
            "cannot give exact results"
        )
    if signed.faults:
        return Faults(signed.first_fault, signed.faults)
    device.receipts.append(receipt)
    return NO_FAULTS
