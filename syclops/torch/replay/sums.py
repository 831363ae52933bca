"""Long sums as a plain vector loop computes them, for a baseline in float32.

torch adds in a cascade. An honest port may add in order, which for the mean of a large feature map
costs 30 times the error.
"""

import math
from typing import Any

import torch

from syclops.torch.replay.operations import Operation, Proceed

_LANES = 16
_LEAST_LENGTH = 4096  # shorter sums stay within the usual limits in any order


def with_plain_sums(proceed: Proceed, operation: Operation) -> Any:
    result = proceed(operation)
    if operation.name not in ("sum", "mean") or operation.written():
        return result
    terms = operation.args[0]
    is_plain = terms.layout is torch.strided and not terms.is_nested and terms.is_cpu
    if not is_plain or {terms.dtype, result.dtype} != {torch.float32}:
        return result
    axes = list(operation.argument("dim") or range(terms.ndim))
    length = math.prod(terms.shape[axis] for axis in axes) if terms.ndim else 1
    if length < _LEAST_LENGTH or not result.numel():
        return result
    rows = terms.movedim(axes, list(range(len(axes)))).reshape(length, -1)
    steps = torch.nn.functional.pad(rows, (0, 0, 0, -length % _LANES))
    steps = steps.reshape(-1, _LANES, rows.shape[1])
    # On the CPU this adds one step after the other.
    into_first = torch.zeros(len(steps), dtype=torch.int64)
    total = steps.new_zeros(1, *steps.shape[1:]).index_add_(0, into_first, steps).sum((0, 1))
    return (total / length if operation.name == "mean" else total).reshape(result.shape)
