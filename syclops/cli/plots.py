"""Where a tensor is wrong, by how much, and at which magnitudes. Every cell shows its maximum."""

import functools
import io
import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

import syclops
from syclops._arrays.axes import Shape, dense_strides
from syclops._skeletons.layout import ceil_div
from syclops.comparison.pairs import Pair

GRID = 96
_LOWEST_EXPONENT, _EXPONENTS = -1074, 2100
_BLUE, _RED = "#2563a8", "#d1242f"


class Grid(NamedTuple):
    """A tensor as rows of `width` elements in C order, pooled into cells."""

    height: int
    width: int
    is_folded: bool  # whether it is one line, cut into rows

    @classmethod
    def of(cls, shape: Shape) -> "Grid":
        size, extents = math.prod(shape), [extent for extent in shape if extent > 1]
        is_folded = len(extents) <= 1
        width = math.isqrt(size - 1) + 1 if is_folded else extents[-1]
        return cls(ceil_div(size, width), width, is_folded)

    @property
    def cells(self) -> tuple[int, int]:
        return min(self.height, GRID), min(self.width, GRID)

    def cell_of(self, positions: NDArray[np.int64]) -> Any:
        (rows, columns), (row, column) = self.cells, np.divmod(positions, self.width)
        return row * rows // self.height * columns + column * columns // self.width


class Pooled(NamedTuple):
    """The largest finite error, and whether any element failed, by cell and by magnitude."""

    cell_errors: Any
    cell_failures: Any
    magnitude_errors: Any
    magnitude_failures: Any


def pool(pair: Pair, result: syclops.Comparison) -> Pooled:
    shape, tolerance = pair.actual.shape, result.criteria.tolerance.options()
    grid, device = Grid.of(shape), {"device": pair.choice}

    def pool_box(box: tuple[slice, ...]) -> Pooled:
        actual, expected = pair.actual.read(box).array, pair.expected.read(box).array
        errors: Any = syclops.abs_diff(actual, expected, dtype="float64", **device)
        failed = ~np.asarray(syclops.isclose(actual, expected, **tolerance, **device))
        steps = (axis * stride for axis, stride in zip(np.ogrid[box], dense_strides(shape, 1)))
        cells = grid.cell_of(np.asarray(sum(steps)))
        wide: Any = syclops.cast(expected, "float64", rounding="nearest", **device)
        magnitudes = np.where(
            np.isfinite(wide) & (wide != 0), np.frexp(wide)[1] - _LOWEST_EXPONENT, 0
        )
        return Pooled(
            *(
                syclops.group_max(values, labels, count, where=np.isfinite(values), **device)
                for labels, count in ((cells, math.prod(grid.cells)), (magnitudes, _EXPONENTS))
                for values in (errors, failed)
            )
        )

    return functools.reduce(
        lambda a, b: Pooled(*map(np.maximum, a, b)), map(pool_box, pair.boxes())
    )


def draw(pair: Pair, result: syclops.Comparison) -> bytes:
    """A PNG. Logarithms are plotted as numbers, since log axes overflow near float64's limits."""
    pooled = pool(pair, result)
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    heatmap, histogram, by_magnitude = figure.subplots(1, 3)
    _heatmap(heatmap, Grid.of(pair.actual.shape), pooled)
    _histogram(histogram, result)
    _by_magnitude(by_magnitude, pooled)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100)
    return image.getvalue()


def _log10(errors: Any) -> Any:
    return np.log10(np.ma.masked_less_equal(errors, 0).filled(np.nan))


def _heatmap(axes: Axes, grid: Grid, pooled: Pooled) -> None:
    errors, failed = (
        _log10(pooled.cell_errors).reshape(grid.cells),
        pooled.cell_failures.reshape(grid.cells),
    )
    extent = (0, grid.width, grid.height, 0)
    image = axes.imshow(
        errors, extent=extent, aspect="auto", interpolation="nearest", cmap="viridis"
    )
    axes.figure.colorbar(image, label="log10 of the largest error")
    rows, columns = np.nonzero(failed)
    x, y = (columns + 0.5) * grid.width / grid.cells[1], (rows + 0.5) * grid.height / grid.cells[0]
    if rows.size <= 50:
        axes.scatter(x, y, s=110, facecolors="none", edgecolors=_RED, linewidths=1.8, clip_on=False)
    else:
        axes.scatter(x, y, s=1.5, color=_RED, linewidths=0)
    axes.set(title="Error by position (red: mismatches)", xlabel="column", ylabel="row")
    if grid.is_folded:
        axes.set(xlabel=f"index % {grid.width}", ylabel=f"index // {grid.width}")


def _histogram(axes: Axes, result: syclops.Comparison) -> None:
    counts = dict(result.tally.histogram)
    equal, octave = counts.pop(None, 0), math.log10(2)
    lefts = [power * octave for power in counts if power is not None]
    axes.bar(lefts, list(counts.values()), octave, align="edge", color=_BLUE, edgecolor=_BLUE)
    axes.set(yscale="log", ylim=(0.5, 2 * max(counts.values(), default=1)))
    axes.set(
        title=f"Errors ({equal:,} pairs are equal)", xlabel="log10 of the error", ylabel="elements"
    )


def _by_magnitude(axes: Axes, pooled: Pooled) -> None:
    magnitudes = (np.arange(1, _EXPONENTS) + _LOWEST_EXPONENT - 0.5) * math.log10(2)
    errors, failed = _log10(pooled.magnitude_errors[1:]), pooled.magnitude_failures[1:]
    axes.scatter(magnitudes, errors, s=18, c=np.where(failed, _RED, _BLUE))
    axes.set(
        title="Largest error by magnitude",
        xlabel="log10 of |expected|",
        ylabel="log10 of the error",
    )
    axes.grid(alpha=0.3)
