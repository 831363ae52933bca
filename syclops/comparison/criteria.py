"""When a whole comparison passes, and which figures it is to have."""

import operator
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import Number
from syclops.comparison.tolerance import Tolerance, take_allowance, take_number

COUNTS = ("mismatches", "mismatch_fraction")
USUAL_FIGURES = (
    *COUNTS,
    "nonfinite_mismatches",
    "max_abs_diff",
    "max_ulp",
    "mean_abs_diff",
    "l2",
    "rmse",
    "max_rel_diff",
    "mean_rel_diff",
    "cosine",
    "psnr",
    "snr",
)
ROW_FIGURES = ("min_row_cosine", "mean_kl", "max_kl")
BASELINE_LIMITS = {"error_ratio": 4, "max_error_ratio": 10}
FIGURES = (*USUAL_FIGURES, "nmse", "correlation", *BASELINE_LIMITS, *ROW_FIGURES)
_FLOORS = ("cosine", "psnr", "snr", "correlation", "min_row_cosine")
OPTIONS = (
    "rtol",
    "atol",
    "ulp",
    "rule",
    "equal_nan",
    "mask",
    "baseline",
    "limits",
    "figures",
    "axis",
    "quantiles",
    "data_range",
    "check_dtype",
)


def quantile_named(name: str) -> tuple[str, float] | None:
    """("abs", 0.99) for "p99_abs_diff", and so on."""
    match = re.fullmatch(r"(?:median|p(100|\d\d?(?:\.\d+)?))_(abs|rel)_diff", name)
    return (match[2], float(f"{match[1] or 50}e-2")) if match else None


def top_count(name: str) -> int | None:
    """5 for "top5_agreement"."""
    match = re.fullmatch(r"top([1-9]\d{0,17})_agreement", name)
    return int(match[1]) if match else None


def is_floor(name: str) -> bool:
    return name in _FLOORS or top_count(name) is not None


class Criteria(NamedTuple):
    tolerance: Tolerance
    limits: tuple[tuple[str, Number], ...]
    figures: tuple[str, ...]  # those that are limited or asked for
    axis: int
    quantiles: tuple[float, ...]
    data_range: Number | None
    check_dtype: bool
    offers_mask: bool  # whether one was given, even if it does not fit
    has_baseline: bool

    @classmethod
    @in_default_mode
    def parse(
        cls,
        *,
        rtol: Any = None,
        atol: Any = None,
        ulp: Any = None,
        rule: str = "sum",
        equal_nan: bool = False,
        mask: Any = None,
        baseline: Any = None,
        limits: Mapping[str, Any] | None = None,
        figures: str | Iterable[str] = (),
        axis: int = -1,
        quantiles: Any = (),
        data_range: Any = None,
        check_dtype: bool = False,
    ) -> "Criteria":
        """Arrays go with the pair; here it only matters that they are there."""
        given = {**({} if baseline is None else BASELINE_LIMITS), **(limits or {})}
        bounds = tuple([(name, _take_limit(name, value)) for name, value in given.items()])
        asked = [figures] if isinstance(figures, str) else figures
        names = tuple(dict.fromkeys([*given, *map(_take_figure, asked)]))
        quantiles = quantiles if isinstance(quantiles, Iterable) else [quantiles]
        levels = [take_number("a quantile", level) for level in quantiles]
        if not all(0 <= level <= 1 for level in levels):
            raise ValueError(f"quantiles must lie between 0 and 1, not {levels}")
        levels += [named[1] for name in names if (named := quantile_named(name))]
        peak = None if data_range is None else take_allowance("data_range", data_range)
        if peak == 0:
            raise ValueError("data_range must be above zero")
        return cls(
            Tolerance.parse(rtol, atol, ulp, rule, equal_nan),
            bounds,
            names,
            operator.index(axis),
            tuple(dict.fromkeys(map(float, levels))),
            peak,
            bool(check_dtype),
            mask is not None,
            baseline is not None,
        )

    @property
    def has_arrays(self) -> bool:
        """Whether any option is an array, which then goes with the pair."""
        return self.offers_mask or self.has_baseline or bool(self.tolerance.arrays)

    @property
    def row_figures(self) -> list[str]:
        return [name for name in self.figures if name in ROW_FIGURES or top_count(name)]

    @property
    def every_element_counts(self) -> bool:
        """Whether one element outside the tolerance fails the comparison."""
        names = self._limited_differences
        return not names or (self.tolerance.given and not names & set(COUNTS))

    @property
    def zero_references_count(self) -> bool:
        """Whether no limit measures the pairs whose expected value is zero."""
        return all(name.endswith("rel_diff") for name in self._limited_differences)

    @property
    def uses_tolerance(self) -> bool:
        """Whether the count of elements beyond the tolerance has a say in the verdict."""
        return self.every_element_counts or bool(self._limited_differences & set(COUNTS))

    @property
    def _limited_differences(self) -> set[str]:
        return {name for name, _ in self.limits} - {"nonfinite_mismatches"}


def _take_figure(name: str) -> str:
    if name not in FIGURES and not quantile_named(str(name)) and not top_count(str(name)):
        raise ValueError(
            f"there is no figure {name!r} to limit or show; use {', '.join(FIGURES)}, "
            "top1_agreement or any topK, or a quantile such as p99_abs_diff or median_rel_diff"
        )
    return name


def _take_limit(name: str, value: Any) -> Number:
    limit = take_number(f"the limit on {_take_figure(name)}", value)
    if limit != limit or (limit < 0 and not is_floor(name)):
        raise ValueError(f"the limit on {name} cannot be {limit}")
    return limit
