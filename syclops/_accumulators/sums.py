"""Exact sums of values or of products. Their State is one long fixed-point number (fixed.cl)."""

import dataclasses
import enum
import functools
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.dtypes import DType
from syclops._arrays.rounding import scaled
from syclops._kernel.declarations import Accumulator, Define, Lane
from syclops._kernel.structs import LONG, ULONG, Array, Struct

# A lane's sum of ordinary data needs about so many more bits than one term.
# Other data is only slower.
_USUAL_SPREAD = 45


class Saw(enum.IntEnum):
    """Flags. The first four are also in ExactSum's pickles."""

    NAN, PLUS_INFINITY, MINUS_INFINITY, NOT_MINUS_ZERO, SCATTERED_TERMS = 1, 2, 4, 8, 16


@dataclasses.dataclass(frozen=True, eq=False)
class Sum(Accumulator):
    unit: int = 0

    def read(self, state: Mapping[str, Any]) -> Fraction:
        """The exact sum of the finite terms."""
        return scaled(self.multiple(state), self.unit)

    def read_each(self, digits: NDArray[np.int64]) -> tuple[list[int], int]:
        """From the digits of many States: their sums as multiples of 2**unit, and that unit."""
        used = np.flatnonzero(digits.any(0)).tolist() or [0]
        *lower, totals = digits[:, used[0] : used[-1] + 1].T.tolist()
        for column in reversed(lower):
            totals = [(total << 32) + digit for total, digit in zip(totals, column)]
        return totals, self.unit + 32 * used[0]

    @staticmethod
    def multiple(state: Mapping[str, Any]) -> int:
        """That sum in units of 2**unit."""
        digits = state["digits"]
        return sum([digits[i] << 32 * i for i in range(state["low"], state["high"])])


@functools.cache
def exact_sum(
    real: DType,
    *factors: DType,
    bounds: tuple[int, int] | None = None,
    significant_bits: int | None = None,
    rounds: bool = False,
    seldom: bool = False,
    has_slack: bool = False,
) -> Sum:
    """The sum of one dtype's values, or of the products of two.

    Args:
        bounds: Every term is a multiple of 2**bounds[0], and at most 2**bounds[1]. By default
            they follow from the factors.
        significant_bits: A term's, if that is fewer than the factors allow.
        rounds: Let the lanes' additions round.
        seldom: Most vectors have no term.
        has_slack: Its lanes can go on as estimates, for an operation that survives refusals.
    """
    unit, top = bounds or term_bounds(*factors)
    unit -= 64  # a term may come as 64 digits, the last ones zero
    size = (top + 64 - unit) // 32 + 3  # room for 2**64 terms
    state = Struct(f"Fixed{size}", flags=LONG, low=LONG, high=LONG, digits=Array(LONG, size))
    types = dict(zip("ab", factors))
    defines: dict[str, Define] = {"UNIT": unit, "SIZE": size, "FACTORS": len(factors)}
    if not any(factor.is_float for factor in factors):
        lanes = {"wrapped": Lane("ulong"), "upper": Lane("long"), "beyond": Lane("long", "0", 2)}
        return Sum("_accumulators/integer_sum.cl", state, lanes, defines, types, (Saw,), unit=unit)
    digits = significant_bits or sum(factor.digits for factor in factors)
    levels = (
        1 if rounds else max(2, -(-(min(digits, 2 * real.digits) + _USUAL_SPREAD) // real.digits))
    )
    defines |= {"LEVELS": levels, "TERM_DIGITS": digits, "ROUNDS": rounds, "SELDOM": seldom}
    lanes = {"level": Lane("real", "NO_TERM", levels), "flags": Lane("int")}
    lanes |= {"slack": Lane("real")} if has_slack else {}
    return Sum("_accumulators/float_sum.cl", state, lanes, defines, types, (Saw,), unit=unit)


@functools.cache
def bounded_sum(is_product: bool, compensates: bool, is_narrow: bool) -> Accumulator:
    """Doubles with a bound on their error. With `compensates` they have twice the digits."""
    fields = "high", "low", "rounded"
    return Accumulator(
        "_accumulators/bounded_sum.cl",
        Struct("Bounded", **dict.fromkeys(fields, ULONG)),
        {"high": Lane("real", "NO_TERM"), "low": Lane("real"), "rounded": Lane("real")},
        {"IS_PRODUCT": is_product, "COMPENSATES": compensates, "IS_NARROW": is_narrow},
        enums=(Saw,),
    )


def term_bounds(*factors: DType) -> tuple[int, int]:
    return sum(f.unit_exponent for f in factors), sum(f.top_exponent for f in factors)
