"""syclops's array functions again, one element at a time in Python integers and fractions.

It is slow, so that it can be obviously right. It shares no code with syclops and loads no SYCL.
"""

from host_ref._abs_diff import abs_diff
from host_ref._casting import cast, pack_shape, unpack_shape
from host_ref._comparison import allclose, compare, isclose
from host_ref._extrema import (
    argmax,
    argmin,
    cumulative_max,
    cumulative_min,
    group_max,
    group_min,
    identity,
    max,
    min,
    ptp,
    segment_max,
    segment_min,
)
from host_ref._float_mode import in_ieee_mode
from host_ref._functions import (
    cos,
    erf,
    exp,
    gelu,
    hardswish,
    layer_norm,
    log,
    log_softmax,
    logsumexp,
    rms_norm,
    rsqrt,
    sigmoid,
    silu,
    sin,
    softmax,
    sqrt,
    tanh,
)
from host_ref._summation import (
    cumulative_sum,
    distance,
    dot,
    group_sum,
    matmul,
    mean,
    norm,
    segment_sum,
    std,
    sum,
    var,
)

__all__ = [
    "abs_diff",
    "allclose",
    "argmax",
    "argmin",
    "cast",
    "compare",
    "cos",
    "cumulative_max",
    "cumulative_min",
    "cumulative_sum",
    "distance",
    "dot",
    "erf",
    "exp",
    "gelu",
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

# Each public function is replaced by one that first sets the CPU's default floating-point mode.
globals().update({name: in_ieee_mode(globals()[name]) for name in __all__})
