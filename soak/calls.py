"""Random calls. A Caller fixes what costs a compile, and varies the rest from call to call."""

import math
from typing import get_args

import numpy as np

from syclops.checking.inputs import samples
from syclops.selfcheck.agreement import Case
from syclops.selfcheck.cases import UNARY
from syclops.typing import Rounding
from tests.shared import DTYPES, RESULT_DTYPES

INTEGERS = [name for name in DTYPES if "int" in name]
EXTENTS = (0, *[1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 33, 65, 130, 257] * 3)


class Caller:
    share_of_large = 0.0005

    def __init__(self, function, dtype, seed):
        self.function, self.dtype, self.random = function, dtype, np.random.default_rng(seed)
        self.other = self.pick(dtype, self.pick(*DTYPES))
        self.target, self.labels = self.pick(*DTYPES), self.pick(*INTEGERS)
        self.result = self.pick({}, {}, {"dtype": self.target})
        self.float_result = self.result if "float" in self.target else {}
        self.overflow, self.rounding = (
            self.pick("raise", "saturate"),
            self.pick(*get_args(Rounding)),
        )
        if dtype in INTEGERS and self.target in INTEGERS:
            self.overflow = self.pick(self.overflow, "wrap") if function == "cast" else "raise"
        self.ord = self.pick(1, 2, 2, math.inf)
        self.masked, self.swapped, self.quantiles = self.random.random(3) < (0.4, 0.1, 0.4)

    def __call__(self):
        operands, options = FUNCTIONS[self.function](self)
        return Case(self.function, *operands, may_raise=(OverflowError, ValueError), **options)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def flag(self):
        return self.pick(False, True)

    def shape(self, *ranks):
        """Now and then one is large enough to be shared among a CPU's cores."""
        rank = self.pick(*ranks or (0, 1, 1, 2, 2, 2, 3, 4))
        if rank in (1, 2) and self.random.random() < self.share_of_large:
            return (70_001,) if rank == 1 else self.pick((271, 263), (5, 14_001), (14_001, 5))
        if rank == 2 and self.random.random() < 0.004:
            return self.pick((17, 1025), (1025, 17))  # many lines that a bound is tried on
        if rank == 2 and self.random.random() < 0.03:
            return self.pick(
                (67, 17), (70, 33), (701, 3)
            )  # lines that are joined, rows that are folded
        shape = tuple(self.pick(*EXTENTS) for _ in range(rank))
        return shape if math.prod(filter(None, shape)) <= 300 else self.shape(rank)

    def broadcastable(self, shape):
        kept = shape[self.pick(0, 0, self.random.integers(len(shape) + 1)) :]
        return tuple(self.pick(extent, extent, extent, 1) for extent in kept)

    def values(self, dtype, shape):
        """Ordinary values, any bits or edges, with a share of another kind among them."""
        seed, edges = self.random.integers(2**32), samples.edge_values(dtype)
        kinds = [
            samples.ordinary(dtype, shape, seed),
            samples.random_bits(dtype, shape, seed),
            samples.finite_bits(dtype, shape, seed),
            np.asarray(edges[self.random.integers(edges.size, size=shape)]),
        ]
        rare = self.random.random(shape) < self.pick(0, 0.02, 0.5)
        return np.where(rare, self.pick(*kinds), self.pick(kinds[0], *kinds))

    def laid_out(self, values, swapped=False):
        """The same values with permuted axes, gaps and reversals."""
        order = self.random.permutation(values.ndim)
        steps = [self.pick(1, 1, 1, -1, 2, -3) for _ in order]
        padded = [values.shape[axis] * abs(step) for axis, step in zip(order, steps)]
        dtype = values.dtype.newbyteorder() if swapped else values.dtype
        skipped = self.pick(0, 0, 1, 3)
        base = np.zeros(skipped + math.prod(padded), dtype)[skipped:].reshape(padded)
        view = base[(*(slice(None, None, s) for s in steps), ...)].transpose(np.argsort(order))
        view[...] = values
        return view

    def x(self, shape):
        swapped = self.swapped and self.dtype in RESULT_DTYPES
        return self.laid_out(self.values(self.dtype, shape), swapped)

    def y(self, shape):
        return self.laid_out(self.values(self.other, shape))

    def where(self, shape):
        keep = self.random.random(self.broadcastable(shape)) < self.pick(0.1, 0.5, 0.9)
        return {"where": self.laid_out(np.asarray(keep))} if self.masked else {}

    def axis(self, shape):
        return int(self.random.integers(-len(shape), len(shape)))

    def axes(self, shape):
        return self.pick(None, tuple(axis for axis in range(len(shape)) if self.flag()))


def abs_diff(c):
    shape = c.shape()
    operands = c.x(c.broadcastable(shape)), c.y(c.broadcastable(shape))
    return operands, {"overflow": c.overflow, **c.result}


def distance(c):
    shape = c.shape()
    operands = c.x(shape), c.y(c.broadcastable(shape))
    options = {"ord": c.ord, "keepdims": c.flag(), **c.where(shape), **c.result}
    return (*operands[:: c.pick(1, -1)], c.axes(shape)), options


def cast(c):
    return (c.x(c.shape()), c.target), {"overflow": c.overflow, "rounding": c.rounding}


def extremum(c):
    shape = c.shape()
    axis = c.axes(shape)
    if c.function.startswith("arg"):
        axis = c.pick(None, c.axis(shape)) if shape else None
    return (c.x(shape), axis), {"keepdims": c.flag(), "skip_nan": c.flag(), **c.where(shape)}


def skip_or_dtype(c):
    return c.result if c.function.endswith("sum") else {"skip_nan": c.flag()}


def running(c):
    shape = c.shape(1, 2, 3)
    options = {**skip_or_dtype(c), "include_initial": c.flag(), **c.where(shape)}
    return (c.x(shape), c.axis(shape)), options


def segments(c):
    shape = c.shape(1, 1, 2, 3)
    end = min(shape[0], np.iinfo(c.labels).max - 1) + (c.random.random() < 0.1)
    offsets = np.sort(c.random.integers(end + 1, size=c.pick(1, 2, 5, 40))).astype(c.labels)
    return (c.x(shape), c.laid_out(offsets)), {**skip_or_dtype(c), **c.where(shape)}


def groups(c):
    shape, count = c.shape(), c.pick(1, 2, 7, 100)
    leading = c.pick(shape, shape[:1], shape[:2])
    labels = np.asarray(
        c.random.integers(count + (c.random.random() < 0.1), size=leading), c.labels
    )
    return (c.x(shape), c.laid_out(labels), count), {**skip_or_dtype(c), **c.where(shape)}


def total(c):
    shape = c.shape()
    options = {"ord": c.ord} if c.function == "norm" else c.where(shape)
    if c.function in ("var", "std"):
        options["correction"] = c.pick(0, 1, 1.5)
    return (c.x(shape), c.axes(shape)), {"keepdims": c.flag(), **options, **c.result}


def dot(c):
    shape = c.shape(1, 2, 3)
    return (c.x(shape), c.y((*c.broadcastable(shape[:-1]), shape[-1]))), c.result


def matmul(c):
    *batch, rows, depth = c.shape(2, 2, 3)
    shape = (*c.broadcastable(tuple(batch)), depth, c.pick(0, 1, 2, 3, 5, 17))
    bias = {"bias": c.y(c.broadcastable((rows, shape[-1])))} if c.masked else {}
    return (c.x((*batch, rows, depth)), c.y(shape)), {**bias, **c.result}


def unary(c):
    options = {"approximate": "tanh"} if c.function == "gelu" and c.masked else {}
    return (c.x(c.broadcastable((3, 7))),), {**options, **c.float_result}


def short_rows(c):
    shape = (c.pick(1, 2, 3), c.pick(0, 1, 2, 3, 5, 17))
    return shape, c.pick(c.axis(shape), c.axis(shape), (1, 0))


def softmax(c):
    shape, axis = short_rows(c)
    return (c.x(shape), axis), {**c.where(shape), **c.float_result}


def norm(c):
    shape, axis = short_rows(c)
    row = shape if isinstance(axis, tuple) else (shape[axis],)
    given = [c.y(row) for _ in range(1 + (c.function == "layer_norm"))] * bool(c.masked)
    options = {"axis": axis, "eps": c.pick(1e-5, 0, 1e-300, 3), **c.float_result}
    return (c.x(shape), *given), options


def comparing(c):
    actual = c.x(c.shape())
    with np.errstate(all="ignore"):
        near = actual.astype(np.float64) * (1 + c.pick(0, 2**-20, 2**-7, 1)) + c.pick(0, 0, 1)
        expected = np.asarray(near).astype(c.other)
    wild = c.random.random(actual.shape) < c.pick(0, 0, 0.05, 1)
    expected = np.where(wild, c.values(c.other, actual.shape), expected)
    allowances = (0, 1, 2**-20, 2**-7, 0.5, 1e-5, 1e-300, 2**63 + 1)
    options = {name: c.pick(*allowances) for name in ("rtol", "atol") if c.flag()}
    options |= c.pick({}, {}, {"ulp": c.pick(0, 1, 8, 2**40, 0.5, 2.25)})
    options |= {"rule": c.pick("sum", "either"), "equal_nan": c.flag()}
    if c.function == "compare" and c.quantiles:
        options["quantiles"] = (0.5, c.pick(0, 0.1, 0.99, 1))
    if c.function != "isclose" and c.masked:
        options["mask"] = np.asarray(c.random.random(actual.shape[: c.pick(0, 1, 9)]) < 0.8)
    if c.swapped:
        options["atol"] = c.random.random(c.broadcastable(actual.shape))
    if c.function == "compare" and c.ord == 1:
        options["baseline"] = c.pick(c.x(actual.shape), actual)
    if c.function == "compare" and c.ord == math.inf:
        options["figures"] = "nmse", "correlation", "min_row_cosine", "top2_agreement", "mean_kl"
    return (actual, c.laid_out(expected)), options


FUNCTIONS = {
    "abs_diff": abs_diff,
    "distance": distance,
    "cast": cast,
    **dict.fromkeys(("min", "max", "argmin", "argmax", "ptp"), extremum),
    **dict.fromkeys(("cumulative_min", "cumulative_max", "cumulative_sum"), running),
    **dict.fromkeys(("segment_min", "segment_max", "segment_sum"), segments),
    **dict.fromkeys(("group_min", "group_max", "group_sum"), groups),
    **dict.fromkeys(("sum", "mean", "norm", "var", "std"), total),
    "dot": dot,
    "matmul": matmul,
    **dict.fromkeys(UNARY, unary),
    **dict.fromkeys(("softmax", "log_softmax", "logsumexp"), softmax),
    **dict.fromkeys(("layer_norm", "rms_norm"), norm),
    **dict.fromkeys(("isclose", "allclose", "compare"), comparing),
}
