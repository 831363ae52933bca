"""The outcome of comparing two arrays."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import DType
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import Number
from syclops.comparison.render import document, text
from syclops.comparison.rules.baseline import Place, worst_place
from syclops.comparison.rules.figures import FIGURES, find_figure
from syclops.comparison.rules.verdict import Verdict
from syclops.comparison.tally import Element


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """True if it passed. `str()` explains it.

    Each figure is an attribute, under the name that `limits` uses for it: `max_abs_diff`, `snr`,
    `top5_agreement` and so on. Figures are taken over the pairs in which both values are finite,
    with `expected` as the reference. One that cannot be computed is None.
    """

    verdict: Verdict

    def __getattr__(self, name: str) -> float | None:
        if find_figure(name) is None:
            raise AttributeError(f"a Comparison has no attribute or figure {name!r}")
        return self.figure(name)

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *FIGURES]

    def __bool__(self) -> bool:
        return self.passed

    @in_default_mode
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Comparison) and self.to_dict() == other.to_dict()

    def __str__(self) -> str:
        return "\n".join(text.explain(self.verdict))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return text.as_html(self.passed, text.explain(self.verdict))

    @in_default_mode
    def figure(self, name: str) -> Number | None:
        """Return a figure, or None if it could not be computed.

        Args:
            name: As `limits` takes it, such as "p99.9_abs_diff".
        """
        return self.verdict.figure(name)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as strict JSON: an infinity or a NaN becomes "inf", "-inf" or "nan"."""
        return document.to_document(self.verdict)

    @property
    def passed(self) -> bool:
        return self.verdict.passed

    @property
    def reason(self) -> str | None:
        """What failed apart from the values: the shapes, the dtypes, a missing key."""
        return self.verdict.reason

    @property
    def broken_limits(self) -> dict[str, Number]:
        return self.verdict.broken_limits

    @property
    def shape(self) -> Shape | None:
        """None if no values could be compared."""
        return self.verdict.measured.shape

    @property
    def dtypes(self) -> tuple[DType, ...]:
        return self.verdict.measured.dtypes

    @property
    def masked(self) -> bool:
        """Whether a mask applied. Elements outside it count in nothing."""
        return self.verdict.measured.is_masked

    @property
    def size(self) -> int:
        return self.verdict.measured.tally.counts.included

    @property
    def mismatches(self) -> int:
        return self.verdict.measured.tally.counts.mismatches

    @property
    def nonfinite_mismatches(self) -> int:
        return self.verdict.measured.tally.counts.nonfinite_mismatches

    @property
    def first_mismatches(self) -> tuple[Element, ...]:
        """Up to ten `(index, actual, expected)`, in C order."""
        return self.verdict.measured.tally.first_mismatches

    @property
    def histogram(self) -> dict[Number, int]:
        """Counts of differences from each key up to twice that. The key 0 counts equal pairs."""
        return document.histogram(self.verdict.measured)

    @property
    def abs_diff_quantiles(self) -> dict[float, float | None]:
        return document.quantiles(self.verdict, is_relative=False)

    @property
    def rel_diff_quantiles(self) -> dict[float, float | None]:
        return document.quantiles(self.verdict, is_relative=True)

    @property
    def max_abs_diff_index(self) -> Shape | None:
        return self._place_of("max_abs_diff")

    @property
    def max_rel_diff_index(self) -> Shape | None:
        return self._place_of("max_rel_diff")

    @property
    def min_row_cosine_index(self) -> Shape | None:
        return self._place_of("min_row_cosine")

    @property
    def max_kl_index(self) -> Shape | None:
        return self._place_of("max_kl")

    @property
    def max_error_ratio_at(self) -> Place | None:
        """The `kind`, such as "element", "row" or "column", and its `index`."""
        return worst_place(self.verdict.measured)

    def _place_of(self, name: str) -> Shape | None:
        locate = FIGURES[name].locate
        return locate(self.verdict.measured) if locate else None
