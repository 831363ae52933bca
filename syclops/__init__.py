"""Exact numeric operations on SYCL devices: the mathematical answer, or a clear error."""

from syclops._engine.runtime import DeviceError
from syclops._engine.runtime import expose_cpu_runtime as _expose_cpu_runtime
from syclops.abs_diff import abs_diff
from syclops.placement import asarray, get_queue

__all__ = ["DeviceError", "abs_diff", "asarray", "get_queue"]

_expose_cpu_runtime()
