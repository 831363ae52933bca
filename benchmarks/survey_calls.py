"""For each public function on arrays: how the survey calls it, and what its peers are."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

NN = torch.nn.functional
FLOATS = "float16", "float32", "float32", "float32", "float64"
NUMBERS = *FLOATS, "uint8", "int16", "int32", "int64"


class Entry(NamedTuple):
    dtypes: tuple[str, ...]
    arguments: Callable  # from a Draw to the operands and the options
    numpy: Callable | None  # the peers take those too
    torch: Callable


def each_element(draw, change=lambda values: values):
    return [draw.array(draw.shape(), change)], {}


def positive(draw):
    return each_element(draw, np.abs)


def pair(draw):
    shape = draw.shape()
    return [draw.array(shape), draw.array(draw.broadcastable(shape))], {}


def along(draw):
    shape = draw.shape()
    return [draw.array(shape)], {"axis": draw.axis(shape)}


def along_or_all(draw):
    operands, options = along(draw)
    return operands, draw.pick(options, options, {"axis": None})


def distances(draw):
    operands, _ = pair(draw)
    axis = draw.pick(None, draw.axis(operands[0].shape))
    return operands, {"axis": axis, "ord": draw.pick(1, 2, math.inf)}


def dots(draw):
    shape = draw.shape()
    return [draw.array(shape), draw.array((*draw.broadcastable(shape[:-1]), shape[-1]))], {}


def matrices(draw):
    *batch, rows, depth = draw.shape(least_rank=2)
    most = max(1, min(2**30 // math.prod([*batch, rows, depth]), 4 * depth))
    columns = min(draw.pick(1, 3, 16, 100, 512), most)
    second = (*draw.pick([], batch if columns <= 4 * rows else []), depth, columns)
    return [draw.array((*batch, rows, depth)), draw.array(second)], {}


def segments(draw):
    shape = draw.pick(draw.shape(), (math.prod(draw.shape()),))
    count = math.ceil(shape[0] ** draw.random.uniform(0.1, 0.9))
    inner = np.sort(draw.random.integers(shape[0], size=count - 1))
    draw.words.append(f"{count} segments")
    return [draw.array(shape), np.array([0, *inner, shape[0]])], {}


def groups(draw):
    shape = draw.pick(draw.shape(), (math.prod(draw.shape()),))
    count = math.ceil(shape[0] ** draw.random.uniform(0.1, 0.9))
    return [draw.array(shape), draw.random.integers(count, size=shape[0])], {"num_groups": count}


def casts(draw):
    targets = ["float32", "float64"] if "float" in draw.dtype else ["float32", "int32", "int64"]
    target = draw.pick(*[each for each in targets if each != draw.dtype])
    return each_element(draw)[0], {"dtype": target, "rounding": "nearest"}


def close_pair(draw):
    shape = draw.shape()
    actual = draw.array(shape)
    return [actual, draw.array(shape, lambda _: np.array(actual, order="C"))], {}


def _floats(x):
    return x if x.is_floating_point() else x.float()


def _difference(library):
    return lambda x, y: library.maximum(x, y) - library.minimum(x, y)


def _torch_distance(x, y, axis, ord):
    return torch.linalg.vector_norm(_floats(x) - _floats(y), ord, axis)


def _numpy_distance(x, y, axis, ord):
    return np.linalg.vector_norm(_difference(np)(x, y), axis=axis, ord=ord)


def _torch_extreme(function):
    return lambda x, axis: function(x, () if axis is None else axis)


def _by_segment(numpy, reduction):
    def in_torch(x, offsets):
        return torch.segment_reduce(x, reduction, offsets=offsets)

    return Entry(NUMBERS, segments, lambda x, offsets: numpy.reduceat(x, offsets[:-1]), in_torch)


def _by_label(numpy, reduction):
    def in_numpy(x, labels, num_groups):
        numpy.at(np.zeros((num_groups, *x.shape[1:]), x.dtype), labels, x)

    def in_torch(x, labels, num_groups):
        table = x.new_zeros(num_groups, *x.shape[1:])
        if reduction == "sum":
            return table.index_add_(0, labels, x)
        return table.index_reduce_(0, labels, x, reduction, include_self=False)

    return Entry(NUMBERS, groups, in_numpy, in_torch)


def _normalising(function):
    def in_torch(x, axis):
        rows = x.movedim(axis, -1)
        return function(rows, rows.shape[-1:], eps=1e-5)

    return Entry(FLOATS, along, None, in_torch)


def _reducing(name, dtypes=NUMBERS, in_torch=None):
    theirs = in_torch or (lambda x, axis: getattr(torch, name)(x, dim=axis))
    return Entry(dtypes, along_or_all, getattr(np, name), theirs)


def _spread(name):
    return _reducing(name, FLOATS, lambda x, axis: getattr(torch, name)(x, axis, correction=0))


def _scanning(numpy, in_torch):
    return Entry(NUMBERS, along, numpy.accumulate, lambda x, axis: in_torch(x, axis))


def _softmax(name):
    return Entry(FLOATS, along, None, lambda x, axis: getattr(torch, name)(x, axis))


CALLS = {
    "abs_diff": Entry(NUMBERS, pair, _difference(np), _difference(torch)),
    "distance": Entry(NUMBERS, distances, _numpy_distance, _torch_distance),
    "cast": Entry(
        NUMBERS,
        casts,
        lambda x, dtype, rounding: x.astype(dtype),
        lambda x, dtype, rounding: x.to(getattr(torch, dtype)),
    ),
    "min": _reducing("min", in_torch=_torch_extreme(torch.amin)),
    "max": _reducing("max", in_torch=_torch_extreme(torch.amax)),
    "argmin": _reducing("argmin"),
    "argmax": _reducing("argmax"),
    "ptp": _reducing("ptp", in_torch=lambda x, axis: torch.sub(*torch.aminmax(x, dim=axis))),
    "sum": _reducing("sum"),
    "mean": _reducing("mean", in_torch=lambda x, axis: _floats(x).mean(axis)),
    "var": _spread("var"),
    "std": _spread("std"),
    "norm": Entry(
        FLOATS,
        along_or_all,
        np.linalg.vector_norm,
        lambda x, axis: torch.linalg.vector_norm(x, dim=axis),
    ),
    "dot": Entry(NUMBERS, dots, np.vecdot, lambda x, y: (x * y).sum(-1)),
    # NumPy has no BLAS for integers or float16, and would take minutes.
    "matmul": Entry(("float32", "float32", "float64"), matrices, np.matmul, torch.matmul),
    "cumulative_min": _scanning(np.minimum, torch.cummin),
    "cumulative_max": _scanning(np.maximum, torch.cummax),
    "cumulative_sum": _scanning(np.add, torch.cumsum),
    "segment_min": _by_segment(np.minimum, "min"),
    "segment_max": _by_segment(np.maximum, "max"),
    "segment_sum": _by_segment(np.add, "sum"),
    "group_min": _by_label(np.minimum, "amin"),
    "group_max": _by_label(np.maximum, "amax"),
    "group_sum": _by_label(np.add, "sum"),
    **{
        n: Entry(FLOATS, each_element, getattr(np, n), getattr(torch, n))
        for n in ("exp", "sin", "cos", "tanh")
    },
    **{n: Entry(FLOATS, positive, getattr(np, n), getattr(torch, n)) for n in ("log", "sqrt")},
    "rsqrt": Entry(FLOATS, positive, None, torch.rsqrt),
    **{n: Entry(FLOATS, each_element, None, getattr(torch, n)) for n in ("erf", "sigmoid")},
    **{n: Entry(FLOATS, each_element, None, getattr(NN, n)) for n in ("silu", "hardswish", "gelu")},
    **{name: _softmax(name) for name in ("softmax", "log_softmax", "logsumexp")},
    "layer_norm": _normalising(NN.layer_norm),
    "rms_norm": _normalising(NN.rms_norm),
    "isclose": Entry(NUMBERS, pair, np.isclose, torch.isclose),
    "allclose": Entry(NUMBERS, close_pair, np.allclose, torch.allclose),
    **{
        name: Entry(NUMBERS, close_pair, np.testing.assert_allclose, torch.testing.assert_close)
        for name in ("assert_close", "compare", "compare_all")
    },
}
