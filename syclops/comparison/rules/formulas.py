"""How each figure follows from what was measured. None means that it cannot be computed."""

import math
from fractions import Fraction

from syclops._arrays.dtypes import BOOL
from syclops._arrays.rounding import Number, exact, to_float
from syclops.comparison.measurement import Measurement, Quantile
from syclops.comparison.rules import arithmetic
from syclops.comparison.tally import ENDLESS_STEPS


def mismatches(measured: Measurement) -> int:
    return measured.tally.counts.mismatches


def nonfinite_mismatches(measured: Measurement) -> int:
    return measured.tally.counts.nonfinite_mismatches


def mismatch_fraction(measured: Measurement) -> float | None:
    counts = measured.tally.counts
    return arithmetic.mean(counts.mismatches, counts.included)


def max_abs_diff(measured: Measurement) -> Number | None:
    """An int for two integer arrays."""
    if measured.tally.worst is None:
        return None
    distance = measured.tally.worst.distance
    has_floats = any(dtype.is_float for dtype in measured.dtypes)
    return to_float(distance) if has_floats else int(distance)


def max_ulp(measured: Measurement) -> Number | None:
    if measured.tally.worst is None or not measured.dtypes[0].is_float:
        return None
    return math.inf if measured.tally.steps == ENDLESS_STEPS else measured.tally.steps


def mean_abs_diff(measured: Measurement) -> float | None:
    return arithmetic.mean(measured.tally.sums.distances, measured.tally.finite)


def l2(measured: Measurement) -> float | None:
    tally = measured.tally
    return arithmetic.root(tally.sums.squared_error) if tally.finite else None


def rmse(measured: Measurement) -> float | None:
    tally = measured.tally
    return arithmetic.root(tally.sums.squared_error / tally.finite) if tally.finite else None


def max_rel_diff(measured: Measurement) -> float | None:
    worst = measured.tally.worst_relative
    return to_float(worst.distance / abs(exact(worst.expected))) if worst else None


def mean_rel_diff(measured: Measurement) -> float | None:
    return arithmetic.mean(measured.tally.sums.relatives, measured.tally.counts.references)


def cosine(measured: Measurement) -> float | None:
    sums = measured.tally.sums
    return arithmetic.cosine(sums.products, sums.actual_squares, sums.expected_squares)


def psnr(measured: Measurement) -> float | None:
    tally = measured.tally
    if not tally.finite:
        return None
    return arithmetic.decibels(_peak(measured) ** 2 * tally.finite, tally.sums.squared_error)


def psnr_of_zeros(measured: Measurement) -> float | None:
    """What a result of all zeros would get. None if that would be right."""
    signal = measured.tally.sums.expected_squares
    if not signal:
        return None
    return arithmetic.decibels(_peak(measured) ** 2 * measured.tally.finite, signal)


def _peak(measured: Measurement) -> Fraction:
    if measured.data_range is not None:
        return exact(measured.data_range)
    dtype = measured.dtypes[1]
    is_image = not dtype.is_float and dtype.bits <= 16 and dtype is not BOOL
    return Fraction(dtype.highest - dtype.lowest) if is_image else measured.tally.peak


def snr(measured: Measurement) -> float | None:
    if not measured.tally.finite:
        return None
    sums = measured.tally.sums
    return arithmetic.decibels(sums.expected_squares, sums.squared_error)


def nmse(measured: Measurement) -> float | None:
    if not measured.tally.finite:
        return None
    sums = measured.tally.sums
    return arithmetic.ratio(sums.squared_error, sums.expected_squares)


def correlation(measured: Measurement) -> float | None:
    """The cosine of the two sides, each less its mean."""
    totals, sums, count = measured.tally.totals, measured.tally.sums, measured.tally.finite
    if totals is None:
        return None
    return arithmetic.cosine(
        count * sums.products - totals.actual * totals.expected,
        count * sums.actual_squares - totals.actual**2,
        count * sums.expected_squares - totals.expected**2,
    )


def min_row_cosine(measured: Measurement) -> float | None:
    lowest = measured.rows.lowest_cosine
    return lowest.value if lowest else None


def max_kl(measured: Measurement) -> float | None:
    largest = measured.rows.largest_kl
    return abs(largest.value) if largest else None  # never -0.0


def mean_kl(measured: Measurement) -> float | None:
    if max_kl(measured) in (None, math.inf):
        return max_kl(measured)
    return arithmetic.mean(measured.rows.total_kl, measured.rows.rows)


def top_agreement(count: int, measured: Measurement) -> float | None:
    """The share of rows in which actual chose one of expected's `count` largest."""
    ranks = measured.rows.ranks
    if not ranks:
        return None
    agreeing = sum(rows for values_above, rows in ranks.items() if values_above < count)
    return arithmetic.mean(agreeing, measured.rows.rows)


def quantile(wanted: Quantile, measured: Measurement) -> float | None:
    largest = max_rel_diff(measured) if wanted.is_relative else max_abs_diff(measured)
    if largest is None or wanted not in measured.quantiles:
        return None
    # The selected value was rounded up, and may have passed the largest.
    return min(to_float(measured.quantiles[wanted]), float(largest))
