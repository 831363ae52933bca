"""Programs of an OpenCL driver: building them, saving their machine code, and freeing them.

dpctl builds from text too, but takes and gives no binary, hides the compiler's log, and holds the
GIL while it compiles.
"""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p

from syclops._backend import interop
from syclops._backend.handles import SyclContext, SyclDevice

# From Khronos's cl.h.
_PROGRAM_DEVICES, _PROGRAM_BINARY_SIZES, _PROGRAM_BINARIES = 0x1163, 0x1165, 0x1166
_PROGRAM_BUILD_LOG, _KERNEL_PROGRAM = 0x1183, 0x1194


class DriverError(Exception):
    """An OpenCL call failed. The message has its status, and any log of the compiler."""


@functools.cache
def _loader() -> ctypes.CDLL:
    loader = ctypes.CDLL("libOpenCL.so.1")  # SYCL has loaded it
    for name in ("Source", "IL", "Binary"):
        getattr(loader, f"clCreateProgramWith{name}").restype = c_void_p
    return loader


def _check(function: str, status: int) -> None:
    if status != 0:
        raise DriverError(f"{function} gave status {status}")


def _query(function: str, *subject: object) -> bytes:
    """Ask one of the clGet...Info functions for the size of an answer, and then for the answer."""
    ask, size = getattr(_loader(), function), c_size_t()
    _check(function, ask(*subject, c_size_t(0), None, byref(size)))
    answer = ctypes.create_string_buffer(size.value)
    _check(function, ask(*subject, size, answer, None))
    return answer.raw


def _words(answer: bytes) -> list[int]:
    return memoryview(answer).cast("Q").tolist()


class Compiler:
    """Builds programs for one device. Use it through `compiler_for`, which frees them after."""

    def __init__(self, context: SyclContext, device: SyclDevice, clean_up: contextlib.ExitStack):
        self._clean_up = clean_up
        self._context = c_void_p(interop.native_context(context))
        clean_up.callback(_loader().clReleaseContext, self._context)
        self._device = c_void_p(interop.native_device(device))
        clean_up.callback(_loader().clReleaseDevice, self._device)

    def from_text(self, text: str, options: str) -> int:
        texts = byref(c_char_p(text.encode()))
        return self._build("clCreateProgramWithSource", [1, texts, None], options)

    def from_spirv(self, module: bytes, options: str) -> int:
        return self._build("clCreateProgramWithIL", [module, c_size_t(len(module))], options)

    def from_binary(self, binary: bytes, options: str) -> int:
        sizes, binaries = byref(c_size_t(len(binary))), byref(c_char_p(binary))
        arguments = [1, byref(self._device), sizes, binaries, None]
        return self._build("clCreateProgramWithBinary", arguments, options)

    def _build(self, create: str, arguments: list[object], options: str) -> int:
        status = c_int()
        handle: int = getattr(_loader(), create)(self._context, *arguments, byref(status))
        _check(create, status.value)
        program = c_void_p(handle)
        self._clean_up.callback(_loader().clReleaseProgram, program)
        devices = byref(self._device)
        if failure := _loader().clBuildProgram(program, 1, devices, options.encode(), None, None):
            log = _query("clGetProgramBuildInfo", program, self._device, _PROGRAM_BUILD_LOG)
            text = log.rstrip(b"\0").decode(errors="replace")
            raise DriverError(f"clBuildProgram gave status {failure}\n{text}")
        return handle

    def binary_of(self, handle: int) -> bytes:
        # A program has a place for every device of its context, and only ours is filled.
        program = c_void_p(handle)
        devices = _words(_query("clGetProgramInfo", program, _PROGRAM_DEVICES))
        sizes = _words(_query("clGetProgramInfo", program, _PROGRAM_BINARY_SIZES))
        buffers = [ctypes.create_string_buffer(size) for size in sizes]
        places = (c_void_p * len(buffers))(*map(ctypes.addressof, buffers))
        room = c_size_t(ctypes.sizeof(places))
        status = _loader().clGetProgramInfo(program, _PROGRAM_BINARIES, room, places, None)
        _check("clGetProgramInfo", status)
        return dict(zip(devices, buffers))[self._device.value or 0].raw


@contextlib.contextmanager
def compiler_for(context: SyclContext, device: SyclDevice) -> Iterator[Compiler]:
    with contextlib.ExitStack() as clean_up:
        yield Compiler(context, device, clean_up)


def free_kernel(handle: int) -> None:
    """Release the references that dpctl took to make a kernel, and `interop.native_kernel`'s."""
    kernel = c_void_p(handle)
    [program] = _words(_query("clGetKernelInfo", kernel, _KERNEL_PROGRAM))
    _loader().clReleaseProgram(c_void_p(program))  # dpctl asked SYCL for the program
    _loader().clReleaseKernel(kernel)  # dpctl created the kernel
    _loader().clReleaseKernel(kernel)  # we asked SYCL for it
