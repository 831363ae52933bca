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
from syclops._arrays.rounding import Number, exact, exact_value, scaled, to_float
from syclops.comparison import text
from syclops.comparison.criteria import FIGURES, FLOORS, Criteria, quantile_named
from syclops.comparison.tally import ENDLESS_STEPS, Element, Tally

# Decimal's roots and logarithms are correctly rounded, so no platform changes their bits.
_PRECISE = decimal.Context(prec=60, Emin=-99999, Emax=99999)
_ZERO_ONLY_IF_EQUAL = ("mean_abs_diff", "l2", "rmse", "max_rel_diff", "mean_rel_diff")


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
        return not (self.reason or missed or self.nonfinite_mismatches or self.broken_limits)

    @property
    def broken_limits(self) -> dict[str, Number]:
        return {name: limit for name, limit in self.criteria.limits if not self._holds(name, limit)}

    @property
    def size(self) -> int:
        return 0 if self.shape is None else math.prod(self.shape)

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
                for power, n in self.tally.histogram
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
        _, _, actual, expected, products = self.tally.sums
        if not (actual and expected):
            return None
        size = _root(products**2 / (actual * expected))
        return -size if products < 0 else size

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
            *FIGURES,
            "max_abs_diff_index",
            "max_rel_diff_index",
        )
        tables = ("histogram", "abs_diff_quantiles", "rel_diff_quantiles", "broken_limits")
        document: dict[str, Any] = _strict(
            {
                **{name: getattr(self, name) for name in (*names, *tables)},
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
        if dtype.is_float:
            return exact_value(self.tally.peak_bits, dtype)
        is_image = dtype.bits <= 16 and dtype is not BOOL
        return Fraction(dtype.highest - dtype.lowest if is_image else self.tally.peak_bits)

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
        if name in FLOORS:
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
