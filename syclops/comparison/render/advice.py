"""What a failure's text says of the way on."""

import decimal
import math
from fractions import Fraction

from syclops._arrays.rounding import Number
from syclops.comparison.measurement import Measurement
from syclops.comparison.rules import baseline, formulas
from syclops.comparison.rules.verdict import Verdict


def advice(verdict: Verdict) -> list[str]:
    return [*_on_the_mask(verdict), *_on_the_baseline(verdict), *_on_tolerances(verdict)]


def _on_the_mask(verdict: Verdict) -> list[str]:
    criteria, measured, lines = verdict.criteria, verdict.measured, []
    if criteria.mask_fits_by_chance:
        lines.append(
            "if the mask is meant for this array, name it: overrides={NAME: {'mask': mask}}, "
            "or --set NAME:mask=FILE"
        )
    if criteria.offers_mask and not measured.is_masked and len(measured.shape or ()) == 4:
        lines.append("a cache has heads before tokens: overrides={NAME: {'mask': mask[:, None]}}")
    return lines


def _on_the_baseline(verdict: Verdict) -> list[str]:
    local, criteria = verdict.measured.local, verdict.criteria
    if local is None or not criteria.has_baseline:
        return []
    if baseline.zeros_would_pass(local, criteria.limits):
        atol = _round_up(10 * baseline.largest_distance(local))
        case = "if expected is zero in theory, its values are only noise;"
        if local.of_zeros.largest_distance < baseline.smallest_normal(local.dtype):
            case = f"expected is too small for {local.dtype}; if that does no harm,"
        return [
            f"{case} judge this array with "
            f"baseline=None and an atol, such as {atol!r}, which is ten times the baseline's error"
        ]
    ratio, actual = baseline.error_ratio(verdict.measured), verdict.measured.dtypes[0]
    if not (ratio and verdict.broken_limits.keys() & baseline.NARROW_LIMITS.keys()):
        return []
    if actual.is_float and actual.digits < local.dtype.digits:
        return [f"the baseline is {local.dtype}, and so more accurate than {actual} can be"]
    is_small = baseline.distance_ratio(local) <= baseline.distance_limit(local, criteria.limits)
    if is_small and baseline.is_merely_rounded(local):
        return [
            "the baseline is more accurate than most kernels, as good as expected rounded once; "
            "if these values come from cancellation, compute it as an ordinary kernel would"
        ]
    return []


def _on_tolerances(verdict: Verdict) -> list[str]:
    counts, lines = verdict.measured.tally.counts, []
    if counts.nonfinite_mismatches:
        lines.append(
            "no tolerance covers a mismatched NaN or infinity; two NaNs match with equal_nan=True"
        )
    has_finite_mismatch = counts.mismatches > counts.nonfinite_mismatches
    if not (verdict.criteria.uses_tolerance and has_finite_mismatch):
        return lines
    if tolerances := _passing_tolerances(verdict.measured):
        subject = "every finite pair" if counts.nonfinite_mismatches else "every element"
        choices = " or ".join(f"{name}={value!r}" for name, value in tolerances.items())
        lines.append(f"{subject} would pass with {choices}")
    return lines


def _passing_tolerances(measured: Measurement) -> dict[str, Number]:
    """Tolerances that each let every finite pair pass when given alone."""
    tally = measured.tally
    tolerances: dict[str, Number] = {}
    if tally.worst:
        largest = formulas.max_abs_diff(measured)
        tolerances["atol"] = (
            largest if isinstance(largest, int) else _round_up(tally.worst.distance)
        )
    if tally.worst_relative and not tally.counts.off_zero:
        # Another element's ratio may be larger by as much as the kernel's keys cannot tell.
        ratio = tally.worst_relative.distance / abs(Fraction(tally.worst_relative.expected))
        tolerances["rtol"] = _round_up(ratio * Fraction(1_000_001, 1_000_000))
    if (steps := formulas.max_ulp(measured)) is not None:
        tolerances["ulp"] = steps
    return {name: value for name, value in tolerances.items() if value != math.inf}


def _round_up(value: Fraction) -> float:
    """A float of three digits that is at least `value`."""
    context = decimal.Context(prec=3, rounding=decimal.ROUND_CEILING)
    rounded = context.divide(value.numerator, value.denominator)
    while float(rounded) < value:
        rounded = context.next_plus(rounded)
    return float(rounded)
