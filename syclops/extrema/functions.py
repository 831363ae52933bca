"""The public minima and maxima: reductions, running values, segments and groups."""

import operator

from syclops._arrays.axes import normalise_axes, single_axis
from syclops._arrays.operands import Operand, take_integers, take_masked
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


def min(
    x: Input[Array],
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the minimum over an axis, a tuple of axes, or all of them.

    -0.0 is below +0.0. With no elements the result is `identity("min", x.dtype)`.

    Args:
        where: A bool mask that broadcasts to `x`. Only elements where it is true take part.
        skip_nan: Leave NaN out. Otherwise it wins.
    """
    result: Array = _extremum("min", x, where, axis, keepdims, skip_nan, device)
    return result


def max(
    x: Input[Array],
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the maximum. It mirrors `min`."""
    result: Array = _extremum("max", x, where, axis, keepdims, skip_nan, device)
    return result


def argmin(
    x: Input[Array],
    axis: int | None = None,
    *,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the int64 index of the first minimum along an axis, or in C order over all of them.

    Raises:
        ValueError: There are no elements, or all are excluded.
    """
    result: Array = _position("min", x, where, axis, keepdims, skip_nan, device)
    return result


def argmax(
    x: Input[Array],
    axis: int | None = None,
    *,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the index of the first maximum. It mirrors `argmin`."""
    result: Array = _position("max", x, where, axis, keepdims, skip_nan, device)
    return result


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
    """
    inputs = take_masked(x, where)
    dtype = inputs["x"].dtype
    work = value_range(
        dtype, difference_dtype(dtype, dtype), magnitude=False, skip_nan=bool(skip_nan)
    )
    result: Array = _reduce(work, inputs, axis, keepdims, device)
    return result


def cumulative_min(
    x: Input[Array],
    axis: int = -1,
    *,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    include_initial: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the running minimum along an axis, under the rules of `min`.

    Args:
        include_initial: Put the identity in front, which makes the axis one longer.
    """
    result: Array = _running("min", x, where, axis, skip_nan, include_initial, device)
    return result


def cumulative_max(
    x: Input[Array],
    axis: int = -1,
    *,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    include_initial: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the running maximum. It mirrors `cumulative_min`."""
    result: Array = _running("max", x, where, axis, skip_nan, include_initial, device)
    return result


def segment_min(
    x: Input[Array],
    offsets: Input[Array],
    *,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the minimum of each `x[offsets[i]:offsets[i + 1]]` along its first axis, as `min`.

    Raises:
        ValueError: The offsets decrease, or leave the array.
    """
    result: Array = _by_segment("min", x, where, offsets, skip_nan, device)
    return result


def segment_max(
    x: Input[Array],
    offsets: Input[Array],
    *,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the maximum of each segment. It mirrors `segment_min`."""
    result: Array = _by_segment("max", x, where, offsets, skip_nan, device)
    return result


def group_min(
    x: Input[Array],
    labels: Input[Array],
    num_groups: int,
    *,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the minimum of each `x[labels == i]` along its first axis, as `min` does.

    Raises:
        ValueError: A label is negative, or not below `num_groups`.
    """
    result: Array = _by_label("min", x, where, labels, num_groups, skip_nan, device)
    return result


def group_max(
    x: Input[Array],
    labels: Input[Array],
    num_groups: int,
    *,
    where: Input[Array] | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return the maximum of each group. It mirrors `group_min`."""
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
