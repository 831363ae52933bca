"""Python's floats are exact only while the CPU neither flushes subnormals nor rounds one way."""

import ctypes
import functools
from typing import Any, TypeVar, cast

F = TypeVar("F")
_libm = ctypes.CDLL("libm.so.6")


def in_ieee_mode(function: F) -> F:
    @functools.wraps(cast(Any, function))
    def guarded(*arguments: Any, **options: Any) -> Any:
        saved = ctypes.create_string_buffer(64)
        _libm.fegetenv(saved)
        _libm.fesetenv(ctypes.c_void_p(-1))  # FE_DFL_ENV
        try:
            return cast(Any, function)(*arguments, **options)
        finally:
            _libm.fesetenv(saved)

    return cast(F, guarded)
