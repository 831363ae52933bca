"""What is plotted of one tensor: its errors, pooled into few enough cells to be drawn."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape

HEATMAP_CELLS = 128  # along each side
PROFILE_CELLS = 512
CHANNEL_CELLS = 4096
# Errors are also pooled by the exponent of the expected value. Cell 0 has those without one.
LOWEST_EXPONENT = -1074
EXPONENT_CELLS = 2100


class Grid(NamedTuple):
    """Which axes of a tensor a heatmap shows. A tensor with one long axis has no `rows`."""

    shape: Shape
    rows: int | None = None
    columns: int | None = None
    channels: int | None = None  # the axis of an image's colours

    @classmethod
    def of(cls, shape: Shape) -> "Grid":
        axes = [axis for axis, extent in enumerate(shape) if extent > 1]
        if len(axes) == 3:
            colours_last = cls(shape, rows=axes[0], columns=axes[1], channels=axes[2])
            colours_first = cls(shape, channels=axes[0], rows=axes[1], columns=axes[2])
            for grid, channels in ((colours_last, axes[2]), (colours_first, axes[0])):
                sides = [shape[axis] for axis in axes if axis != channels]
                if shape[channels] in (3, 4) and min(sides) >= max(16, max(sides) / 8):
                    return grid
        if len(axes) < 2:
            return cls(shape, columns=axes[0] if axes else None)
        if len(shape) == 4 and min(shape[2:]) > 1:
            # The maps of a convolution, where a wrong border shows only over height and width.
            has_channels_last = shape[1] == shape[2] != shape[3]
            return cls(shape, 1, 2) if has_channels_last else cls(shape, 2, 3)
        rows, columns = longest_axes(shape, 2)
        return cls(shape, rows, columns)

    @property
    def channel_axis(self) -> int | None:
        """That along which a layer has its biases. None if there is only one long axis."""
        if self.rows is None or self.channels is not None:
            return self.channels
        is_channels_first = (self.rows, self.columns) == (2, 3) and self.shape[1] > 1
        return 1 if is_channels_first else longest_axes(self.shape, len(self.shape))[-1]

    def cell_count(self, axis: int | None, most: int) -> int:
        return 1 if axis is None else min(self.shape[axis], most)


def longest_axes(shape: Shape, count: int) -> list[int]:
    """So many of the axes that have more than one element, in their own order."""
    axes = [axis for axis, extent in enumerate(shape) if extent > 1]
    return sorted(sorted(axes, key=lambda axis: shape[axis])[-count:])


class Pooled(NamedTuple):
    """For each cell, the largest finite error and whether any element failed."""

    errors: NDArray[np.float64]
    failures: NDArray[np.bool_]

    def merge(self, other: "Pooled") -> "Pooled":
        return Pooled(np.maximum(self.errors, other.errors), self.failures | other.failures)


class Ranges(NamedTuple):
    """For each cell, the lowest and the highest of actual minus expected."""

    lows: NDArray[np.float64]
    highs: NDArray[np.float64]

    def merge(self, other: "Ranges") -> "Ranges":
        return Ranges(np.minimum(self.lows, other.lows), np.maximum(self.highs, other.highs))


class Picture(NamedTuple):
    grid: Grid
    by_position: Pooled
    by_magnitude: Pooled
    along_axes: tuple[Pooled, ...]
    by_channel: Ranges
    # Of actual and expected, if they look like images.
    thumbnails: tuple[NDArray[np.float64], ...] = ()

    def merge(self, other: "Picture") -> "Picture":
        return self._replace(
            by_position=self.by_position.merge(other.by_position),
            by_magnitude=self.by_magnitude.merge(other.by_magnitude),
            along_axes=tuple(map(Pooled.merge, self.along_axes, other.along_axes)),
            by_channel=self.by_channel.merge(other.by_channel),
        )
