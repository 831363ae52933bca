"""Python's floats are exact only while the CPU neither flushes subnormals nor rounds one way."""

import ctypes
import functools
from typing import Any, TypeVar, cast

F = TypeVar("F")
_libm = ctypes.CDLL("libm.so.6")
_DEFAULT_ENVIRONMENT = ctypes.c_void_p(-1)  # FE_DFL_ENV in <fenv.h>
_ENVIRONMENT_BYTES = 64  # more than an fenv_t needs


def in_ieee_mode(function: F) -> F:
    @functools.wraps(cast(Any, function))
    def guarded(*arguments: Any, **options: Any) -> Any:
        saved = ctypes.create_string_buffer(_ENVIRONMENT_BYTES)
        _libm.fegetenv(saved)
        _libm.fesetenv(_DEFAULT_ENVIRONMENT)
        try:
            return cast(Any, function)(*arguments, **options)
        finally:
            _libm.fesetenv(saved)

    return cast(F, guarded)
