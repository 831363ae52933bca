"""Exact numeric operations on SYCL devices: the mathematical answer, or a clear error."""

from syclops import _command_guard  # noqa: F401  # before anything that takes time to import
from syclops._engine.runtime import DeviceError
from syclops._engine.runtime import expose_cpu_runtime as _expose_cpu_runtime
from syclops._keys import identity
from syclops.abs_diff import abs_diff
from syclops.casting import cast
from syclops.comparison.functions import allclose, assert_close, compare, compare_all, isclose
from syclops.comparison.report import Report
from syclops.comparison.result import Comparison
from syclops.exact_sum import ExactSum
from syclops.extrema import argmax, argmin, cumulative_max, cumulative_min, max, min, ptp
from syclops.grouping import group_max, group_min, segment_max, segment_min
from syclops.placement import asarray, get_queue
from syclops.shape_tensors import pack_shape, unpack_shape
from syclops.summation import dot, mean, norm, sum

__all__ = [
    "Comparison",
    "DeviceError",
    "ExactSum",
    "Report",
    "abs_diff",
    "allclose",
    "argmax",
    "argmin",
    "asarray",
    "assert_close",
    "cast",
    "compare",
    "compare_all",
    "cumulative_max",
    "cumulative_min",
    "dot",
    "get_queue",
    "group_max",
    "group_min",
    "identity",
    "isclose",
    "max",
    "mean",
    "min",
    "norm",
    "pack_shape",
    "ptp",
    "segment_max",
    "segment_min",
    "sum",
    "unpack_shape",
]

_expose_cpu_runtime()
