"""The public minima and maxima: reductions, running values, segments and groups."""

import operator

from syclops._arrays.axes import normalise_axes, single_axis
from syclops._arrays.operands import Operand, take_integers, take_masked
from syclops._skeletons.call import Call
from syclops._skeletons.reduce import reduce_to_new
from syclops._skeletons.scan import scan_to_new
from syclops._skeletons.scatter import scatter_to_new
from syclops._skeletons.segments import segments_to_new
from syclops._skeletons.work import Work
from syclops.abs_diff.function import difference_dtype
from syclops.extrema.operations import extremum, identity, position, value_range
from syclops.typing import (
    ArrayInput,
    Axes,
    DeviceChoice,
    Result,
)


def min(
    x: ArrayInput,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: ArrayInput | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Result:
    """Return the minimum over an axis, a tuple of axes, or all of them.

    -0.0 is below +0.0. With no elements the result is `identity("min", x.dtype)`.

    Args:
        where: A bool mask that broadcasts to `x`. Only elements where it is true take part.
        skip_nan: Leave NaN out. Otherwise it wins.
    """
    return _extremum("min", take_masked(x, where), axis, keepdims, skip_nan, device)


def max(
    x: ArrayInput,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: ArrayInput | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Result:
    """Return the maximum. It mirrors `min`."""
    return _extremum("max", take_masked(x, where), axis, keepdims, skip_nan, device)


def argmin(
    x: ArrayInput,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: ArrayInput | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Result:
    """Return the int64 index of the first minimum along an axis, or in C order over all of them.

    Raises:
        ValueError: There are no elements, or all are excluded.
    """
    return _position("min", take_masked(x, where), axis, keepdims, skip_nan, device)


def argmax(
    x: ArrayInput,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: ArrayInput | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Result:
    """Return the index of the first maximum. It mirrors `argmin`."""
    return _position("max", take_masked(x, where), axis, keepdims, skip_nan, device)


def ptp(
    x: ArrayInput,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: ArrayInput | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Result:
    """Return `abs_diff(max(x), min(x))`, in one pass. Integers give an unsigned dtype.

    Raises:
        ValueError: There are no elements, or all are excluded.
    """
    inputs = take_masked(x, where)
    dtype = inputs["x"].dtype
    work = value_range(
        dtype, difference_dtype(dtype, dtype), magnitude=False, skip_nan=bool(skip_nan)
    )
    return _reduce(work, inputs, axis, keepdims, device)


def cumulative_min(
    x: ArrayInput,
    axis: int = -1,
    *,
    where: ArrayInput | None = None,
    skip_nan: bool = False,
    include_initial: bool = False,
    device: DeviceChoice = None,
) -> Result:
    """Return the running minimum along an axis, under the rules of `min`.

    Args:
        include_initial: Put the identity in front, which makes the axis one longer.
    """
    return _running("min", take_masked(x, where), axis, skip_nan, include_initial, device)


def cumulative_max(
    x: ArrayInput,
    axis: int = -1,
    *,
    where: ArrayInput | None = None,
    skip_nan: bool = False,
    include_initial: bool = False,
    device: DeviceChoice = None,
) -> Result:
    """Return the running maximum. It mirrors `cumulative_min`."""
    return _running("max", take_masked(x, where), axis, skip_nan, include_initial, device)


def segment_min(
    x: ArrayInput,
    offsets: ArrayInput,
    *,
    where: ArrayInput | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Result:
    """Return the minimum of each `x[offsets[i]:offsets[i + 1]]`, under the rules of `min`.

    Raises:
        ValueError: The offsets decrease, or leave the array.
    """
    return _by_segment("min", take_masked(x, where), offsets, skip_nan, device)


def segment_max(
    x: ArrayInput,
    offsets: ArrayInput,
    *,
    where: ArrayInput | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Result:
    """Return the maximum of each segment. It mirrors `segment_min`."""
    return _by_segment("max", take_masked(x, where), offsets, skip_nan, device)


def group_min(
    x: ArrayInput,
    labels: ArrayInput,
    num_groups: int,
    *,
    where: ArrayInput | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Result:
    """Return the minimum of each `x[labels == i]`, under the rules of `min`.

    Raises:
        ValueError: A label is negative, or not below `num_groups`.
    """
    return _by_label("min", take_masked(x, where), labels, num_groups, skip_nan, device)


def group_max(
    x: ArrayInput,
    labels: ArrayInput,
    num_groups: int,
    *,
    where: ArrayInput | None = None,
    skip_nan: bool = False,
    device: DeviceChoice = None,
) -> Result:
    """Return the maximum of each group. It mirrors `group_min`."""
    return _by_label("max", take_masked(x, where), labels, num_groups, skip_nan, device)


def _reduce(
    work: Work, inputs: dict[str, Operand], axis: Axes, keepdims: bool, device: DeviceChoice
) -> Result:
    shape = inputs["x"].shape
    call = Call(device, *inputs.values())
    return reduce_to_new(call, work, inputs, shape, normalise_axes(axis, len(shape)), keepdims)


def _extremum(
    op: str,
    inputs: dict[str, Operand],
    axis: Axes,
    keepdims: bool,
    skip_nan: bool,
    device: DeviceChoice,
) -> Result:
    work = extremum(op, inputs["x"].dtype, bool(skip_nan))
    return _reduce(work, inputs, axis, keepdims, device)


def _position(
    op: str,
    inputs: dict[str, Operand],
    axis: Axes,
    keepdims: bool,
    skip_nan: bool,
    device: DeviceChoice,
) -> Result:
    x = inputs["x"]
    work = position(op, x.dtype, bool(skip_nan))
    axis = None if axis is None else single_axis(axis, len(x.shape))
    return _reduce(work, inputs, axis, keepdims, device)


def _running(
    op: str,
    inputs: dict[str, Operand],
    axis: int,
    skip_nan: bool,
    initial: bool,
    device: DeviceChoice,
) -> Result:
    dtype = inputs["x"].dtype
    work, front = extremum(op, dtype, bool(skip_nan)), identity(op, dtype.name) if initial else None
    return scan_to_new(Call(device, *inputs.values()), work, inputs, axis, front)


def _by_segment(
    op: str, inputs: dict[str, Operand], offsets: ArrayInput, skip_nan: bool, device: DeviceChoice
) -> Result:
    bounds = take_integers("offsets", offsets)
    work = extremum(op, inputs["x"].dtype, bool(skip_nan))
    return segments_to_new(Call(device, *inputs.values(), bounds), work, inputs, bounds)


def _by_label(
    op: str,
    inputs: dict[str, Operand],
    labels: ArrayInput,
    groups: int,
    skip_nan: bool,
    device: DeviceChoice,
) -> Result:
    keys, work = take_integers("labels", labels), extremum(op, inputs["x"].dtype, bool(skip_nan))
    return scatter_to_new(
        Call(device, *inputs.values(), keys), work, inputs, keys, operator.index(groups)
    )
