"""A scale or an offset for each channel, as a lost bias or a wrong norm gives."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape
from syclops.comparison.diagnose.adjusted import Adjustment
from syclops.comparison.diagnose.suspects import Alteration, Arrays, Finding, adjust
from syclops.sums.functions import dot, mean
from syclops.typing import DeviceChoice

# With fewer values in a channel, a constant of its own would fit noise too.
_FEWEST_VALUES = 8
_SAMPLED_CHANNELS = 8
_SAMPLED_VALUES = 256

# It gives the constants that suit some arrays best, along one axis.
Fit = Callable[[Arrays, int, DeviceChoice], Alteration | None]


def candidates(shape: Shape) -> Iterator[tuple[Fit, int]]:
    """Channels mostly lie on the last axis or on the second."""
    size = int(np.prod(shape))
    axes = dict.fromkeys([len(shape) - 1, 1, *range(len(shape))]) if len(shape) > 1 else {}
    for axis in axes:
        if shape[axis] > 1 and size >= _FEWEST_VALUES * shape[axis]:
            yield _fit_offsets, axis
            yield _fit_scales, axis


def sample(arrays: Arrays, axis: int) -> Arrays:
    """Many values of a few channels."""
    shape = arrays.actual.shape
    long_axes = sum(extent > 1 for extent in shape) - 1
    counts = [round(_SAMPLED_VALUES ** (1 / long_axes))] * len(shape)
    counts[axis] = _SAMPLED_CHANNELS
    box = tuple(slice(None, None, extent // count | 1) for extent, count in zip(shape, counts))
    return arrays.map(lambda array: array[box])


def _fit_offsets(arrays: Arrays, axis: int, device: DeviceChoice) -> Alteration | None:
    actual, expected, included = _by_channel(arrays, axis)
    means = [mean(x, 1, where=included, dtype="float64", device=device) for x in (actual, expected)]
    # A channel that the mask leaves out whole has no mean.
    with np.errstate(all="ignore"):
        offsets = np.where(included.any(1), means[0] - means[1], 0)
    text = "actual is expected plus an offset"
    return _alteration("offset", text, offsets, arrays, axis, device)


def _fit_scales(arrays: Arrays, axis: int, device: DeviceChoice) -> Alteration | None:
    actual, expected, included = _by_channel(arrays, axis)
    if arrays.mask is not None:
        actual, expected = (np.where(included, x, x.dtype.type(0)) for x in (actual, expected))
    products, squares = (
        dot(x, expected, dtype="float64", device=device) for x in (actual, expected)
    )
    with np.errstate(all="ignore"):
        scales = np.where(squares == 0, 1, products / squares)
    return _alteration("scale", "actual is expected times a scale", scales, arrays, axis, device)


def _by_channel(arrays: Arrays, axis: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.bool_]]:
    rows = arrays.map(lambda array: np.moveaxis(array, axis, 0).reshape(array.shape[axis], -1))
    included = np.broadcast_to(True, rows.actual.shape) if rows.mask is None else rows.mask
    return rows.actual, rows.expected, included


def _alteration(
    kind: str, text: str, values: NDArray[Any], arrays: Arrays, axis: int, device: DeviceChoice
) -> Alteration | None:
    if not np.isfinite(values).all():
        return None
    text += f" for each channel of axis {axis}, from {values.min():.3g} to {values.max():.3g}"
    along = values.reshape([-1 if other == axis else 1 for other in range(arrays.actual.ndim)])
    adjustment = Adjustment(offset=along) if kind == "offset" else Adjustment(scale=along)
    return Alteration(
        Finding(f"channel_{kind}", text), functools.partial(adjust, adjustment, device)
    )
