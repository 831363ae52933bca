"""When a whole comparison passes, and which figures it is to have."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import Number
from syclops.comparison.tolerance import Tolerance, take_allowance, take_number

FLOORS = ("cosine", "psnr", "snr")
COUNTS = ("mismatches", "mismatch_fraction")
FIGURES = (
    *COUNTS,
    "nonfinite_mismatches",
    "max_abs_diff",
    "max_ulp",
    "mean_abs_diff",
    "l2",
    "rmse",
    "max_rel_diff",
    "mean_rel_diff",
    *FLOORS,
)
OPTIONS = (
    "rtol",
    "atol",
    "ulp",
    "rule",
    "equal_nan",
    "limits",
    "quantiles",
    "data_range",
    "check_dtype",
)


def quantile_named(name: str) -> tuple[str, float] | None:
    """("abs", 0.99) for "p99_abs_diff", and so on."""
    match = re.fullmatch(r"(?:median|p(100|\d\d?(?:\.\d+)?))_(abs|rel)_diff", name)
    return (match[2], float(f"{match[1] or 50}e-2")) if match else None


class Criteria(NamedTuple):
    tolerance: Tolerance
    limits: tuple[tuple[str, Number], ...]
    quantiles: tuple[float, ...]
    data_range: Number | None
    check_dtype: bool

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
        limits: Mapping[str, Any] | None = None,
        quantiles: Any = (),
        data_range: Any = None,
        check_dtype: bool = False,
    ) -> "Criteria":
        bounds = tuple(
            (name, _take_limit(name, value)) for name, value in dict(limits or {}).items()
        )
        asked = quantiles if isinstance(quantiles, Iterable) else [quantiles]
        levels = [take_number("a quantile", level) for level in asked]
        if not all(0 <= level <= 1 for level in levels):
            raise ValueError(f"quantiles must lie between 0 and 1, not {levels}")
        levels += [named[1] for name, _ in bounds if (named := quantile_named(name))]
        peak = None if data_range is None else take_allowance("data_range", data_range)
        if peak == 0:
            raise ValueError("data_range must be above zero")
        tolerance = Tolerance.parse(rtol, atol, ulp, rule, equal_nan)
        return cls(
            tolerance, bounds, tuple(dict.fromkeys(map(float, levels))), peak, bool(check_dtype)
        )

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
    def _limited_differences(self) -> set[str]:
        return {name for name, _ in self.limits} - {"nonfinite_mismatches"}


def _take_limit(name: str, value: Any) -> Number:
    if name not in FIGURES and not quantile_named(str(name)):
        raise ValueError(
            f"there is no figure {name!r} to limit; use {', '.join(FIGURES)}, or a quantile such "
            "as p99_abs_diff or median_rel_diff"
        )
    limit = take_number(f"the limit on {name}", value)
    if limit != limit or (limit < 0 and name not in FLOORS):
        raise ValueError(f"the limit on {name} cannot be {limit}")
    return limit
