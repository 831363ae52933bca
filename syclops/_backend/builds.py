"""Modules as the driver has built them, of which only so many stay loaded."""

import ctypes
import functools
import itertools
import threading
import weakref
from collections.abc import Callable
from typing import Any, ClassVar

from syclops._backend.devices import describe

# A loaded kernel holds some MiB on a CPU. On a GPU it holds private memory for every hardware
# thread, up to 100 MiB in all.
MAX_CPU_KERNELS, MAX_GPU_KERNELS = 256, 24
# Without it, Intel's GPU compiler may address a buffer with 32 bits.
LARGE_BUFFERS = {
    "opencl": "-cl-intel-greater-than-4GB-buffer-required",
    "level_zero": "-ze-opt-greater-than-4GB-buffer-required",
}
# For a CPU that stands in for a GPU. Its optimiser takes long, so only the soak leaves that on.
SIMULATED_OPTIONS = ""
_CL_KERNEL_PROGRAM = 0x1194

_loading, _clock = threading.Lock(), itertools.count()


class Loaded:
    """Hold this while its kernel runs. dpctl never frees what it asks of the driver, so we do."""

    def __init__(self, kernel: Any, backend: str):
        self.kernel, self.native = kernel, _native_handle(kernel)
        free = _free_opencl if backend == "opencl" else _free_level_zero
        weakref.finalize(self, free, self.native).atexit = False


class Build:
    """Calling it gives the kernel, or None if the driver refuses the module."""

    _loaded_on: ClassVar[dict[Any, set["Build"]]] = {}

    def __init__(self, context: Any, device: Any, module: bytes, name: str, is_simulated: bool):
        self._build = functools.partial(_build, context, device, module, name, is_simulated)
        self._neighbours, self._is_cpu = self._loaded_on.setdefault(device, set()), device.is_cpu
        self._loaded: Loaded | None = None
        self._last_use = 0

    def __call__(self) -> Loaded | None:
        self._last_use = next(_clock)
        return self._loaded or self._load()

    def _load(self) -> Loaded | None:
        with _loading:
            if self._loaded is None:
                most = MAX_CPU_KERNELS if self._is_cpu else MAX_GPU_KERNELS
                while len(self._neighbours) >= most:
                    oldest = min(self._neighbours, key=lambda build: build._last_use)
                    oldest._loaded = None
                    self._neighbours.remove(oldest)
                self._loaded = self._build()
                self._neighbours.add(self)
            return self._loaded


shared_build = functools.cache(Build)


def _build(context: Any, device: Any, module: bytes, name: str, is_simulated: bool) -> Any:
    import dpctl.program

    queue = dpctl.get_device_cached_queue((context, device))
    is_intel_gpu = device.is_gpu and "Intel" in device.vendor
    options = LARGE_BUFFERS[device.backend.name] if is_intel_gpu else ""
    if is_simulated and device.is_cpu:
        options = SIMULATED_OPTIONS
    try:
        program = dpctl.program.create_program_from_spirv(queue, module, options)
    except dpctl.program.SyclProgramCompilationError:
        return None
    kernel = program.get_sycl_kernel(name)
    if not kernel.work_group_size:  # dpctl gives a null kernel, and no error
        raise MemoryError(f"{describe(device)} has no room for another kernel")
    return Loaded(kernel, device.backend.name)


@functools.cache
def _get_native() -> Callable[[int], int]:
    """sycl::kernel::getNative, from the libsycl that dpctl's own library has loaded."""
    import dpctl.program._program

    library = ctypes.CDLL(dpctl.program._program.__file__)
    prototype = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)
    return prototype(("_ZNK4sycl3_V16kernel9getNativeEv", library))


def _native_handle(kernel: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(_get_native()(kernel.addressof_ref()))


def _free_level_zero(kernel: ctypes.c_void_p) -> None:
    ctypes.CDLL("libze_loader.so.1").zeKernelDestroy(kernel)


def _free_opencl(kernel: ctypes.c_void_p) -> None:
    """Each has two references too many: from its creation, and from asking SYCL for its handle."""
    library, program = ctypes.CDLL("libOpenCL.so.1"), ctypes.c_void_p()
    size = ctypes.c_size_t(ctypes.sizeof(program))
    library.clGetKernelInfo(kernel, _CL_KERNEL_PROGRAM, size, ctypes.byref(program), None)
    for _ in range(2):
        library.clReleaseKernel(kernel)
        library.clReleaseProgram(program)
