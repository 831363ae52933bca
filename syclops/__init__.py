"""Exact numeric operations on SYCL devices: the mathematical answer, or a clear error."""

from syclops import _command_guard  # noqa: F401  # before anything that takes time to import
from syclops._backend.runtime import DeviceError
from syclops._backend.runtime import expose_cpu_runtime as _expose_cpu_runtime
from syclops.abs_diff import abs_diff
from syclops.casts.function import cast
from syclops.casts.shape_tensors import pack_shape, unpack_shape
from syclops.checking.function import check
from syclops.checking.report.counterexample import Counterexample
from syclops.comparison.diagnose.suspects import Finding
from syclops.comparison.functions import (
    allclose,
    assert_close,
    compare,
    compare_all,
    diagnose,
    isclose,
)
from syclops.comparison.report import Report
from syclops.comparison.result import Comparison
from syclops.distances.function import distance
from syclops.extrema.functions import (
    argmax,
    argmin,
    cumulative_max,
    cumulative_min,
    group_max,
    group_min,
    max,
    min,
    ptp,
    segment_max,
    segment_min,
)
from syclops.extrema.operations import identity
from syclops.functions.rows import layer_norm, log_softmax, logsumexp, rms_norm, softmax
from syclops.functions.unary import (
    cos,
    erf,
    exp,
    gelu,
    hardswish,
    log,
    rsqrt,
    sigmoid,
    silu,
    sin,
    sqrt,
    tanh,
)
from syclops.placement import asarray, get_queue
from syclops.products.function import matmul
from syclops.sums.exact_sum import ExactSum
from syclops.sums.functions import (
    cumulative_sum,
    dot,
    group_sum,
    mean,
    norm,
    segment_sum,
    std,
    sum,
    var,
)

__all__ = [
    "Comparison",
    "Counterexample",
    "DeviceError",
    "ExactSum",
    "Finding",
    "Report",
    "abs_diff",
    "allclose",
    "argmax",
    "argmin",
    "asarray",
    "assert_close",
    "cast",
    "check",
    "compare",
    "compare_all",
    "cos",
    "cumulative_max",
    "cumulative_min",
    "cumulative_sum",
    "diagnose",
    "distance",
    "dot",
    "erf",
    "exp",
    "gelu",
    "get_queue",
    "group_max",
    "group_min",
    "group_sum",
    "hardswish",
    "identity",
    "isclose",
    "layer_norm",
    "log",
    "log_softmax",
    "logsumexp",
    "matmul",
    "max",
    "mean",
    "min",
    "norm",
    "pack_shape",
    "ptp",
    "rms_norm",
    "rsqrt",
    "segment_max",
    "segment_min",
    "segment_sum",
    "sigmoid",
    "silu",
    "sin",
    "softmax",
    "sqrt",
    "std",
    "sum",
    "tanh",
    "unpack_shape",
    "var",
]

_expose_cpu_runtime()
