"""Sums, means, dots and norms: the exact value, rounded once to nearest-even."""

import functools
import math
import sys
from typing import Any

import numpy as np

from syclops._accumulator import Accumulator
from syclops._arrays.axes import broadcast_shapes, normalise_axes, single_axis
from syclops._arrays.dtypes import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT64,
    UINT64,
    DType,
    parse_result_dtype,
    promote_floats,
)
from syclops._arrays.operands import Operand, take, take_masked
from syclops._engine.call import Call
from syclops._engine.faults import Explanation, conversion_defines
from syclops._engine.reduce import Reduction, reduce_to_new
from syclops._engine.source import Operation, real_type
from syclops._keys import range_reduction

# TERM in sum.cl and FINISH in sum_result.cl, for each kind of sum.
_KINDS = {"sum": (0, 0), "mean": (0, 1), "1-norm": (1, 0), "2-norm": (2, 2), "dot": (3, 0)}


def sum(
    x: Any,
    axis: Any = None,
    *,
    keepdims: bool = False,
    where: Any = None,
    dtype: Any = None,
    consistent: bool = True,
    device: Any = None,
) -> Any:
    """Return the exact sum, rounded once. No order, layout or device changes a bit of it.

    Floats keep their dtype. Integers give int64, or uint64 if they are unsigned.

    Args:
        where: A bool mask that broadcasts to `x`. Only elements where it is true take part.
        dtype: Another dtype to round the exact value to.
        consistent: False allows float additions to round, in any order, for speed.

    Raises:
        OverflowError: The final value does not fit an integer result.
    """
    return _total("sum", take_masked(x, where), axis, keepdims, dtype, consistent, device)


def mean(
    x: Any,
    axis: Any = None,
    *,
    keepdims: bool = False,
    where: Any = None,
    dtype: Any = None,
    consistent: bool = True,
    device: Any = None,
) -> Any:
    """Return the exact mean, rounded once; NaN for no elements. Integers give float64.

    The options are those of `sum`.
    """
    return _total("mean", take_masked(x, where), axis, keepdims, dtype, consistent, device)


def dot(
    x: Any,
    y: Any,
    axis: int = -1,
    *,
    dtype: Any = None,
    consistent: bool = True,
    device: Any = None,
) -> Any:
    """Return the exact sum of products along an axis, rounded once.

    The other axes broadcast, as in `numpy.vecdot`. The options are those of `sum`.
    """
    first, second = (_axis_last(take(operand), axis) for operand in (x, y))
    if first.shape[-1] != second.shape[-1]:
        raise ValueError(
            f"axis {axis} has length {first.shape[-1]} in x, but {second.shape[-1]} in y"
        )
    return _total("dot", {"x": first, "y": second}, -1, False, dtype, consistent, device)


def norm(
    x: Any,
    axis: Any = None,
    *,
    ord: float = 2,
    keepdims: bool = False,
    dtype: Any = None,
    consistent: bool = True,
    device: Any = None,
) -> Any:
    """Return the exact vector norm, rounded once. Integers give float64.

    `ord` is 1, 2 or `math.inf`. Several axes count as one vector, never as a matrix. The other
    options are those of `sum`.
    """
    if ord not in (1, 2, math.inf):
        raise ValueError(f"ord must be 1, 2 or math.inf, not {ord!r}")
    return _total(f"{ord:g}-norm", {"x": take(x)}, axis, keepdims, dtype, consistent, device)


def _axis_last(operand: Operand, axis: int) -> Operand:
    axis = single_axis(axis, len(operand.shape))
    if axis == len(operand.shape) - 1:
        return operand
    library = sys.modules["dpnp"].tensor if operand.on_device else np
    return operand._replace(array=library.moveaxis(operand.array, axis, -1))


def _total(
    kind: str,
    inputs: dict[str, Operand],
    axis: Any,
    keepdims: bool,
    dtype: Any,
    consistent: bool,
    choice: Any,
) -> Any:
    dtypes = tuple([operand.dtype for name, operand in inputs.items() if name != "where"])
    result = total_dtype(kind, *dtypes) if dtype is None else parse_result_dtype(dtype)
    shape = broadcast_shapes(*[operand.shape for operand in inputs.values()])
    axes = normalise_axes(axis, len(shape))
    call = Call(choice, *inputs.values())
    work = total_reduction(kind, dtypes, result, call.device.has_float64, bool(consistent))
    return reduce_to_new(call, work, inputs, shape, axes, keepdims)


def total_dtype(kind: str, *dtypes: DType) -> DType:
    if any(dtype.is_float for dtype in dtypes):
        return promote_floats(dtypes[0], dtypes[-1])
    if kind not in ("sum", "dot"):
        return FLOAT64
    signed = any(dtype.is_signed for dtype in dtypes) or all(dtype is BOOL for dtype in dtypes)
    return INT64 if signed else UINT64


def accumulator_for(*factors: DType) -> Accumulator:
    unit = top = 0
    for factor in factors:
        unit, top = unit + factor.unit_exponent, top + factor.top_exponent
    return Accumulator.holding(unit, top)


@functools.cache
def total_reduction(
    kind: str,
    dtypes: tuple[DType, ...],
    result: DType,
    has_float64: bool,
    consistent: bool = True,
    finite_only: bool = False,
) -> Reduction:
    rounding, overflow = ("nearest", "infinity") if result.is_float else ("exact", "raise")
    remedy = "ask for a float dtype"
    explanation = (
        None if result.is_float else Explanation(lambda _: f"the {kind}", result, remedy, remedy)
    )
    if kind == "inf-norm":
        work = range_reduction(dtypes[0], result, overflow, magnitude=True)
        return work._replace(explanation=explanation)

    factors = dtypes * 2 if kind == "2-norm" else dtypes
    floats = any(dtype.is_float for dtype in dtypes)
    real = FLOAT32
    if floats:
        real = (
            real_type(has_float64, FLOAT64)
            if consistent
            else real_type(has_float64, *dtypes, result)
        )
    accumulator = accumulator_for(*factors)
    term, finish = _KINDS[kind]
    defines = (
        ("TERM", term),
        ("FINISH", finish),
        ("FINITE_ONLY", finite_only),
        ("CONSISTENT", consistent or not floats),
        *conversion_defines(rounding, overflow),
        *accumulator.defines(real, *factors),
    )
    operation = Operation(
        "float_sum.cl" if floats else "integer_sum.cl", defines, (("out", result),), real
    )
    return Reduction(operation, 1 + accumulator.words, explanation=explanation, may_spill=True)
