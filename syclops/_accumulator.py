"""The host's side of accumulator.cl and expansion.cl: their sizes, and reading a sum back."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from syclops._arrays.dtypes import DType
from syclops._engine.layout import ceil_div

SAW_NAN, SAW_PLUS_INFINITY, SAW_MINUS_INFINITY, SAW_NOT_MINUS_ZERO = 1, 2, 4, 8
# A lane's sum of ordinary data needs about so many more bits than one term, for floats and for
# integers. Other data is only slower.
_USUAL_SPREAD, _BATCH_BITS = 45, 12


class Accumulator(NamedTuple):
    unit: int
    digits: int

    @classmethod
    def holding(cls, unit_exponent: int, top_exponent: int) -> "Accumulator":
        """Room for 2**64 terms that are multiples of 2**unit_exponent, up to 2**top_exponent."""
        unit = unit_exponent - 64  # a term may come as 64 digits, the last ones zero
        return cls(unit, (top_exponent + 64 - unit) // 32 + 3)

    @property
    def words(self) -> int:
        return 3 + self.digits

    def defines(self, real: DType, *factors: DType) -> tuple[tuple[str, int | str], ...]:
        """For terms that are products of these factors."""
        digits = min(sum(factor.digits for factor in factors), 2 * real.digits)
        spread = _USUAL_SPREAD if any(factor.is_float for factor in factors) else _BATCH_BITS
        return (
            ("ACCUMULATOR_UNIT", f"({self.unit})"),
            ("ACCUMULATOR_DIGITS", self.digits),
            ("LEVELS", max(2, ceil_div(digits + spread, real.digits))),
        )

    def read(self, words: Sequence[int]) -> tuple[int, int]:
        """The flags, and the exact sum of the finite terms as a multiple of 2**unit."""
        flags, low, high = words[:3]
        return flags, sum([words[3 + i] << 32 * i for i in range(low, high)])

    def value(self, multiple: int) -> Fraction:
        return multiple * Fraction(2) ** self.unit
