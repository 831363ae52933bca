"""Measuring an error against that of an honest run."""

from collections.abc import Mapping

from syclops._arrays.rounding import Number, scaled
from syclops.comparison.measurement import Measurement
from syclops.comparison.rules.arithmetic import ratio, root_ratio
from syclops.comparison.tally import BaselineError

BASELINE_LIMITS = {"error_ratio": 4, "max_error_ratio": 10}


def error_ratio(measured: Measurement) -> float | None:
    """The RMSE over the baseline's."""
    if not measured.tally.finite:
        return None
    return root_ratio(measured.tally.sums.squared_error, _honest_error(measured).squares)


def max_error_ratio(measured: Measurement) -> float | None:
    """The largest error over the baseline's."""
    if measured.tally.worst is None:
        return None
    return ratio(measured.tally.worst.distance, _honest_error(measured).largest)


def zeros_would_pass(measured: Measurement, limits: Mapping[str, Number]) -> bool:
    """Whether the baseline is so poor that its limits cannot tell a result from none."""
    tally = measured.tally
    if tally.baseline is None or not tally.sums.expected_squares:
        return False
    honest = _honest_error(measured)
    return (
        root_ratio(tally.sums.expected_squares, honest.squares) <= limits["error_ratio"]
        and ratio(tally.peak, honest.largest) <= limits["max_error_ratio"]
    )


def _honest_error(measured: Measurement) -> BaselineError:
    """The baseline's error, but no less than rounding to actual's dtype may cause."""
    tally, dtype = measured.tally, measured.dtypes[0]
    baseline = tally.baseline or BaselineError()
    roundoff = scaled(1, -dtype.digits) if dtype.is_float else 0
    return BaselineError(
        squares=max(baseline.squares, tally.sums.expected_squares * roundoff**2 / 4),
        largest=max(baseline.largest, tally.peak * roundoff),
    )
