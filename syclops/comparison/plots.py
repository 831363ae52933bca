"""Plots of a report. Logarithms are plotted as numbers, since log axes overflow near 1e308."""

import io
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from syclops.comparison import table
from syclops.comparison.pairs import Pair
from syclops.comparison.pooling import (
    EXPONENTS,
    GRID,
    LOWEST_EXPONENT,
    Grid,
    Pooled,
    pool,
    thumbnail,
)
from syclops.comparison.result import Comparison

_BLUE, _RED, _GREY = "#2563a8", "#d1242f", "#8c959f"
_RINGS = 30  # more marks than this would hide the heatmap


def draw_depth(results: Mapping[str, Comparison]) -> bytes:
    figure = Figure(figsize=(12, 3), layout="constrained")
    axes, levels = figure.subplots(), [table.capped_snr(result) for result in results.values()]
    heights = np.array([np.nan if level is None else -level for level in levels])
    axes.plot(heights, color=_GREY, linewidth=0.8, zorder=1)
    axes.scatter(
        range(len(results)), heights, s=16, c=[_BLUE if r else _RED for r in results.values()]
    )
    for depth, (path, result) in enumerate(results.items()):
        if not result:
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


def draw(pair: Pair, result: Comparison) -> bytes:
    grid, pooled = Grid.of(pair.actual.shape), pool(pair, result)
    if result.passed:
        pooled = {
            key: part._replace(failures=part.failures & False) for key, part in pooled.items()
        }
    profiles = sorted(sorted(range(len(grid.shape)), key=grid.shape.__getitem__)[-4:])
    profiles = [axis for axis in profiles if grid.shape[axis] > 1 and grid.rows is not None]
    has_second_row = bool(profiles)
    figure = Figure(figsize=(12, 6 if has_second_row else 3.6), layout="constrained")
    parts: Any = figure.subfigures(2, height_ratios=(3, 2)) if has_second_row else [figure]
    first, second, third = parts[0].subplots(1, 3)
    if grid.channels is not None:
        _images(first, second, pair, grid)
        _heatmap(third, grid, pooled["map"])
    else:
        if grid.rows is not None:
            _heatmap(first, grid, pooled["map"])
        elif grid.columns is not None:
            _profile(first, grid, grid.columns, pooled[grid.columns])
        else:
            first.set_axis_off()
        _histogram(second, result)
        _by_magnitude(third, pooled["magnitude"])
    if has_second_row:
        for axes, axis in zip(
            parts[1].subplots(1, len(profiles), squeeze=False, sharey=True)[0], profiles
        ):
            _profile(axes, grid, axis, pooled[axis])
    return _png(figure)


def _png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100)
    return image.getvalue()


def _log10(errors: Any) -> Any:
    return np.log10(np.ma.masked_less_equal(errors, 0).filled(np.nan))


def _images(left: Axes, right: Axes, pair: Pair, grid: Grid) -> None:
    pictures = [
        np.nan_to_num(thumbnail(side, grid), posinf=0, neginf=0) / 4
        for side in (pair.actual, pair.expected)
    ]
    low, high = pictures[1].min(), pictures[1].max()
    for axes, picture, name in zip((left, right), pictures, ("actual", "expected")):
        axes.imshow((np.clip(picture, low, high) - low) / ((high - low) or 1))
        axes.set(title=name, xticks=[], yticks=[])


def _heatmap(axes: Axes, grid: Grid, pooled: Pooled) -> None:
    cells = grid.cell_count(grid.rows, GRID), grid.cell_count(grid.columns, GRID)
    height, width = grid.shape[grid.rows or 0], grid.shape[grid.columns or 0]
    image = axes.imshow(
        _log10(pooled.errors).reshape(cells),
        extent=(-0.5, width - 0.5, height - 0.5, -0.5),
        aspect="auto" if grid.channels is None else "equal",
        interpolation="nearest",
    )
    axes.figure.colorbar(image, label="log10 of the largest error")
    rows, columns = np.nonzero(pooled.failures.reshape(cells))
    if rows.size <= _RINGS:
        x, y = (columns + 0.5) * width / cells[1] - 0.5, (rows + 0.5) * height / cells[0] - 0.5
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


def _histogram(axes: Axes, result: Comparison) -> None:
    counts = result.tally.histogram
    equal, octave = counts.pop(None, 0), math.log10(2)
    lefts = [power * octave for power in counts if power is not None]
    axes.bar(lefts, list(counts.values()), octave, align="edge", color=_BLUE, edgecolor=_BLUE)
    axes.set(yscale="log", ylim=(0.5, 2 * max(counts.values(), default=1)))
    axes.set(
        title=f"Errors ({equal:,} pairs are equal)", xlabel="log10 of the error", ylabel="elements"
    )


def _by_magnitude(axes: Axes, pooled: Pooled) -> None:
    magnitudes = (np.arange(1, EXPONENTS) + LOWEST_EXPONENT - 0.5) * math.log10(2)
    axes.scatter(
        magnitudes, _log10(pooled.errors[1:]), s=18, c=np.where(pooled.failures[1:], _RED, _BLUE)
    )
    axes.set(
        title="Largest error by magnitude",
        xlabel="log10 of |expected|",
        ylabel="log10 of the error",
    )
    axes.grid(alpha=0.3)
