"""OpenCL C to SPIR-V, by the opencl-clang that ships in Intel's CPU runtime wheel.

Level Zero loads nothing but SPIR-V, so every device takes this route and the CPU tests it.
"""

import ctypes
import functools
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from syclops._backend import cache, runtime

# Without --spirv-ext=-all, the module uses extensions that Intel's GPU compiler refuses. The one
# that is left carries branch hints, which only CPU-shaped kernels give.
_TARGET = (
    b"-Wundef -Wno-bitwise-conditional-parentheses -Wno-shift-op-parentheses"
    b" -Wno-undefined-internal"
    b" -triple spir64-unknown-unknown -emit-spirv --spirv-ext=-all,+SPV_KHR_expect_assume"
    b" -cl-ext=+cl_khr_fp64,+cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics"
)
_OPTIONS = b"-cl-std=CL1.2 -I. -Werror"
# Slots in the virtual table of IOCLFEBinaryResult, as declared in opencl_clang.h.
_GET_SIZE, _GET_BYTES, _GET_LOG, _RELEASE = 0, 1, 4, 5


class Source(NamedTuple):
    """A program: its one kernel, the file that has it, and every file by its name."""

    kernel: str
    main: str
    title: str
    files: Mapping[str, str]
    buffers: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "\n".join(f"// ==== {name} ====\n{text}" for name, text in self.files.items())

    def save(self, folder: Path) -> None:
        for name, text in self.files.items():
            (path := folder / name.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")


def spirv(source: Source) -> bytes:
    """The module for a program, from the disk cache if it is there."""
    text = f"// {source.main}\n{source}".encode()
    if folder := os.environ.get("SYCLOPS_DUMP_KERNELS"):
        name = f"{source.kernel}-{Path(source.title).stem}-{hashlib.sha256(text).hexdigest()[:8]}"
        source.save(Path(folder, name))
    library = runtime.runtime_library("libcommon_clang")
    if library is None:
        raise runtime.DeviceError("the kernel compiler is missing: pip install intel-opencl-rt")
    key = b"\0".join([library.name.encode(), _TARGET, _OPTIONS, text])
    module = cache.load(key)
    if module is None:
        module = _compile(library, source)
        cache.store(key, module)
    return module


@functools.cache
def _entry_point(library: Path) -> Any:
    function = ctypes.CDLL(str(library)).Compile
    text, pointer = ctypes.c_char_p, ctypes.c_void_p
    headers: list[Any] = [pointer, ctypes.c_uint, pointer, pointer, ctypes.c_size_t]
    function.argtypes = [text, *headers, text, text, text, pointer]
    return function


def _compile(library: Path, source: Source) -> bytes:
    result = ctypes.c_void_p()
    count, strings = len(source.files), ctypes.c_char_p * len(source.files)
    texts, names = (
        strings(*map(str.encode, part)) for part in (source.files.values(), source.files)
    )
    main = f'#include "{source.main}"\n'.encode()
    status = _entry_point(library)(
        main, texts, count, names, None, 0, _OPTIONS, _TARGET, b"120", ctypes.byref(result)
    )
    if not result:
        raise runtime.DeviceError(f"the kernel compiler failed with status {status}")
    table = ctypes.cast(result, ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p)))[0]

    def call(slot: int, returns: Any) -> Any:
        return ctypes.CFUNCTYPE(returns, ctypes.c_void_p)(table[slot])(result)

    try:
        if status != 0:
            log = call(_GET_LOG, ctypes.c_char_p) or b""
            raise runtime.DeviceError(f"a kernel did not compile:\n{log.decode(errors='replace')}")
        return ctypes.string_at(call(_GET_BYTES, ctypes.c_void_p), call(_GET_SIZE, ctypes.c_size_t))
    finally:
        call(_RELEASE, None)
