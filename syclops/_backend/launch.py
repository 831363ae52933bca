"""Loading a kernel on a device, and running it to its end, in order with dpnp's work."""

import functools
import struct
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from syclops._arrays.axes import ceil_div
from syclops._arrays.rounding import floor_log2
from syclops._backend import memory, transfers
from syclops._backend.devices import Device
from syclops._backend.kernels import Kernel
from syclops._backend.memory import View
from syclops._backend.runtime import DeviceError
from syclops._backend.source import Source

MAX_WORK_GROUP = 256
# Intel's GPUs take 2,048 bytes of arguments; OpenCL promises 1,024.
MAX_ARGUMENT_BYTES = 2048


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


NO_FAULTS = Faults()
RECEIPT_FIELDS = _Signed._fields


class Receipt:
    """Drivers hide a failed kernel, so each work-group signs this as it ends."""

    def __init__(self, device: Device):
        self.words = np.array(_Signed(), np.int64)
        self.view = memory.send(device, self.words)
        self.signatures = 0


@functools.lru_cache(maxsize=64)
def _idle_receipts(device: Device) -> list[Receipt]:
    """A launch borrows one, so that threads never share it."""
    return []


def require_kernels(device: Device) -> None:
    if not device.loads_kernels:
        raise DeviceError(
            f"{device.name} cannot load SPIR-V or OpenCL kernels, and only abs_diff works without "
            "them; use host arrays with device='cpu'"
        )


def load_kernel(device: Device, source: Source) -> Kernel:
    require_kernels(device)
    largest = min(
        MAX_WORK_GROUP,
        device.load(source).kernel.work_group_size,
        device.queue.sycl_device.max_work_item_sizes1d[0],
    )
    work_group = 1 if device.cpu_shape else 2 ** floor_log2(largest)
    # The starts of the buffers and of the receipt, and then a 1 that the compiler cannot see.
    return Kernel(source, work_group, struct.Struct(f"{len(source.buffers) + 2}q"))


def run(
    device: Device, kernel: Kernel, buffers: Mapping[str, View], fields: bytes, items: int
) -> Faults:
    """Run at least `items` work-items. `fields` are the packed Job and Parameters.

    Waiting lets the caller change or free an operand afterwards, from any thread or queue.
    """
    idle_receipts = _idle_receipts(device)
    try:
        receipt = idle_receipts.pop()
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
    work_groups = ceil_div(items, kernel.work_group)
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
    idle_receipts.append(receipt)
    return NO_FAULTS
