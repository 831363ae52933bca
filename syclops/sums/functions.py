"""The public sums and statistics: the exact value, rounded once to nearest-even."""

import contextlib
import math
import operator
import sys

import numpy as np

from syclops._arrays.axes import broadcast_shapes, normalise_axes, single_axis
from syclops._arrays.operands import Operand, take, take_integers, take_masked
from syclops._arrays.rounding import to_scalar
from syclops._docstrings import described
from syclops._skeletons.call import Call, Delivered
from syclops._skeletons.reduce import joins_lines, reduce_to_new
from syclops._skeletons.scan import scan_to_new
from syclops._skeletons.segments import segments_to_new
from syclops._skeletons.work import Work
from syclops.sums.grouped import sum_groups
from syclops.sums.operations import attempt, statistic
from syclops.typing import (
    Array,
    Axes,
    AxisOrAxes,
    DeviceChoice,
    DTypeInput,
    Input,
)

# A bound is tried first for results of at least so many terms.
_LONG_LINE = 1 << 10
_FEW_LINES = 16
_SHARED = {
    "consistent": "False lets float additions round, in any order, for speed. The last bits may"
    " then differ between devices.",
    "correction": "What is taken off the number of terms before dividing by it: 1 gives the"
    " variance of a sample.",
}


@described(_SHARED)
def sum(
    x: Input[Array],
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    dtype: DTypeInput | None = None,
    consistent: bool = True,
    device: DeviceChoice = None,
) -> Array:
    """Return the exact sum, rounded once. No order, layout or device changes a bit of it.

    Floats keep their dtype. Integers give int64, or uint64 if they are unsigned.

    Raises:
        OverflowError: The final value does not fit an integer result.

    Examples:
        >>> syclops.sum(np.float32([2**60, 1, -(2**60)]))
        np.float32(1.0)
    """
    inputs = take_masked(x, where)
    result: Array = _total("sum", inputs, axis, keepdims, dtype, consistent, device)
    return result


@described(_SHARED)
def mean(
    x: Input[Array],
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    dtype: DTypeInput | None = None,
    consistent: bool = True,
    device: DeviceChoice = None,
) -> Array:
    """Return the exact mean, rounded once; NaN for no elements. Integers give float64.

    Examples:
        >>> syclops.mean(np.full(70_000, 3, np.float16))
        np.float16(3.0)
    """
    inputs = take_masked(x, where)
    result: Array = _total("mean", inputs, axis, keepdims, dtype, consistent, device)
    return result


@described(_SHARED)
def dot(
    x: Input[Array],
    y: Input[Array],
    axis: AxisOrAxes = -1,
    *,
    dtype: DTypeInput | None = None,
    consistent: bool = True,
    device: DeviceChoice = None,
) -> Array:
    """Return the exact sum of products, rounded once. Dtypes and overflow are as in `sum`.

    Args:
        y: The other operand. The axes that are not summed broadcast, as in `numpy.vecdot`.
        axis: The axis or tuple of axes to sum along.

    Examples:
        >>> syclops.dot(np.int8([100, 100]), np.int8([2, 3]))
        np.int64(500)
    """
    first, second = (_axes_last(take(operand), axis) for operand in (x, y))
    last = tuple(range(-len(axis) if isinstance(axis, tuple) else -1, 0))
    lengths = [" by ".join(str(each.shape[n]) for n in last) for each in (first, second)]
    if lengths[0] != lengths[1]:
        raise ValueError(f"axis {axis} has length {lengths[0]} in x, but {lengths[1]} in y")
    inputs = {"x": first, "y": second}
    result: Array = _total("dot", inputs, last, False, dtype, consistent, device)
    return result


@described(_SHARED)
def norm(
    x: Input[Array],
    axis: Axes = None,
    *,
    ord: float = 2,
    keepdims: bool = False,
    dtype: DTypeInput | None = None,
    consistent: bool = True,
    device: DeviceChoice = None,
) -> Array:
    """Return the exact vector norm, rounded once. Integers give float64.

    Several axes count as one vector, never as a matrix.

    Args:
        ord: 1 sums the sizes, 2 gives the root of the sum of squares, and `math.inf` the largest.

    Examples:
        >>> syclops.norm([3e-200, 4e-200])
        np.float64(5e-200)
    """
    if ord not in (1, 2, math.inf):
        raise ValueError(f"ord must be 1, 2 or math.inf, not {ord!r}")
    kind, inputs = f"{ord:g}-norm", {"x": take(x)}
    result: Array = _total(kind, inputs, axis, keepdims, dtype, consistent, device)
    return result


@described(_SHARED)
def var(
    x: Input[Array],
    axis: Axes = None,
    *,
    correction: float = 0,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return the exact variance, rounded once. Integers give float64.

    It is NaN if there are no more terms than `correction`, or if one is infinite.

    Examples:
        >>> syclops.var(np.float32([1e7, 1e7 + 1]))
        np.float32(0.25)
    """
    inputs = take_masked(x, where)
    result: Array = _total("var", inputs, axis, keepdims, dtype, True, device, correction)
    return result


@described(_SHARED)
def std(
    x: Input[Array],
    axis: Axes = None,
    *,
    correction: float = 0,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return the square root of the exact `var`, rounded once.

    Examples:
        >>> syclops.std([1, 2, 3], correction=1)
        np.float64(1.0)
    """
    inputs = take_masked(x, where)
    result: Array = _total("std", inputs, axis, keepdims, dtype, True, device, correction)
    return result


@described()
def cumulative_sum(
    x: Input[Array],
    axis: int = -1,
    *,
    where: Input[Array] | None = None,
    include_initial: bool = False,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return the `sum` of every prefix along an axis, each rounded once.

    Args:
        axis: The axis to run along.
        include_initial: Put a zero in front, which makes the axis one longer.

    Examples:
        >>> syclops.cumulative_sum([1e20, 1.0, -1e20])
        array([1.e+20, 1.e+20, 1.e+00])
    """
    inputs = take_masked(x, where)
    call = Call(device, *inputs.values())
    work = _plain_sum(call, inputs, dtype)
    zero = to_scalar(0, work.operation.out) if include_initial else None
    result: Array = scan_to_new(call, work, inputs, axis, zero)
    return result


@described()
def segment_sum(
    x: Input[Array],
    offsets: Input[Array],
    *,
    where: Input[Array] | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return the `sum` of each `x[offsets[i]:offsets[i + 1]]`, along its first axis.

    Raises:
        ValueError: The offsets decrease, or leave the array.

    Examples:
        >>> syclops.segment_sum([4, 9, 2], [0, 1, 1, 3])
        array([ 4,  0, 11])
    """
    inputs, bounds = take_masked(x, where), take_integers("offsets", offsets)
    call = Call(device, *inputs.values(), bounds)
    result: Array = segments_to_new(call, _plain_sum(call, inputs, dtype), inputs, bounds)
    return result


@described()
def group_sum(
    x: Input[Array],
    labels: Input[Array],
    num_groups: int,
    *,
    where: Input[Array] | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return the `sum` of each `x[labels == i]`, along its first axis.

    Raises:
        ValueError: A label is negative, or not below `num_groups`.

    Examples:
        >>> syclops.group_sum([[1, 2], [3, 4], [5, 6]], labels=[1, 0, 1], num_groups=2)
        array([[3, 4],
               [6, 8]])
    """
    inputs, keys = take_masked(x, where), take_integers("labels", labels)
    call = Call(device, *inputs.values(), keys)
    work = _plain_sum(call, inputs, dtype)
    result: Array = sum_groups(call, work, inputs, keys, operator.index(num_groups))
    return result


def _plain_sum(call: Call, inputs: dict[str, Operand], dtype: DTypeInput | None) -> Work:
    return statistic("sum", (inputs["x"].dtype,), dtype, call.device.has_float64)


def _axes_last(operand: Operand, axis: AxisOrAxes) -> Operand:
    """They keep the order in which they were given, so that those of two operands pair up."""
    ndim = len(operand.shape)
    axes = tuple(
        [single_axis(each, ndim) for each in (axis if isinstance(axis, tuple) else [axis])]
    )
    last = tuple(range(ndim - len(normalise_axes(axes, ndim)), ndim))
    if axes == last:
        return operand
    library = sys.modules["dpnp"].tensor if operand.on_device else np
    return operand._replace(array=library.moveaxis(operand.array, axes, last))


def _total(
    kind: str,
    inputs: dict[str, Operand],
    axis: Axes,
    keepdims: bool,
    dtype: DTypeInput | None,
    consistent: bool,
    device: DeviceChoice,
    correction: float = 0,
) -> Delivered:
    dtypes = tuple([operand.dtype for name, operand in inputs.items() if name != "where"])
    shape = broadcast_shapes(*[operand.shape for operand in inputs.values()])
    axes = normalise_axes(axis, len(shape))
    call = Call(device, *inputs.values())
    work = statistic(kind, dtypes, dtype, call.device.has_float64, bool(consistent), correction)
    length = math.prod([shape[a] for a in axes])
    has_many_lines = math.prod(shape) > _FEW_LINES * length
    may_try = length >= _LONG_LINE and call.device.has_float64
    may_try = may_try and not (
        work.operation.may_be_rough and joins_lines(call, work, inputs, shape, axes)
    )
    if may_try and (cheap := attempt(kind, dtypes, work.operation.out, has_many_lines)):
        with contextlib.suppress(ArithmeticError):  # the bound did not settle every result
            return reduce_to_new(call, cheap, inputs, shape, axes, keepdims)
    return reduce_to_new(call, work, inputs, shape, axes, keepdims)
