"""A tensor's error, pooled into cells for plotting. Every cell keeps its maximum."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Box, Shape, box_shape, boxes
from syclops._arrays.operands import Operand
from syclops.abs_diff import abs_diff
from syclops.casts.function import cast
from syclops.comparison.diagnosis import host_copy, probe_tolerance
from syclops.comparison.functions import isclose
from syclops.comparison.pairs import Pair
from syclops.comparison.result import Comparison
from syclops.extrema.functions import group_max

GRID, PROFILE = 128, 512
LOWEST_EXPONENT, EXPONENTS = -1074, 2100
_BOX = 1 << 20


class Grid(NamedTuple):
    """The axes of a heatmap. A tensor with one long axis has no `rows`."""

    shape: Shape
    rows: int | None
    columns: int | None
    channels: int | None  # the axis of an image's colours

    @classmethod
    def of(cls, shape: Shape) -> "Grid":
        long = [axis for axis, extent in enumerate(shape) if extent > 1]
        if len(long) == 3:
            for channels, rows, columns in ((long[2], *long[:2]), tuple(long)):
                if shape[channels] in (3, 4) and min(shape[rows], shape[columns]) >= 16:
                    return cls(shape, rows, columns, channels)
        longest = sorted(sorted(long, key=shape.__getitem__)[-2:])
        return cls(
            shape, longest[0] if len(longest) == 2 else None, longest[-1] if longest else None, None
        )

    def cell_count(self, axis: int | None, most: int) -> int:
        return 1 if axis is None else min(self.shape[axis], most)

    def cells(self, axis: int | None, most: int, box: Box) -> NDArray[np.int64]:
        """The cell of each index along an axis, in a shape that broadcasts to the box."""
        if axis is None:
            return np.zeros((), np.int64)
        index = (
            np.arange(box[axis].start, box[axis].stop)
            * self.cell_count(axis, most)
            // self.shape[axis]
        )
        return index.reshape([-1 if a == axis else 1 for a in range(len(box))])


class Pooled(NamedTuple):
    """The largest finite error, and whether any element failed."""

    errors: Any
    failures: Any


def pool(pair: Pair, result: Comparison) -> dict[Any, Pooled]:
    """By heatmap cell under "map", by expected's binade under "magnitude", and along each axis."""
    grid = Grid.of(pair.actual.shape)
    parts = (_pool_box(pair, result, grid, box) for box in boxes(grid.shape, _BOX))
    return functools.reduce(
        lambda a, b: {k: Pooled(*map(np.maximum, a[k], b[k])) for k in a}, parts
    )


def _pool_box(pair: Pair, result: Comparison, grid: Grid, box: Box) -> dict[Any, Pooled]:
    arrays = {name: host_copy(side) for name, side in pair.read(box).items()}
    shape = box_shape(box)
    device = pair.choice
    tolerance = probe_tolerance(result)
    options: dict[str, Any] = tolerance.options() | {
        name: arrays[f"{name}s"] for name in tolerance.arrays
    }
    inside = np.broadcast_to(arrays.get("where", True), shape)
    errors = np.asarray(abs_diff(arrays["x"], arrays["y"], dtype="float64", device=device))
    failed = ~np.asarray(isclose(arrays["x"], arrays["y"], **options, device=device))
    wide = np.asarray(cast(arrays["y"], "float64", rounding="nearest", device=device))
    width = grid.cell_count(grid.columns, GRID)
    labels: dict[Any, tuple[Any, int]] = {
        "map": (
            grid.cells(grid.rows, GRID, box) * width + grid.cells(grid.columns, GRID, box),
            grid.cell_count(grid.rows, GRID) * width,
        ),
        "magnitude": (
            np.where(
                np.isfinite(wide) & (wide != 0), np.frexp(wide)[1] - LOWEST_EXPONENT, 0
            ).astype(np.int64),
            EXPONENTS,
        ),
        **{
            axis: (grid.cells(axis, PROFILE, box), grid.cell_count(axis, PROFILE))
            for axis in range(len(shape))
        },
    }
    sources = (errors, inside & np.isfinite(errors)), (failed, inside)
    return {
        key: Pooled(
            *(
                group_max(v, np.broadcast_to(cells, shape), count, where=kept, device=device)
                for v, kept in sources
            )
        )
        for key, (cells, count) in labels.items()
    }


def thumbnail(side: Any, grid: Grid) -> NDArray[np.float64]:
    """Every so many rows and columns of an image, with its colours last."""
    assert grid.rows is not None and grid.columns is not None and grid.channels is not None  # noqa: PT018
    step = math.ceil(max(grid.shape) / (4 * GRID))
    lines = []
    for row in range(0, grid.shape[grid.rows], step):
        box = tuple(
            [
                slice(row, row + 1) if a == grid.rows else slice(0, n)
                for a, n in enumerate(grid.shape)
            ]
        )
        operand: Operand = side.read(box)
        line = np.broadcast_to(host_copy(operand), box_shape(box))
        line = np.moveaxis(line, (grid.columns, grid.channels), (-2, -1))
        lines.append(line.reshape(line.shape[-2:])[::step, :3].astype(np.float64))
    return np.stack(lines)
