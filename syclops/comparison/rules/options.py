"""The options of a comparison as a user gave them, and how overrides change them."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from syclops.comparison.rules.tolerance import Tolerance, is_array

_EXACT: dict[str, Any] = {
    **dict.fromkeys(("rtol", "atol", "ulp", "limits", "baseline")),
    "figures": (),
}


@dataclasses.dataclass(frozen=True)
class Options:
    """`syclops.compare` explains each. They are checked when `Criteria` is made of them."""

    rtol: object = None
    atol: object = None
    ulp: float | None = None
    rule: str = "sum"
    equal_nan: bool = False
    mask: object = None
    baseline: object = None
    limits: Mapping[str, float] | None = None
    figures: str | Iterable[str] = ()
    axis: int = -1
    quantiles: float | Iterable[float] = ()
    data_range: float | None = None
    check_dtype: bool = False

    @property
    def has_arrays(self) -> bool:
        """Whether any of them is an array, which must then go with the pair."""
        has_mask_or_baseline = self.mask is not None or self.baseline is not None
        return has_mask_or_baseline or is_array(self.rtol) or is_array(self.atol)

    def tolerance(self) -> Tolerance:
        tolerance = Tolerance.parse(self.rtol, self.atol, self.ulp, self.rule, self.equal_nan)
        return tolerance if self.baseline is None else tolerance._replace(allows_overflow=True)

    def reusable(self) -> "Options":
        """With any generator read out, since many pairs will need its items."""
        if not isinstance(self.figures, Iterator) and not isinstance(self.quantiles, Iterator):
            return self
        return dataclasses.replace(self, **_without_iterators(vars(self)))

    def for_exact_integers(self) -> "Options":
        """Without all that would let two integers differ."""
        return dataclasses.replace(self, **_EXACT)


OPTION_NAMES = tuple(field.name for field in dataclasses.fields(Options))


class Override:
    """Other options for the names that a pattern matches."""

    def __init__(self, pattern: str, changes: Mapping[str, object]):
        for name in changes:
            if name not in OPTION_NAMES:
                raise ValueError(
                    f"{name!r} cannot be set for {pattern!r}; use {', '.join(OPTION_NAMES)}"
                )
        self.pattern = pattern
        self._changes = _without_iterators(changes)

    def apply_to(self, options: Options) -> Options:
        """Limits add up. A tolerance is replaced whole, with any mismatches that it allowed."""
        limits = dict(options.limits or {})
        if self._changes.keys() & {"rtol", "atol", "ulp"}:
            options = dataclasses.replace(options, rtol=None, atol=None, ulp=None)
            limits.pop("mismatches", None)
            limits.pop("mismatch_fraction", None)
        return dataclasses.replace(options, **{**self._changes, "limits": limits | self.limits})

    def for_exact_integers(self) -> "Override":
        kept = {name: value for name, value in self._changes.items() if name not in _EXACT}
        return Override(self.pattern, kept)

    @property
    def is_for_all(self) -> bool:
        """Whether its pattern has only wildcards, and so names nothing."""
        return bool(self.pattern) and not self.pattern.strip("*?.")

    @property
    def sets_mask(self) -> bool:
        return "mask" in self._changes

    @property
    def limits(self) -> dict[str, float]:
        return dict(self._changes.get("limits") or {})


def take_overrides(overrides: Mapping[str, Mapping[str, object]] | None) -> list[Override]:
    return [Override(pattern, changes) for pattern, changes in (overrides or {}).items()]


def _without_iterators(values: Mapping[str, object]) -> dict[str, Any]:
    return {
        name: tuple(value) if isinstance(value, Iterator) else value
        for name, value in values.items()
    }
