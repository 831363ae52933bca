"""Bands of columns, which show a lost field in an array that has lost its shape.

In a flat dump, scores lie among boxes in pixels, and one rounding of those is as large as a score.
A plain formula in 16 bits loses small values too, but wherever they happen to lie. A fault loses
those in one place of each record, or in one stretch.
"""

import functools
import itertools
from fractions import Fraction
from typing import NamedTuple

from syclops._backend.memory import View
from syclops._skeletons.reduce import reduce_all
from syclops._skeletons.work import Work
from syclops.comparison.local_tally import WorstLine
from syclops.comparison.measure.local.gauge import Gauge, read_squares
from syclops.comparison.measure.local.operations import CLEARLY_WORSE, SHORTEST_JUDGED
from syclops.comparison.measure.pieces import Fold, Piece
from syclops.comparison.pairing.pairs import Pair
from syclops.comparison.rules.baseline import SQUARE_OF_NOISE

_MOST_FIELDS = 16  # of a record
_STRETCHES = 16


class _Band(NamedTuple):
    counted: int = 0
    lost: int = 0
    actual: Fraction = Fraction(0)  # the sum of the squared errors
    baseline: Fraction = Fraction(0)

    def merge(self, other: "_Band") -> "_Band":
        counted, lost = self.counted + other.counted, self.lost + other.lost
        return _Band(counted, lost, self.actual + other.actual, self.baseline + other.baseline)

    @property
    def squared_ratio(self) -> Fraction:
        return self.actual / max(self.baseline, self.counted * SQUARE_OF_NOISE)

    @property
    def is_lost(self) -> bool:
        is_mostly_lost = self.counted >= SHORTEST_JUDGED and 2 * self.lost > self.counted
        return is_mostly_lost and self.squared_ratio >= CLEARLY_WORSE**2


def may_have_a_lost_band(lost: int, counted: int) -> bool:
    """Half of the narrowest band is a thirty-second of the array. Correct ports seldom lose 1%."""
    return 2 * lost > SHORTEST_JUDGED and 2 * _STRETCHES * lost > counted


def worst_band(pair: Pair, fold: Fold, gauge: Gauge) -> WorstLine | None:
    """The one that has lost the most values. Its position is a start, a stop and a step."""
    matrix = gauge.sizes.matrix
    rows = matrix.rows
    axis = rows.axes[0]
    columns = _columns_of_bands(pair.shape[axis])
    # These parameters have no say in the sums and counts.
    work = gauge.line_work(SQUARE_OF_NOISE, rows)

    def measure_part(part: Piece) -> list[_Band]:
        _, _, squares = gauge.squares(part)
        return [_measure(part, work, squares, axis, each) for each in columns]

    def measure_piece(piece: Piece) -> list[_Band]:
        return functools.reduce(_merge_each, map(measure_part, matrix.parts(piece)))

    found = [
        (band.lost, WorstLine(float(band.squared_ratio), (each.start, each.stop, each.step)))
        for each, band in zip(columns, fold(pair, measure_piece, _merge_each, matrix.cut))
        if band.is_lost
    ]
    return max(found)[1] if found else None


def _columns_of_bands(width: int) -> list[range]:
    lengths = [n for n in range(2, _MOST_FIELDS + 1) if width % n == 0 and n < width]
    fields = [range(first, width, length) for length in lengths for first in range(length)]
    ends = [width * number // _STRETCHES for number in range(_STRETCHES + 1)]
    stretches = [range(start, stop) for start, stop in itertools.pairwise(ends) if stop - start > 1]
    return fields + stretches


def _merge_each(first: list[_Band], second: list[_Band]) -> list[_Band]:
    return [one.merge(other) for one, other in zip(first, second)]


def _measure(part: Piece, work: Work, squares: dict[str, View], axis: int, columns: range) -> _Band:
    origin, step = part.origin[axis], columns.step
    first = max(columns.start - origin, (columns.start - origin) % step)
    within = range(first, min(columns.stop - origin, part.shape[axis]), step)
    if not within:
        return _Band()
    operands = {name: view.take(axis, within) for name, view in squares.items()}
    state = reduce_all(part.device, work, operands).state
    actual, baseline = read_squares(state["actual"]), read_squares(state["baseline"])
    return _Band(state["count"]["value"], state["lost"]["value"], actual, baseline)
