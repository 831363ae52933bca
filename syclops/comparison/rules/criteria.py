"""The checked options of a comparison: what must hold, and which figures it is to have."""

import operator
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import Number
from syclops.comparison.rules.baseline import BASELINE_LIMITS
from syclops.comparison.rules.figures import Covers, Needs, figure_named
from syclops.comparison.rules.options import Options
from syclops.comparison.rules.tolerance import Tolerance, take_allowance, take_number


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

    @classmethod
    @in_default_mode
    def parse(cls, options: Options) -> "Criteria":
        has_baseline = options.baseline is not None
        given = {**(BASELINE_LIMITS if has_baseline else {}), **(options.limits or {})}
        limits = {name: _take_limit(name, value) for name, value in given.items()}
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
        )

    @property
    def needs(self) -> set[Needs]:
        return {figure_named(name).needs for name in self.figures}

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
        """Whether the limits are all relative, and so blind to the pairs that expect zero."""
        return self._covered_by_limits == {Covers.NONZERO_REFERENCES}

    @property
    def _covered_by_limits(self) -> set[Covers]:
        """Of the differences between finite values."""
        return {figure_named(name).covers for name in self.limits} - {Covers.NONFINITE}


def _take_limit(name: str, value: object) -> Number:
    figure = figure_named(name)
    limit = take_number(f"the limit on {name}", value)
    is_nan = limit != limit  # math.isnan would overflow on a huge int
    if is_nan or (limit < 0 and not figure.is_floor):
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
