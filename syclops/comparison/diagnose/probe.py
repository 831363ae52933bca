"""Telling the bad elements of a failure from the good ones."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Box, boxes
from syclops._arrays.rounding import exact, to_float
from syclops.comparison.measure.local.gauge import Gauge
from syclops.comparison.measure.pieces import Piece, fold_here
from syclops.comparison.measure.tallies import where_it_passes
from syclops.comparison.pairing.pairs import Pair
from syclops.comparison.rules import baseline
from syclops.comparison.rules.tolerance import Tolerance
from syclops.comparison.rules.verdict import Verdict

# A cause must shrink the error so many times, or it is a lucky fit to noise.
CLEARLY = 4
LARGEST_ATOL = 1e308
_BOX_ELEMENTS = 1 << 20


def probe_tolerance(verdict: Verdict) -> Tolerance:
    """That of the verdict; or, where limits decide, one that every element of a good port meets."""
    criteria, local = verdict.criteria, verdict.measured.local
    largest = verdict.figure("max_abs_diff")
    if criteria.every_element_counts or not largest:
        return criteria.tolerance._replace(is_given=True)
    allowed = largest / CLEARLY**2
    if criteria.has_baseline and local:
        limit = min(baseline.distance_limit(local, criteria.limits), LARGEST_ATOL)
        allowed = to_float(exact(limit) * baseline.largest_distance(local))
    return Tolerance(
        atol=min(allowed, LARGEST_ATOL),
        equal_nan=criteria.tolerance.equal_nan,
        allows_overflow=criteria.tolerance.allows_overflow,
    )


class Sieve:
    """Finds the bad elements, a box at a time. Under a baseline it goes by their local errors."""

    def __init__(self, pair: Pair, verdict: Verdict):
        self._shape = pair.shape
        self._tolerance = probe_tolerance(verdict)
        self._gauge: Gauge | None = None
        self._most_error = Fraction(0)
        local, criteria = verdict.measured.local, verdict.criteria
        if criteria.has_baseline and local and not verdict.passed:
            self._gauge = Gauge.of(pair, fold_here, is_coarse=local.is_coarse)
            limit = min(criteria.limits["max_error_ratio"], LARGEST_ATOL)
            self._most_error = exact(limit) * baseline.largest(local)

    def boxes(self) -> Iterator[Box]:
        if self._gauge is None:
            return boxes(self._shape, _BOX_ELEMENTS)
        return self._gauge.sizes.matrix.boxes(self._shape)

    def where_it_passes(self, piece: Piece) -> NDArray[np.bool_]:
        """The piece is one of `boxes`."""
        passes = where_it_passes(self._tolerance, piece)
        if self._gauge is None:
            return passes
        return passes & self._gauge.where_within(piece, self._most_error)
