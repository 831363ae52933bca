"""The CPU's floating-point mode, which `torch.set_flush_denormal` and fast-math libraries change.

Our own arithmetic is in integers. NumPy's conversions, and Python's comparing, hashing and printing
of floats, are not ours to change, so they run in the default mode.
"""

import ctypes
import functools
import struct
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_SUBNORMAL, _FAR_BELOW_ONE = struct.unpack("<2d", struct.pack("<2Q", 1, 900 << 52))
_FE_DFL_MODE = ctypes.c_void_p(-1)  # as in glibc's fenv.h


def in_default_mode(function: Callable[P, T]) -> Callable[P, T]:
    @functools.wraps(function)
    def guarded(*arguments: P.args, **options: P.kwargs) -> T:
        __tracebackhide__ = True
        if _SUBNORMAL + _SUBNORMAL > 0 and 1.0 + _FAR_BELOW_ONE == 1.0 - _FAR_BELOW_ONE:
            return function(*arguments, **options)
        libm, saved = ctypes.CDLL("libm.so.6"), ctypes.create_string_buffer(16)
        libm.fegetmode(saved)
        try:
            libm.fesetmode(_FE_DFL_MODE)
            return function(*arguments, **options)
        finally:
            libm.fesetmode(saved)

    return guarded
