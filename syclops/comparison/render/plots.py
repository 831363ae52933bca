"""Plots of a report. Logarithms are plotted as numbers, since log axes overflow near 1e308."""

import io
import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from syclops.comparison.render import table
from syclops.comparison.render.pictures import (
    EXPONENT_CELLS,
    HEATMAP_CELLS,
    LOWEST_EXPONENT,
    Grid,
    Picture,
    Pooled,
    Ranges,
    longest_axes,
)
from syclops.comparison.rules.verdict import Verdict

_BLUE, _RED, _GREY = "#2563a8", "#d1242f", "#8c959f"
_MOST_RINGS = 30  # more marks than this would hide the heatmap
_MOST_PROFILES = 4
_LARGEST_DRAWN = 1e300


def draw_depth(verdicts: Mapping[str, Verdict]) -> bytes:
    figure = Figure(figsize=(12, 3), layout="constrained")
    axes = figure.subplots()
    levels = [table.capped_snr(verdict, verdict.figure("snr")) for verdict in verdicts.values()]
    heights = np.array([np.nan if level is None else -level for level in levels])
    colours = [_BLUE if verdict.passed else _RED for verdict in verdicts.values()]
    axes.plot(heights, color=_GREY, linewidth=0.8, zorder=1)
    axes.scatter(range(len(verdicts)), heights, s=16, c=colours)
    for depth, (path, verdict) in enumerate(verdicts.items()):
        if not verdict.passed:
            axes.axvline(depth, color=_RED, linewidth=0.8, linestyle="--", zorder=0)
            name = table.title(path)[-60:].encode("ascii", "backslashreplace").decode()
            axes.set_title(
                f"first failure: {name}", loc="right", color=_RED, fontsize=10, parse_math=False
            )
            break
    axes.set_title("Error against depth", loc="left")
    axes.set(xlabel="tensor, in the order of execution", ylabel="error over signal, dB")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    return _png(figure)


def draw(picture: Picture, verdict: Verdict) -> bytes:
    """An overview of one tensor, and below it its channels and each axis if it has several."""
    grid = picture.grid
    if grid.rows is None:
        figure = Figure(figsize=(12, 3.6), layout="constrained")
        _overview(figure, picture, verdict)
        return _png(figure)
    figure = Figure(figsize=(12, 8.4), layout="constrained")
    upper, middle, lower = figure.subfigures(3, height_ratios=(3, 2, 2), squeeze=False)[:, 0]
    _overview(upper, picture, verdict)
    _by_channel(middle.subplots(), grid, picture.by_channel)
    profiled = longest_axes(grid.shape, _MOST_PROFILES)
    [panels] = lower.subplots(1, len(profiled), squeeze=False, sharey=True)
    for axes, axis in zip(panels, profiled):
        _profile(axes, grid, axis, picture.along_axes[axis])
    return _png(figure)


def _overview(figure: FigureBase, picture: Picture, verdict: Verdict) -> None:
    grid = picture.grid
    left, middle, right = figure.subplots(1, 3)
    if picture.thumbnails:
        _images(left, middle, picture)
        _heatmap(right, grid, picture.by_position)
        return
    if grid.rows is not None:
        _heatmap(left, grid, picture.by_position)
    elif grid.columns is not None:
        _profile(left, grid, grid.columns, picture.along_axes[grid.columns])
    else:
        left.set_axis_off()
    _histogram(middle, verdict)
    _by_magnitude(right, picture.by_magnitude)


def _png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100)
    return image.getvalue()


def _log10(errors: NDArray[np.float64]) -> NDArray[np.float64]:
    """An error of zero becomes NaN, which is not drawn."""
    return np.log10(np.where(errors > 0, errors, np.nan))


def _images(left: Axes, right: Axes, picture: Picture) -> None:
    # A quarter of each value, so that the range between two of them cannot overflow.
    actual, expected = (np.nan_to_num(t, posinf=0, neginf=0) / 4 for t in picture.thumbnails)
    low, high = expected.min(), expected.max()
    for axes, image, name in ((left, actual, "actual"), (right, expected, "expected")):
        axes.imshow((np.clip(image, low, high) - low) / ((high - low) or 1))
        axes.set(title=name, xticks=[], yticks=[])


def _heatmap(axes: Axes, grid: Grid, pooled: Pooled) -> None:
    cells = grid.cell_count(grid.rows, HEATMAP_CELLS), grid.cell_count(grid.columns, HEATMAP_CELLS)
    height, width = grid.shape[grid.rows or 0], grid.shape[grid.columns or 0]
    levels = _log10(pooled.errors).reshape(cells)
    highest = np.nanmax(levels, initial=-400)
    image = axes.imshow(
        levels,
        # The colours span at least a power of ten, so that an even error shows no pattern.
        vmin=np.nanmin(levels, initial=highest - 1),
        vmax=highest,
        extent=(-0.5, width - 0.5, height - 0.5, -0.5),
        aspect="auto" if grid.channels is None else "equal",
        interpolation="nearest",
    )
    axes.figure.colorbar(image, label="log10 of the largest error")
    rows, columns = np.nonzero(pooled.failures.reshape(cells))
    if rows.size <= _MOST_RINGS:
        x = (columns + 0.5) * width / cells[1] - 0.5
        y = (rows + 0.5) * height / cells[0] - 0.5
        axes.scatter(x, y, s=110, facecolors="none", edgecolors=_RED, linewidths=1.5, clip_on=False)
    axes.set(title="Error by position", xlabel=f"axis {grid.columns}", ylabel=f"axis {grid.rows}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))


def _profile(axes: Axes, grid: Grid, axis: int, pooled: Pooled) -> None:
    places = np.arange(pooled.errors.size) * grid.shape[axis] // pooled.errors.size
    axes.scatter(places, _log10(pooled.errors), s=8, c=np.where(pooled.failures, _RED, _BLUE))
    axes.set(xlabel=f"index along axis {axis}", ylabel="log10 of the largest error")
    axes.set_xlim(-0.5 - grid.shape[axis] / 40, grid.shape[axis] * 1.025 - 0.5)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.label_outer()
    axes.grid(alpha=0.3)


def _by_channel(axes: Axes, grid: Grid, ranges: Ranges) -> None:
    """A lost bias shows as bars that have no height, away from zero."""
    places = np.arange(ranges.lows.size) * grid.shape[grid.channel_axis or 0] // ranges.lows.size
    is_drawn = ranges.lows <= ranges.highs
    lows, highs = (np.clip(x[is_drawn], -_LARGEST_DRAWN, _LARGEST_DRAWN) for x in ranges)
    axes.axhline(0, color=_GREY, linewidth=0.8)
    axes.vlines(places[is_drawn], lows, highs, color=_BLUE, alpha=0.5)
    axes.scatter(np.tile(places[is_drawn], 2), np.concatenate([lows, highs]), s=5, c=_BLUE)
    axes.set_title("Lowest and highest difference in each channel", loc="left")
    axes.set(xlabel=f"index along axis {grid.channel_axis}", ylabel="actual - expected")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _histogram(axes: Axes, verdict: Verdict) -> None:
    counts = dict(verdict.measured.tally.histogram)
    equal = counts.pop(None, 0)
    octave = math.log10(2)
    lefts = [power * octave for power in counts if power is not None]
    axes.bar(lefts, list(counts.values()), octave, align="edge", color=_BLUE, edgecolor=_BLUE)
    axes.set(yscale="log", ylim=(0.5, 2 * max(counts.values(), default=1)))
    axes.set(
        title=f"Errors ({equal:,} pairs are equal)", xlabel="log10 of the error", ylabel="elements"
    )


def _by_magnitude(axes: Axes, pooled: Pooled) -> None:
    magnitudes = (np.arange(1, EXPONENT_CELLS) + LOWEST_EXPONENT - 0.5) * math.log10(2)
    axes.scatter(
        magnitudes, _log10(pooled.errors[1:]), s=18, c=np.where(pooled.failures[1:], _RED, _BLUE)
    )
    axes.set(
        title="Largest error by magnitude",
        xlabel="log10 of |expected|",
        ylabel="log10 of the error",
    )
    axes.grid(alpha=0.3)
