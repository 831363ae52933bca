"""Choosing a queue, and what kernels may assume of its device."""

import ctypes
import functools
import mmap
import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from syclops._arrays.axes import ceil_div
from syclops._arrays.dtypes import FLOAT16, FLOAT64, DType
from syclops._arrays.operands import Operand
from syclops._backend import runtime
from syclops._backend.builds import Loaded, Target
from syclops._backend.handles import (
    SyclDevice,
    SyclEvent,
    SyclQueue,
    UsmMemory,
)
from syclops._backend.kernels import Kernel, kernels_of
from syclops._backend.runtime import DeviceError, describe
from syclops._backend.source import Source
from syclops.typing import DeviceChoice

SIMULATIONS = ("gpu", "gpu-no-fp64", "no-spirv")
_USM_PRECEDENCE = "device", "shared", "host"  # dpnp's, for operands that differ
# One of dpctl's filters, backend:type:number. Any part may be left out, but not all.
_FILTER = r"((opencl|level_zero|cuda|hip)(:|$))?((cpu|gpu|accelerator)(:|$))?(\d{1,9})?(?<=\w)"


class Device:
    """A queue, with the traits that decide its kernels, launch shapes and transfers."""

    def __init__(self, queue: SyclQueue, simulation: str):
        import dpctl.memory
        import dpctl.utils

        device = queue.sycl_device
        if not is_usable(device):
            problem = f"{describe(device)} has no USM, so it cannot hold dpnp arrays."
            raise DeviceError(problem + _cpu_advice())
        self.queue = queue
        self.name = describe(device) + (f", simulating {simulation}" if simulation else "")
        self.is_cpu: bool = device.is_cpu
        self.cpu_shape: bool = device.is_cpu and not simulation
        self.reads_host: bool = self.cpu_shape and device.has_aspect_usm_system_allocations
        self.has_float64: bool = device.has_aspect_fp64 and simulation != "gpu-no-fp64"
        self._has_float16: bool = device.has_aspect_fp16
        self.loads_kernels = (
            device.backend.name in ("opencl", "level_zero") and simulation != "no-spirv"
        )
        if self.loads_kernels and not device.has_aspect_atomic64:
            raise DeviceError(f"{self.name} has no 64-bit atomics, which every kernel needs")
        self.compute_units: int = device.max_compute_units
        self.vector_bytes: int = 4 * device.native_vector_width_float
        if "avx2" in os.environ.get("CL_CONFIG_CPU_TARGET_ARCH", ""):
            self.vector_bytes = 32  # the driver obeys that switch, and still reports its widest
        self._allocators = {
            "device": dpctl.memory.MemoryUSMDevice,
            "shared": dpctl.memory.MemoryUSMShared,
            "host": dpctl.memory.MemoryUSMHost,
        }
        self._allocation_errors = (dpctl.memory.USMAllocationError, OverflowError)
        self._submit_errors = (dpctl.SyclKernelSubmitError, dpctl.SyclKernelInvalidRangeError)
        self.complete = dpctl.event_status_type.complete
        self._order = dpctl.utils.SequentialOrderManager
        self._by_value = dpctl.RawKernelArg
        # Kernels take USM pointers only. Host memory is addressed as an offset from this one.
        self.anchor = self.allocate(64)
        self.anchor_address: int = self.anchor._pointer
        self.target = Target.of(queue, is_simulated=bool(simulation))
        self._kernels = kernels_of(device)

    @property
    def sycl_queue(self) -> SyclQueue:
        """By this name, a Device serves as the `device=` of a public function."""
        return self.queue

    def lacks(self, dtype: DType) -> bool:
        """Whether dpnp refuses arrays of this dtype here. Our kernels can still compute in it."""
        if dtype is FLOAT64:
            return not self.has_float64
        return dtype is FLOAT16 and not self._has_float16

    def load(self, source: Source) -> Loaded:
        return self._kernels.get(self.target, source)

    def pending_events(self, queue: SyclQueue) -> list[SyclEvent]:
        """What dpnp has submitted to a queue. Its queues are out of order, so we must wait."""
        events: list[SyclEvent] = self._order[queue].submitted_events
        return events

    def submit(
        self, kernel: Kernel, buffers: list[UsmMemory], fields: bytes, work_groups: int
    ) -> SyclEvent:
        """Run a kernel and wait, even after Ctrl-C. Every launch comes through here."""
        loaded = self.load(kernel.source)
        arguments = [*buffers, self._by_value(fields)]
        ranges = [work_groups * kernel.work_group], [kernel.work_group]
        try:
            # Not queue.wait(), which aborts the process if the driver reports a failure.
            return self.queue.submit(
                loaded.kernel, arguments, *ranges, self.pending_events(self.queue)
            )
        except self._submit_errors as error:
            raise DeviceError(f"{self.name} refused to run {kernel.source.title}") from error

    def allocate(self, nbytes: int, usm_type: str = "device") -> UsmMemory:
        try:
            buffer = self._allocators[usm_type](nbytes, queue=self.queue)
        except self._allocation_errors as error:
            raise MemoryError(f"{self.name} cannot allocate {nbytes:,} bytes") from error
        if self.is_cpu and nbytes >= 4 << 20:
            # Fresh USM faults in 4 KiB pages, which costs more than the kernel that fills it.
            start = ceil_div(buffer._pointer, mmap.PAGESIZE) * mmap.PAGESIZE
            length = ctypes.c_size_t(buffer._pointer + nbytes - start)
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), length, mmap.MADV_HUGEPAGE)
        return buffer


def is_usable(device: SyclDevice) -> bool:
    return bool(device.has_aspect_usm_device_allocations)


def list_devices() -> list[SyclDevice]:
    runtime.enter()
    import dpctl

    return list(dpctl.get_devices())


def usable_devices() -> list[SyclDevice]:
    return [device for device in list_devices() if is_usable(device)]


class Listed(NamedTuple):
    filter: str
    name: str
    float64: bool
    usable: bool
    selected: bool


def survey(device_choice: DeviceChoice = None) -> list[Listed]:
    selected = select_queue(device_choice).sycl_device
    return [
        Listed(d.filter_string, d.name.strip(), d.has_aspect_fp64, is_usable(d), d == selected)
        for d in list_devices()
    ]


def select_queue(device_choice: DeviceChoice = None) -> SyclQueue:
    """The queue for `device=choice`, else for SYCLOPS_DEVICE, else for dpctl's default."""
    runtime.enter()
    if device_choice is None:
        return _queue_for_filter(os.environ.get("SYCLOPS_DEVICE", ""))
    if isinstance(device_choice, str):
        return _queue_for_filter(device_choice) if device_choice.strip() else select_queue()
    import dpctl

    if isinstance(device_choice, dpctl.SyclDevice):
        return dpctl.get_device_cached_queue(device_choice)
    queue = getattr(device_choice, "sycl_queue", device_choice)
    if not isinstance(queue, dpctl.SyclQueue):
        kind = type(device_choice).__name__
        raise TypeError(f"device must be a filter string, SyclDevice or SyclQueue, not {kind}")
    return queue


@functools.lru_cache(maxsize=64)
def _queue_for_filter(text: str) -> SyclQueue:
    import dpctl

    filters = [part.strip().lower() for part in text.split(",")] if text.strip() else []
    try:
        if all(re.fullmatch(_FILTER, part) for part in filters):
            return dpctl.get_device_cached_queue(dpctl.SyclDevice(",".join(filters) or None))
    except dpctl.SyclDeviceCreationError:
        pass
    present = list_devices()
    problem = f"no SYCL device matches {text.strip()!r}" if filters else "no SYCL device was found"
    message = f"{problem}. Devices present: {', '.join(map(describe, present)) or 'none'}."
    raise DeviceError(message + _cpu_advice())


def _cpu_advice() -> str:
    has_cpu = any(device.is_cpu and is_usable(device) for device in list_devices())
    return "" if has_cpu else f" {runtime.why_no_cpu()}"


def simulation() -> str:
    value = os.environ.get("SYCLOPS_SIMULATE", "").strip().lower()
    if value and value not in SIMULATIONS:
        raise DeviceError(f"SYCLOPS_SIMULATE={value!r} is not one of {', '.join(SIMULATIONS)}")
    return value


_device_for = functools.lru_cache(maxsize=64)(Device)


def locate(
    device_choice: DeviceChoice, operands: Iterable[Operand | None]
) -> tuple[Device, str | None]:
    """Where a call runs, and the USM type of its result: None if every operand is on the host."""
    arrays = [operand.array for operand in operands if operand and operand.on_device]
    if not arrays:
        return select_device(device_choice), None
    usm_type = min([array.usm_type for array in arrays], key=_USM_PRECEDENCE.index)
    return select_device(device_choice, [array.sycl_queue for array in arrays]), usm_type


def select_device(device_choice: DeviceChoice, operand_queues: Sequence[SyclQueue] = ()) -> Device:
    """Where a call runs: with its device operands if it has any, else where it is asked to."""
    if isinstance(device_choice, Device):
        return device_choice
    if not operand_queues:
        return _device_for(select_queue(device_choice), simulation())
    runtime.enter()
    queue = operand_queues[0]
    for other in operand_queues[1:]:
        if other is not queue and other.sycl_device != queue.sycl_device:
            raise ValueError(
                f"the operands are on two devices, {describe(queue.sycl_device)} and "
                f"{describe(other.sycl_device)}; move one with syclops.asarray(x, device=...)"
            )
    if (
        device_choice is not None
        and (asked := select_queue(device_choice).sycl_device) != queue.sycl_device
    ):
        raise ValueError(
            f"device= asks for {describe(asked)}, but an operand is on "
            f"{describe(queue.sycl_device)}; move it with syclops.asarray(x, device=...)"
        )
    return _device_for(queue, simulation())
