"""The checked options of a comparison: what must hold, and which figures it is to have."""

import operator
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple

from syclops._arrays.axes import single_axis
from syclops._arrays.dtypes import BFLOAT16, FLOAT32, FLOATS
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import Number
from syclops.comparison.local_tally import LocalErrors
from syclops.comparison.measurement import Measurement
from syclops.comparison.rules.baseline import NARROW_LIMITS, default_limits
from syclops.comparison.rules.figures import ROW_NEEDS, Covers, Figure, Needs, figure_named
from syclops.comparison.rules.formulas import psnr_of_zeros
from syclops.comparison.rules.options import Options
from syclops.comparison.rules.tolerance import Tolerance, take_allowance, take_number

# The sizes that models write in place of an infinity, as in masked attention scores.
_FILLS = [dtype.highest for dtype in (*FLOATS, BFLOAT16)]
_ROUND_FILLS = [10**power for power in (9, 10, 12, 20, 30)]
_NEAR_THE_END_OF_FLOAT32 = 10**37  # as a half or 0.7 of its largest value is


class Criteria(NamedTuple):
    """It holds no array. Those go with the pair, and here it only matters that they were given."""

    tolerance: Tolerance
    limits: Mapping[str, Number]
    figures: tuple[str, ...]  # those that are limited or asked for
    axis: int
    quantiles: tuple[float, ...]
    data_range: Number | None
    check_dtype: bool
    offers_mask: bool  # whether one was given, even if it does not fit
    has_baseline: bool
    left_to_the_baseline: tuple[str, ...]  # the limits that its precision is to choose
    mask_fits_by_chance: bool = False  # if so, it was not applied
    idle_limits: Mapping[str, str] = {}  # those that measure nothing in this pair, and why

    @classmethod
    @in_default_mode
    def parse(cls, options: Options) -> "Criteria":
        has_baseline = options.baseline is not None
        given = {name: _take_limit(name, value) for name, value in (options.limits or {}).items()}
        limits = {**NARROW_LIMITS, **given} if has_baseline else given
        asked = [options.figures] if isinstance(options.figures, str) else options.figures
        figures = [figure_named(name) for name in (*limits, *asked)]
        levels = _take_levels(options.quantiles)
        levels += [figure.quantile.level for figure in figures if figure.quantile]
        return cls(
            tolerance=options.tolerance(),
            limits=limits,
            figures=tuple(dict.fromkeys([figure.name for figure in figures])),
            axis=operator.index(options.axis),
            quantiles=tuple(dict.fromkeys(levels)),
            data_range=_take_data_range(options.data_range),
            check_dtype=bool(options.check_dtype),
            offers_mask=options.mask is not None,
            has_baseline=has_baseline,
            left_to_the_baseline=tuple([name for name in limits if name not in given]),
        )

    def for_baseline(self, local: LocalErrors) -> "Criteria":
        chosen = {name: default_limits(local)[name] for name in self.left_to_the_baseline}
        return self._replace(limits={**self.limits, **chosen}, left_to_the_baseline=())

    def for_measured(self, measured: Measurement) -> "Criteria":
        if not self.limits:
            return self
        causes = {name: self._why_idle(figure_named(name), measured) for name in self.limits}
        idle = {name: cause for name, cause in causes.items() if cause}
        settled = self.for_baseline(measured.local) if measured.local else self
        return settled._replace(idle_limits=idle)

    def _why_idle(self, figure: Figure, measured: Measurement) -> str | None:
        if self._values_seen(figure, measured) <= figure.fewest_values - 1:
            return "in so few values"
        if figure.needs in ROW_NEEDS and measured.is_shapeless:
            return "in raw dumps without a shape; give --shape, which is -1 for one row"
        if figure.needs is Needs.ROW_DIVERGENCES and measured.holds_probabilities:
            return "in probabilities, since it takes logits; compare their logarithms"
        of_zeros = psnr_of_zeros(measured) if figure.name == "psnr" else None
        if of_zeros is not None and 0 < self.limits["psnr"] <= of_zeros:
            return "so far below its peak, since all zeros would meet the limit"
        has_own_peak = figure.name == "psnr" and self.data_range is not None
        has_fill = measured.has_a_block_of_fills or _is_a_fill(measured.tally.peak)
        can_drown = figure.is_beside_the_signal and measured.dtypes[1].is_float and not has_own_peak
        if has_fill and can_drown:
            size = float(measured.tally.peak)
            return f"beside a fill of the size {size:.3g}, unless a mask leaves that out"
        return None

    def _values_seen(self, figure: Figure, measured: Measurement) -> float:
        """How many values a figure is taken over; for one of rows, how many a row has."""
        included, shape = measured.tally.counts.included, measured.shape or (1,)
        if figure.covers is Covers.LOGITS:
            return included / max(measured.rows.rows, 1)
        return shape[single_axis(self.axis, len(shape))] if figure.needs in ROW_NEEDS else included

    @property
    def needs(self) -> set[Needs]:
        return {figure_named(name).needs for name in self.figures}

    @property
    def has_a_limit_beside_the_signal(self) -> bool:
        return any(figure_named(name).is_beside_the_signal for name in self.limits)

    @property
    def every_element_counts(self) -> bool:
        """Whether one element beyond the tolerance fails the comparison."""
        covered = self._covered_by_limits
        if not covered:
            return True
        return self.tolerance.is_given and Covers.BEYOND_TOLERANCE not in covered

    @property
    def uses_tolerance(self) -> bool:
        """Whether the count of elements beyond the tolerance has a say in the verdict."""
        return self.every_element_counts or Covers.BEYOND_TOLERANCE in self._covered_by_limits

    @property
    def limits_miss_zero_references(self) -> bool:
        """Whether all limits on differences are relative, and blind to the pairs that expect 0."""
        return self._covered_by_limits - {Covers.LOGITS} == {Covers.NONZERO_REFERENCES}

    @property
    def suit_only_logits(self) -> bool:
        """Whether nothing but KL and top choices has a say."""
        return self._covered_by_limits == {Covers.LOGITS} and not self.tolerance.is_given

    @property
    def _covered_by_limits(self) -> set[Covers]:
        """Of the differences between finite values."""
        working = [name for name in self.limits if name not in self.idle_limits]
        return {figure_named(name).covers for name in working} - {Covers.NONFINITE}


def _take_limit(name: str, value: object) -> Number:
    figure = figure_named(name)
    limit = take_number(f"the limit on {name}", value)
    is_nan = limit != limit  # math.isnan would overflow on a huge int
    if is_nan or (limit < 0 and not figure.is_floor) or (name == "mismatch_fraction" and limit > 1):
        raise ValueError(f"the limit on {name} cannot be {limit}")
    return limit


def _take_levels(quantiles: float | Iterable[float]) -> list[float]:
    given = quantiles if isinstance(quantiles, Iterable) else [quantiles]
    levels = [take_number("a quantile", level) for level in given]
    if not all(0 <= level <= 1 for level in levels):
        raise ValueError(f"quantiles must lie between 0 and 1, not {levels}")
    return [float(level) for level in levels]


def _take_data_range(value: object) -> Number | None:
    if value is None:
        return None
    peak = take_allowance("data_range", value)
    if peak == 0:
        raise ValueError("data_range must be above zero")
    return peak


def _is_a_fill(size: Fraction) -> bool:
    """A round one may have been rounded to bfloat16, or added to a score."""
    is_round = any(abs(size - fill) * 2**8 <= fill for fill in _ROUND_FILLS)
    return is_round or size in _FILLS or _NEAR_THE_END_OF_FLOAT32 <= size <= FLOAT32.highest
