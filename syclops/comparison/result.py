"""The outcome of comparing two arrays. Figures are worked out from exact sums when asked for."""

import dataclasses
import decimal
import functools
import math
from fractions import Fraction
from typing import Any

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import BOOL, DType
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import Number, exact, scaled, to_float
from syclops.comparison import text
from syclops.comparison.criteria import (
    BASELINE_LIMITS,
    USUAL_FIGURES,
    Criteria,
    is_floor,
    quantile_named,
    top_count,
)
from syclops.comparison.rows import RowTally
from syclops.comparison.tally import ENDLESS_STEPS, Element, Error, Tally

# Decimal's roots and logarithms are correctly rounded, so no platform changes their bits.
_PRECISE = decimal.Context(prec=60, Emin=-99999, Emax=99999)
_ZERO_ONLY_IF_EQUAL = (
    "mean_abs_diff",
    "nmse",
    *BASELINE_LIMITS,
    "l2",
    "rmse",
    "max_rel_diff",
    "mean_rel_diff",
)


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """True if it passed. `str()` explains it.

    Figures are taken over the pairs in which both values are finite, with `expected` as the
    reference. One that cannot be computed is None.
    """

    criteria: Criteria
    reason: str | None = None
    """What failed apart from the values: the shapes, the dtypes, a missing key."""
    shape: Shape | None = None
    """None if no values could be compared."""
    dtypes: tuple[DType, ...] = ()
    tally: Tally = dataclasses.field(default_factory=Tally)
    selected: tuple[tuple[tuple[bool, float], Fraction], ...] = ()
    rows: RowTally = dataclasses.field(default_factory=RowTally)
    masked: bool = False
    """Whether a mask applied. Elements outside it count in nothing."""

    def __getattr__(self, name: str) -> float | None:
        """`top1_agreement`, `top5_agreement` and so on."""
        if (count := top_count(name)) is None:
            raise AttributeError(name)
        agreeing = sum(rows for above, rows in self.rows.ranks if above < count)
        return to_float(Fraction(agreeing, self.rows.rows)) if self.rows.ranks else None

    def __bool__(self) -> bool:
        return self.passed

    @in_default_mode
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Comparison) and self.to_dict() == other.to_dict()

    def __str__(self) -> str:
        return "\n".join(text.explain(self))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return text.as_html(self.passed, text.explain(self))

    @functools.cached_property
    def passed(self) -> bool:
        criteria, counts = self.criteria, self.tally.counts
        missed = counts.mismatches and criteria.every_element_counts
        missed = missed or (counts.zero_mismatches and criteria.zero_references_count)
        problem = self.reason or self.baseline_problem or (criteria.limits and self.broken_limits)
        return not (problem or missed or counts.nonfinite_mismatches)

    @functools.cached_property
    def broken_limits(self) -> dict[str, Number]:
        # With no finite pair there is no error for a baseline to measure.
        waived = BASELINE_LIMITS if self.tally.baseline and not self.tally.finite else ()
        limits = [(name, limit) for name, limit in self.criteria.limits if name not in waived]
        return {name: limit for name, limit in limits if not self._holds(name, limit)}

    @property
    def size(self) -> int:
        return self.tally.counts.included

    @property
    def mismatches(self) -> int:
        return self.tally.counts.mismatches

    @property
    def nonfinite_mismatches(self) -> int:
        return self.tally.counts.nonfinite_mismatches

    @property
    def mismatch_fraction(self) -> float | None:
        return to_float(Fraction(self.mismatches, self.size)) if self.size else None

    @property
    def first_mismatches(self) -> tuple[Element, ...]:
        """Up to ten `(index, actual, expected)`, in C order."""
        return self.tally.first

    @property
    def max_abs_diff(self) -> Number | None:
        if self.tally.worst is None:
            return None
        distance = self.tally.worst.distance
        return to_float(distance) if any(dtype.is_float for dtype in self.dtypes) else int(distance)

    @property
    def max_abs_diff_index(self) -> Shape | None:
        return self.tally.worst.index if self.tally.worst else None

    @property
    def max_ulp(self) -> Number | None:
        """None if `actual` is not a float; inf if an expected value is beyond its dtype's range."""
        if self.tally.worst is None or not self.dtypes[0].is_float:
            return None
        return math.inf if self.tally.steps == ENDLESS_STEPS else self.tally.steps

    @property
    @in_default_mode
    def histogram(self) -> dict[Number, int]:
        """Counts of differences from each key up to twice that. The key 0 counts equal pairs."""
        return dict(
            sorted(
                (0 if power is None else _power_of_two(power), n)
                for power, n in self.tally.histogram.items()
            )
        )

    @property
    def mean_abs_diff(self) -> float | None:
        return self._mean(self.tally.sums.distances, self.tally.finite)

    @property
    def l2(self) -> float | None:
        return _root(self._squared_error) if self.tally.finite else None

    @property
    def rmse(self) -> float | None:
        return _root(self._squared_error / self.tally.finite) if self.tally.finite else None

    @property
    def cosine(self) -> float | None:
        sums = self.tally.sums
        return _cosine(sums.products, sums.actual_squares, sums.expected_squares)

    @property
    def psnr(self) -> float | None:
        return (
            _decibels(self._peak**2 * self.tally.finite, self._squared_error)
            if self.tally.finite
            else None
        )

    @property
    def snr(self) -> float | None:
        signal = self.tally.sums.expected_squares
        return _decibels(signal, self._squared_error) if self.tally.finite else None

    @property
    def nmse(self) -> float | None:
        return (
            _ratio(self._squared_error, self.tally.sums.expected_squares)
            if self.tally.finite
            else None
        )

    @property
    def correlation(self) -> float | None:
        if self.tally.totals is None:
            return None
        (actual, expected), sums, count = self.tally.totals, self.tally.sums, self.tally.finite
        return _cosine(
            count * sums.products - actual * expected,
            count * sums.actual_squares - actual**2,
            count * sums.expected_squares - expected**2,
        )

    @property
    def error_ratio(self) -> float | None:
        """The RMSE over the baseline's."""
        return _root_ratio(self._squared_error, self._honest.squares) if self.tally.finite else None

    @property
    def max_error_ratio(self) -> float | None:
        """The largest error over the baseline's."""
        return _ratio(self.tally.worst.distance, self._honest.largest) if self.tally.worst else None

    @property
    def baseline_problem(self) -> str | None:
        if self.tally.baseline is None or not (signal := self.tally.sums.expected_squares):
            return None
        limits = dict(self.criteria.limits)
        of_zeros = (
            _root_ratio(signal, self._honest.squares),
            _ratio(self.tally.peak, self._honest.largest),
        )
        if any(ratio > limits[name] for ratio, name in zip(of_zeros, BASELINE_LIMITS)):
            return None
        return "the baseline is so far from expected that all zeros would pass"

    @property
    def min_row_cosine(self) -> float | None:
        return self.rows.lowest_cosine.badness if self.rows.lowest_cosine else None

    @property
    def min_row_cosine_index(self) -> Shape | None:
        return self.rows.lowest_cosine.row if self.rows.lowest_cosine else None

    @property
    def max_kl(self) -> float | None:
        return abs(self.rows.largest_kl.badness) if self.rows.largest_kl else None

    @property
    def max_kl_index(self) -> Shape | None:
        return self.rows.largest_kl.row if self.rows.largest_kl else None

    @property
    def mean_kl(self) -> float | None:
        if self.max_kl in (None, math.inf):
            return self.max_kl
        return to_float(self.rows.total_kl / self.rows.rows)

    @property
    def max_rel_diff(self) -> float | None:
        worst = self.tally.worst_relative
        return to_float(worst.distance / abs(exact(worst.expected))) if worst else None

    @property
    def max_rel_diff_index(self) -> Shape | None:
        return self.tally.worst_relative.index if self.tally.worst_relative else None

    @property
    def mean_rel_diff(self) -> float | None:
        return self._mean(self.tally.sums.relatives, self.tally.counts.references)

    @property
    def abs_diff_quantiles(self) -> dict[float, float | None]:
        return self._quantiles(False, self.max_abs_diff)

    @property
    def rel_diff_quantiles(self) -> dict[float, float | None]:
        return self._quantiles(True, self.max_rel_diff)

    @in_default_mode
    def figure(self, name: str) -> Number | None:
        """A figure by the name that `limits` uses for it."""
        if named := quantile_named(name):
            quantiles = self.abs_diff_quantiles if named[0] == "abs" else self.rel_diff_quantiles
            return quantiles[named[1]]
        value: Number | None = getattr(self, name)
        return value

    @in_default_mode
    def to_dict(self) -> dict[str, Any]:
        """Everything, as strict JSON: an infinity or a NaN becomes "inf", "-inf" or "nan"."""
        names = (
            "passed",
            "reason",
            "shape",
            "size",
            "masked",
            *USUAL_FIGURES,
            "max_abs_diff_index",
            "max_rel_diff_index",
        )
        tables = ("histogram", "abs_diff_quantiles", "rel_diff_quantiles", "broken_limits")
        document: dict[str, Any] = _strict(
            {
                **{name: getattr(self, name) for name in (*names, *tables)},
                **{name: self.figure(name) for name in self.criteria.figures},
                **{
                    f"{name}_index": getattr(self, f"{name}_index")
                    for name in ("min_row_cosine", "max_kl")
                    if name in self.criteria.figures
                },
                "reason": self.reason or self.baseline_problem,
                **dict(zip(("actual_dtype", "expected_dtype"), map(str, self.dtypes))),
                "tolerance": self.criteria.tolerance.options(),
                "first_mismatches": [element._asdict() for element in self.first_mismatches],
            }
        )
        return document

    @functools.cached_property
    def _squared_error(self) -> Fraction:
        return self.tally.sums.squared_error

    @property
    def _peak(self) -> Fraction:
        dtype = self.dtypes[1]
        if self.criteria.data_range is not None:
            return exact(self.criteria.data_range)
        is_image = not dtype.is_float and dtype.bits <= 16 and dtype is not BOOL
        return Fraction(dtype.highest - dtype.lowest) if is_image else self.tally.peak

    @functools.cached_property
    def _honest(self) -> Error:
        """The baseline's error, but no less than rounding to actual's dtype may cause."""
        baseline, dtype = self.tally.baseline or Error(), self.dtypes[0]
        unit = scaled(1, -dtype.digits) if dtype.is_float else 0
        least_squares = self.tally.sums.expected_squares * unit**2 / 4
        return Error(
            max(baseline.squares, least_squares),
            max(baseline.largest, unit * self.tally.peak),
        )

    def _mean(self, total: Fraction, count: int) -> float | None:
        return to_float(total / count) if count else None

    @in_default_mode
    def _quantiles(self, relative: bool, largest: Number | None) -> dict[float, float | None]:
        if largest is None:
            return dict.fromkeys(self.criteria.quantiles)
        selected = dict(self.selected)
        return {
            q: min(to_float(selected[relative, q]), float(largest)) for q in self.criteria.quantiles
        }

    @in_default_mode
    def _holds(self, name: str, limit: Number) -> bool:
        value, worst = self.figure(name), self.tally.worst
        if value is None:
            return False
        if is_floor(name):
            return value >= limit
        # A figure of tiny differences may round to zero.
        if worst and (name == "max_abs_diff" or (limit == 0 and name in _ZERO_ONLY_IF_EQUAL)):
            return limit == math.inf or worst.distance <= exact(limit)
        if limit == 0 and (named := quantile_named(name)):
            return not dict(self.selected)[named[0] == "rel", named[1]]
        return value <= limit


def _power_of_two(power: int) -> Number:
    return 1 << power if power >= 0 else to_float(scaled(1, power))


def _to_decimal(value: Fraction) -> decimal.Decimal:
    return _PRECISE.divide(value.numerator, value.denominator)


def _root(value: Fraction) -> float:
    return to_float(Fraction(_PRECISE.sqrt(_to_decimal(value))))


def _ratio(top: Fraction, bottom: Fraction) -> float:
    return to_float(top / bottom) if bottom else math.inf if top else 0.0


def _root_ratio(top: Fraction, bottom: Fraction) -> float:
    return _root(top / bottom) if bottom else _ratio(top, bottom)


def _cosine(products: Fraction, first_squares: Fraction, second_squares: Fraction) -> float | None:
    if not (first_squares and second_squares):
        return None
    size = _root(products**2 / (first_squares * second_squares))
    return -size if products < 0 else size


def _decibels(signal: Fraction, noise: Fraction) -> float:
    if not (noise and signal):
        return -math.inf if noise else math.inf
    ratio = signal / noise
    if abs(ratio - 1) * 10**30 < 1:  # the digits of the ratio would all be spent on its leading one
        return to_float(10 * (ratio - 1) / Fraction(_PRECISE.ln(10)))
    return to_float(10 * Fraction(_PRECISE.log10(_to_decimal(ratio))))


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_strict, value)]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
