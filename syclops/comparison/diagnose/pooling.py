"""A tensor's errors, pooled into cells for plotting. Every cell keeps its maximum."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Box, box_origin, box_shape, whole_box
from syclops._arrays.operands import take
from syclops.abs_diff import abs_diff
from syclops.casts.function import cast
from syclops.comparison.diagnose.probe import Sieve
from syclops.comparison.judge import judge
from syclops.comparison.measure.pieces import Piece, fold_here
from syclops.comparison.pairing.pairs import Pair
from syclops.comparison.pairing.sides import Side
from syclops.comparison.render.pictures import (
    CHANNEL_CELLS,
    EXPONENT_CELLS,
    HEATMAP_CELLS,
    LOWEST_EXPONENT,
    PROFILE_CELLS,
    Grid,
    Picture,
    Pooled,
    Ranges,
)
from syclops.comparison.rules.verdict import Verdict
from syclops.extrema.functions import group_max, group_min

_THUMBNAIL_SIDE = 512


def picture(pair: Pair, verdict: Verdict) -> Picture | None:
    """None if there is nothing to plot, or if the arrays no longer hold what was judged."""
    if not verdict.measured.tally.counts.included or _has_changed(pair, verdict):
        return None
    grid, sieve = Grid.of(pair.shape), Sieve(pair, verdict)
    parts = (_pool_box(pair, verdict, sieve, grid, box) for box in sieve.boxes())
    whole = functools.reduce(Picture.merge, parts)
    if grid.rows is None or grid.columns is None or grid.channels is None:
        return whole
    axes = grid.rows, grid.columns, grid.channels
    sides = pair.sides.actual, pair.sides.expected
    return whole._replace(thumbnails=tuple([_thumbnail(side, grid, *axes) for side in sides]))


def _has_changed(pair: Pair, verdict: Verdict) -> bool:
    plain = verdict.criteria._replace(limits={}, figures=(), quantiles=(), left_to_the_baseline=())
    now, then = judge(pair, fold_here, plain).verdict.measured.tally, verdict.measured.tally
    return (now.sums, now.worst) != (then.sums, then.worst)


def _pool_box(pair: Pair, verdict: Verdict, sieve: Sieve, grid: Grid, box: Box) -> Picture:
    arrays = pair.sides.map(lambda side: side.on_host(box))
    shape, device = box_shape(box), pair.device
    included = np.broadcast_to(True if arrays.mask is None else arrays.mask, shape)
    errors = abs_diff(arrays.actual, arrays.expected, dtype="float64", device=device)
    is_measured = included & np.isfinite(errors)
    failed = np.zeros(shape, bool)
    if not verdict.passed:
        piece = Piece.place(device, arrays.map(take), box_origin(box))
        failed = ~sieve.where_it_passes(piece)

    def pool(cells: NDArray[np.int64], count: int) -> Pooled:
        labels = np.broadcast_to(cells, shape)
        return Pooled(
            errors=group_max(errors, labels, count, where=is_measured, device=device),
            failures=group_max(failed, labels, count, where=included, device=device),
        )

    height = grid.cell_count(grid.rows, HEATMAP_CELLS)
    width = grid.cell_count(grid.columns, HEATMAP_CELLS)
    positions = _cells(grid, grid.rows, height, box) * width + _cells(
        grid, grid.columns, width, box
    )
    lengths = [grid.cell_count(axis, PROFILE_CELLS) for axis in range(len(shape))]
    expected = cast(arrays.expected, "float64", rounding="nearest", device=device)
    channels = grid.cell_count(grid.channel_axis, CHANNEL_CELLS)
    labels = np.broadcast_to(_cells(grid, grid.channel_axis, channels, box), shape)
    actual = cast(arrays.actual, "float64", rounding="nearest", device=device)
    signed = np.where(actual < expected, -errors, errors)
    ranges = [
        f(signed, labels, channels, where=is_measured, device=device)
        for f in (group_min, group_max)
    ]
    return Picture(
        grid,
        by_position=pool(positions, height * width),
        by_magnitude=pool(_exponent_cells(expected), EXPONENT_CELLS),
        along_axes=tuple([pool(_cells(grid, axis, n, box), n) for axis, n in enumerate(lengths)]),
        by_channel=Ranges(*ranges),
    )


def _cells(grid: Grid, axis: int | None, count: int, box: Box) -> NDArray[np.int64]:
    """The cell of each index along an axis, in a shape that broadcasts to the box."""
    if axis is None:
        return np.zeros((), np.int64)
    cells = np.arange(box[axis].start, box[axis].stop) * count // grid.shape[axis]
    return cells.reshape([-1 if other == axis else 1 for other in range(len(box))])


def _exponent_cells(values: NDArray[np.float64]) -> NDArray[np.int64]:
    _, exponents = np.frexp(values)
    has_exponent = np.isfinite(values) & (values != 0)
    return np.where(has_exponent, exponents - LOWEST_EXPONENT, 0).astype(np.int64)


def _thumbnail(
    side: Side, grid: Grid, rows: int, columns: int, channels: int
) -> NDArray[np.float64]:
    """Every so many rows and columns of an image, with its first three colours last."""
    step, lines = math.ceil(max(grid.shape) / _THUMBNAIL_SIDE), []
    everything = whole_box(grid.shape)
    for row in range(0, grid.shape[rows], step):
        box = (*everything[:rows], slice(row, row + 1), *everything[rows + 1 :])
        line = np.broadcast_to(side.on_host(box), box_shape(box))
        line = np.moveaxis(line, (columns, channels), (-2, -1))
        lines.append(line.reshape(line.shape[-2:])[::step, :3].astype(np.float64))
    return np.stack(lines)
