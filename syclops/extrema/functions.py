"""The public minima and maxima: reductions, running values, segments and groups."""

import operator

from syclops._arrays.axes import normalise_axes, single_axis
from syclops._arrays.operands import Operand, take_integers, take_masked
from syclops._docstrings import described
from syclops._skeletons.call import Call, Delivered
from syclops._skeletons.groups import groups_to_new
from syclops._skeletons.reduce import reduce_to_new
from syclops._skeletons.scan import scan_to_new
from syclops._skeletons.segments import segments_to_new
from syclops._skeletons.work import Work
from syclops.abs_diff.function import difference_dtype
from syclops.extrema.operations import extremum, identity, position, value_range
from syclops.typing import (
    Array,
    ArrayInput,
    Axes,
    DeviceChoice,
    Extreme,
    Input,
)

_SHARED = {
    "skip_nan": "Leave NaN out. Otherwise a NaN wins over every number.",
    "include_initial": "Put the result for no elements in front, which makes the axis one longer.",
}


@described(_SHARED)
def min(
    x: Input[Array],
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the minimum. -0.0 counts as below +0.0.

    With no elements it is +inf, or the dtype's largest value.

    Examples:
        >>> syclops.min([4.0, np.nan, 2.0], skip_nan=True)
        np.float64(2.0)
    """
    result: Array = _extremum("min", x, where, axis, keepdims, skip_nan, device)
    return result


@described(_SHARED)
def max(
    x: Input[Array],
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the maximum. -0.0 counts as below +0.0.

    With no elements it is -inf, or the dtype's smallest value.

    Examples:
        >>> syclops.max([4.0, np.nan, 2.0], skip_nan=True)
        np.float64(4.0)
    """
    result: Array = _extremum("max", x, where, axis, keepdims, skip_nan, device)
    return result


@described(_SHARED)
def argmin(
    x: Input[Array],
    axis: int | None = None,
    *,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the int64 index of the first minimum. -0.0 counts as below +0.0.

    Args:
        axis: The axis to search. None searches the whole array, and counts in C order.

    Raises:
        ValueError: There are no elements, or all are excluded.

    Examples:
        >>> syclops.argmin([[4, 9, 9], [2, 2, 7]], axis=1)
        array([0, 0])
    """
    result: Array = _position("min", x, where, axis, keepdims, skip_nan, device)
    return result


@described(_SHARED)
def argmax(
    x: Input[Array],
    axis: int | None = None,
    *,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the int64 index of the first maximum. -0.0 counts as below +0.0.

    Args:
        axis: The axis to search. None searches the whole array, and counts in C order.

    Raises:
        ValueError: There are no elements, or all are excluded.

    Examples:
        >>> syclops.argmax([[4, 9, 9], [2, 2, 7]], axis=1)
        array([1, 2])
    """
    result: Array = _position("max", x, where, axis, keepdims, skip_nan, device)
    return result


@described(_SHARED)
def ptp(
    x: Input[Array],
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return `abs_diff(max(x), min(x))`, in one pass. Integers give an unsigned dtype.

    Raises:
        ValueError: There are no elements, or all are excluded.

    Examples:
        >>> syclops.ptp(np.int16([30000, -30000]))
        np.uint16(60000)
    """
    inputs = take_masked(x, where)
    dtype = inputs["x"].dtype
    work = value_range(
        dtype, difference_dtype(dtype, dtype), magnitude=False, skip_nan=bool(skip_nan)
    )
    result: Array = _reduce(work, inputs, axis, keepdims, device)
    return result


@described(_SHARED)
def cumulative_min(
    x: Input[Array],
    axis: int = -1,
    *,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    include_initial: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the running minimum, under the rules of `min`.

    Args:
        axis: The axis to run along.

    Examples:
        >>> syclops.cumulative_min([4, 2, 9, 1])
        array([4, 2, 2, 1])
    """
    result: Array = _running("min", x, where, axis, skip_nan, include_initial, device)
    return result


@described(_SHARED)
def cumulative_max(
    x: Input[Array],
    axis: int = -1,
    *,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    include_initial: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the running maximum, under the rules of `max`.

    Args:
        axis: The axis to run along.

    Examples:
        >>> syclops.cumulative_max([4, 2, 9, 1])
        array([4, 4, 9, 9])
    """
    result: Array = _running("max", x, where, axis, skip_nan, include_initial, device)
    return result


@described(_SHARED)
def segment_min(
    x: Input[Array],
    offsets: Input[Array],
    *,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the `min` of each `x[offsets[i]:offsets[i + 1]]`, along its first axis.

    An empty segment gives +inf, or the dtype's largest value.

    Raises:
        ValueError: The offsets decrease, or leave the array.

    Examples:
        >>> syclops.segment_min([4.0, 9.0, 2.0], [0, 1, 1, 3])
        array([ 4., inf,  2.])
    """
    result: Array = _by_segment("min", x, where, offsets, skip_nan, device)
    return result


@described(_SHARED)
def segment_max(
    x: Input[Array],
    offsets: Input[Array],
    *,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the `max` of each `x[offsets[i]:offsets[i + 1]]`, along its first axis.

    An empty segment gives -inf, or the dtype's smallest value.

    Raises:
        ValueError: The offsets decrease, or leave the array.

    Examples:
        >>> syclops.segment_max([4.0, 9.0, 2.0], [0, 1, 1, 3])
        array([  4., -inf,   9.])
    """
    result: Array = _by_segment("max", x, where, offsets, skip_nan, device)
    return result


@described(_SHARED)
def group_min(
    x: Input[Array],
    labels: Input[Array],
    num_groups: int,
    *,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the `min` of each `x[labels == i]`, along its first axis.

    An empty group gives +inf, or the dtype's largest value.

    Raises:
        ValueError: A label is negative, or not below `num_groups`.

    Examples:
        >>> syclops.group_min([5, 7, 1], labels=[1, 0, 1], num_groups=2)
        array([7, 1])
    """
    result: Array = _by_label("min", x, where, labels, num_groups, skip_nan, device)
    return result


@described(_SHARED)
def group_max(
    x: Input[Array],
    labels: Input[Array],
    num_groups: int,
    *,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the `max` of each `x[labels == i]`, along its first axis.

    An empty group gives -inf, or the dtype's smallest value.

    Raises:
        ValueError: A label is negative, or not below `num_groups`.

    Examples:
        >>> syclops.group_max([5, 7, 1], labels=[1, 0, 1], num_groups=2)
        array([7, 5])
    """
    result: Array = _by_label("max", x, where, labels, num_groups, skip_nan, device)
    return result


def _reduce(
    work: Work, inputs: dict[str, Operand], axis: Axes, keepdims: bool, device: DeviceChoice
) -> Delivered:
    shape = inputs["x"].shape
    call = Call(device, *inputs.values())
    return reduce_to_new(call, work, inputs, shape, normalise_axes(axis, len(shape)), keepdims)


def _extremum(
    op: Extreme,
    x: ArrayInput,
    where: ArrayInput | None,
    axis: Axes,
    keepdims: bool,
    skip_nan: bool,
    device: DeviceChoice,
) -> Delivered:
    inputs = take_masked(x, where)
    work = extremum(op, inputs["x"].dtype, bool(skip_nan))
    return _reduce(work, inputs, axis, keepdims, device)


def _position(
    op: Extreme,
    x: ArrayInput,
    where: ArrayInput | None,
    axis: int | None,
    keepdims: bool,
    skip_nan: bool,
    device: DeviceChoice,
) -> Delivered:
    inputs = take_masked(x, where)
    work = position(op, inputs["x"].dtype, bool(skip_nan))
    axis = None if axis is None else single_axis(axis, len(inputs["x"].shape))
    return _reduce(work, inputs, axis, keepdims, device)


def _running(
    op: Extreme,
    x: ArrayInput,
    where: ArrayInput | None,
    axis: int,
    skip_nan: bool,
    include_initial: bool,
    device: DeviceChoice,
) -> Delivered:
    inputs = take_masked(x, where)
    dtype = inputs["x"].dtype
    work = extremum(op, dtype, bool(skip_nan))
    initial = identity(op, dtype.name) if include_initial else None
    return scan_to_new(Call(device, *inputs.values()), work, inputs, axis, initial)


def _by_segment(
    op: Extreme,
    x: ArrayInput,
    where: ArrayInput | None,
    offsets: ArrayInput,
    skip_nan: bool,
    device: DeviceChoice,
) -> Delivered:
    inputs, bounds = take_masked(x, where), take_integers("offsets", offsets)
    work = extremum(op, inputs["x"].dtype, bool(skip_nan))
    return segments_to_new(Call(device, *inputs.values(), bounds), work, inputs, bounds)


def _by_label(
    op: Extreme,
    x: ArrayInput,
    where: ArrayInput | None,
    labels: ArrayInput,
    num_groups: int,
    skip_nan: bool,
    device: DeviceChoice,
) -> Delivered:
    inputs, keys = take_masked(x, where), take_integers("labels", labels)
    work = extremum(op, inputs["x"].dtype, bool(skip_nan))
    call = Call(device, *inputs.values(), keys)
    return groups_to_new(call, work, inputs, keys, operator.index(num_groups))
