"""From a program's text to a kernel that a driver has loaded.

There are two routes. An OpenCL driver compiles the text itself. Level Zero loads SPIR-V, which
ocloc makes. The disk cache keeps that SPIR-V, and the machine code of Intel's CPU driver; the other
drivers keep their machine code themselves.
"""

import contextlib
import ctypes
import functools
import weakref
from collections.abc import Callable
from typing import NamedTuple

from syclops._arrays.float_mode import in_default_mode
from syclops._backend import cache, interop, ocloc, opencl, runtime
from syclops._backend.handles import SyclContext, SyclDevice, SyclKernel, SyclProgram, SyclQueue
from syclops._backend.runtime import DeviceError
from syclops._backend.source import Source

_LANGUAGE = "-cl-std=CL1.2"
# Without it, Intel's GPU compiler may address a buffer with 32 bits.
LARGE_BUFFERS = {
    "opencl": "-cl-intel-greater-than-4GB-buffer-required",
    "level_zero": "-ze-opt-greater-than-4GB-buffer-required",
}
_INTEL_CPU_PLATFORM = "Intel(R) OpenCL"

# The tests set these. They make a compiler's warnings errors, save the time of the optimiser where
# a CPU stands in for a GPU, and give that CPU the SPIR-V that the GPU would load.
WARNING_OPTIONS = ""
SIMULATED_OPTIONS = ""
SIMULATIONS_TAKE_SPIRV = False


class Target(NamedTuple):
    """What a kernel is built for, and how."""

    context: SyclContext
    device: SyclDevice
    options: str
    takes_spirv: bool

    @classmethod
    def of(cls, queue: SyclQueue, is_simulated: bool) -> "Target":
        device, backend = queue.sycl_device, queue.sycl_device.backend.name
        if device.is_cpu and is_simulated:
            return cls(queue.sycl_context, device, SIMULATED_OPTIONS, SIMULATIONS_TAKE_SPIRV)
        is_intel_gpu = device.is_gpu and "Intel" in device.vendor
        options = LARGE_BUFFERS[backend] if is_intel_gpu else ""
        return cls(queue.sycl_context, device, options, backend == "level_zero")


class Loaded:
    """Hold this while its kernel runs. dpctl never frees what it asks of the driver, so we do."""

    def __init__(self, kernel: SyclKernel, free: Callable[[], None] | None):
        self.kernel = kernel
        if free:
            weakref.finalize(self, free).atexit = False


@in_default_mode
def build(target: Target, source: Source) -> Loaded:
    """A compiler folds constants in this thread's floating-point mode, and its work is kept."""
    source.dump_if_asked()
    is_opencl = target.device.backend.name == "opencl"
    if is_opencl and interop.is_available():
        program = _build_with_opencl(target, source)
    else:
        program = _build_with_dpctl(target, source)
    kernel = program.get_sycl_kernel(source.kernel)
    if not kernel.work_group_size:  # dpctl gives a null kernel, and no error
        raise MemoryError(f"{runtime.describe(target.device)} has no room for another kernel")
    if not interop.is_available():
        return Loaded(kernel, None)
    handle = interop.native_kernel(kernel)
    if is_opencl:
        return Loaded(kernel, functools.partial(opencl.free_kernel, handle))
    module = interop.native_program(program)
    return Loaded(kernel, functools.partial(_free_level_zero, handle, module))


def spirv(device: SyclDevice, source: Source) -> bytes:
    # ocloc comes with the driver, so the driver's version stands for its own.
    key = _key("SPIR-V", device.driver_version, ocloc.EXTENSIONS, source)
    module = cache.load(key)
    if module is None:
        module = ocloc.spirv(source, _text_options())
        cache.store(key, module)
    return module


def _text_options() -> str:
    return f"{_LANGUAGE} {WARNING_OPTIONS}"


def _key(kind: str, driver: str, options: str, source: Source) -> bytes:
    return repr((kind, driver, _LANGUAGE, options, source.digest)).encode()


def _build_with_opencl(target: Target, source: Source) -> SyclProgram:
    with opencl.compiler_for(target.context, target.device) as compiler:
        try:
            if target.device.is_cpu and target.device.sycl_platform.name == _INTEL_CPU_PLATFORM:
                handle = _load_or_compile(compiler, target, source)
            else:
                handle = _compile(compiler, target, source)
        except opencl.DriverError as error:
            raise DeviceError(f"{_refusal(target, source)}: {error}") from None
        return interop.wrap_opencl_program(handle, target.context)


def _load_or_compile(compiler: opencl.Compiler, target: Target, source: Source) -> int:
    route = "machine code from SPIR-V" if target.takes_spirv else "machine code"
    driver = f"{target.device.driver_version} {runtime.cpu_and_driver_settings()}"
    key = _key(route, driver, target.options, source)
    if binary := cache.load(key):
        with contextlib.suppress(opencl.DriverError):  # then it is compiled, and replaced
            return compiler.from_binary(binary, target.options)
    handle = _compile(compiler, target, source)
    cache.store(key, compiler.binary_of(handle))
    return handle


def _compile(compiler: opencl.Compiler, target: Target, source: Source) -> int:
    if target.takes_spirv:
        return compiler.from_spirv(spirv(target.device, source), target.options)
    return compiler.from_text(source.text(), f"{_text_options()} {target.options}")


def _build_with_dpctl(target: Target, source: Source) -> SyclProgram:
    import dpctl.program

    queue = dpctl.get_device_cached_queue((target.context, target.device))
    try:
        if target.takes_spirv:
            module = spirv(target.device, source)
            return dpctl.program.create_program_from_spirv(queue, module, target.options)
        options = f"{_text_options()} {target.options}"
        return dpctl.program.create_program_from_source(queue, source.text(), options)
    except dpctl.program.SyclProgramCompilationError:
        raise DeviceError(_refusal(target, source)) from None


def _refusal(target: Target, source: Source) -> str:
    return f"the driver of {runtime.describe(target.device)} did not build {source.title}"


def _free_level_zero(kernel: int, module: int) -> None:
    loader = ctypes.CDLL("libze_loader.so.1")
    loader.zeKernelDestroy(ctypes.c_void_p(kernel))
    loader.zeModuleDestroy(ctypes.c_void_p(module))
