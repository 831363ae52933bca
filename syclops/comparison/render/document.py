"""One comparison as strict JSON."""

import math
from typing import Any

from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import Number, scaled, to_float
from syclops.comparison.measurement import Measurement, Quantile
from syclops.comparison.rules import baseline, formulas
from syclops.comparison.rules.figures import FIGURES, figure_named
from syclops.comparison.rules.verdict import Verdict


@in_default_mode
def to_document(verdict: Verdict) -> dict[str, Any]:
    measured = verdict.measured
    document: dict[str, object] = {
        "passed": verdict.passed,
        "reason": verdict.reason,
        "shape": measured.shape,
        "size": measured.tally.counts.included,
        "masked": measured.is_masked,
    }
    usual = [figure for figure in FIGURES.values() if figure.is_usual]
    for figure in [*usual, *map(figure_named, verdict.criteria.figures)]:
        document[figure.name] = figure.compute(measured)
        if figure.locate:
            document[f"{figure.name}_index"] = figure.locate(measured)
    if "max_error_ratio" in document:
        place = baseline.worst_place(measured)
        document["max_error_ratio_at"] = place._asdict() if place else None
    document["histogram"] = histogram(measured)
    document["abs_diff_quantiles"] = quantiles(verdict, is_relative=False)
    document["rel_diff_quantiles"] = quantiles(verdict, is_relative=True)
    document["broken_limits"] = verdict.broken_limits
    if measured.dtypes:
        document["actual_dtype"], document["expected_dtype"] = map(str, measured.dtypes)
    document["tolerance"] = _tolerance(verdict)
    document["first_mismatches"] = [e._asdict() for e in measured.tally.first_mismatches]
    return {name: _strict(value) for name, value in document.items()}


@in_default_mode
def histogram(measured: Measurement) -> dict[Number, int]:
    """Counts of differences from each key up to twice that. The key 0 counts equal pairs."""
    counts = measured.tally.histogram
    return dict(sorted((_lower_edge(power), count) for power, count in counts.items()))


def _lower_edge(power: int | None) -> Number:
    if power is None:
        return 0
    return 1 << power if power >= 0 else to_float(scaled(1, power))


@in_default_mode
def quantiles(verdict: Verdict, *, is_relative: bool) -> dict[float, float | None]:
    return {
        level: formulas.quantile(Quantile(is_relative, level), verdict.measured)
        for level in verdict.criteria.quantiles
    }


def _tolerance(verdict: Verdict) -> dict[str, object]:
    tolerance = verdict.criteria.tolerance
    fields: dict[str, object] = {
        "rtol": tolerance.rtol,
        "atol": tolerance.atol,
        "ulp": tolerance.ulp,
        "rule": tolerance.rule,
        "equal_nan": tolerance.equal_nan,
    }
    if not tolerance.is_given and not verdict.measured.dtypes:  # no dtypes, so no defaults
        fields["rtol"] = fields["atol"] = None
    return fields | dict.fromkeys(tolerance.arrays, "per element")


def _strict(value: object) -> object:
    """JSON has no tuples, no keys but strings, and no infinity or NaN."""
    if isinstance(value, dict):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value
