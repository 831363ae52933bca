"""What the kernels find of local errors: each element's error over the sizes around it."""

from fractions import Fraction
from typing import NamedTuple

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import DType


class Errors(NamedTuple):
    """The local errors of one array, wherever it and expected are finite."""

    squares: Fraction  # their sum, in which an error counts as at most 1
    largest: Fraction
    largest_distance: Fraction  # from expected, not divided by any size
    index: Shape | None = None  # type: ignore[assignment]  # of the first that is the largest

    def merge(self, other: "Errors") -> "Errors":
        places = [(-each.largest, each.index) for each in (self, other) if each.index is not None]
        return Errors(
            squares=self.squares + other.squares,
            largest=max(self.largest, other.largest),
            largest_distance=max(self.largest_distance, other.largest_distance),
            index=min(places)[1] if places else None,
        )


class WorstLine(NamedTuple):
    """The row, column, channel, stretch or band whose errors are the most times the baseline's."""

    squared_ratio: float
    position: Shape  # without the axes along which it runs


def worse_line(first: WorstLine | None, second: WorstLine | None) -> WorstLine | None:
    """Of equal ones the earlier, so that the cut into pieces has no say."""
    lines = [line for line in (first, second) if line]
    return min(lines, key=lambda line: (-line.squared_ratio, line.position), default=None)


class LocalErrors(NamedTuple):
    dtype: DType  # whose rounding sets the floors: the baseline's, or else actual's
    is_wide: bool  # whether that is float32 or wider, and the baseline errs as such a one does
    counted: int  # of the finite expected values
    actual: Errors
    baseline: Errors | None
    of_zeros: Errors  # those that a result of all zeros would have
    is_coarse: bool  # whether the array's typical size was its root mean square
    row: WorstLine | None = None  # None if no row is long enough, or has an error
    column: WorstLine | None = None
    channel: WorstLine | None = None
    stretch: WorstLine | None = None  # of a flat array
    band: WorstLine | None = None  # None unless one is lost
