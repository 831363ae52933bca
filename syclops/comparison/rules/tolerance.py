"""When one element passes."""

import functools
import math
import numbers
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from syclops._arrays.dtypes import DType
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import Number, exact, floor_log2, scaled, to_float
from syclops._skeletons.faults import check_choice
from syclops.comparison.tally import Energy

# torch's (rtol, atol). Any other dtype has none.
_DEFAULTS = {
    "float64": (1e-7, 1e-7),
    "float32": (1.3e-6, 1e-5),
    "float16": (1e-3, 1e-5),
    "bfloat16": (1.6e-2, 1e-5),
}
_MAX_DIGITS = 128
# The default atol is at most the root mean square of the expected values, divided by this.
_BELOW_THE_DATA = 1000
# Values of these sizes and up do not count in that mean, since they may be fills such as -1e4 or
# 1e9. A smaller positive one is more often a true peak with only noise beside it, as in a spectrum.
LEAST_NEGATIVE_FILL = 2**13
LEAST_POSITIVE_FILL = 2**29
# If they are true peaks after all, then an atol of 2 to this power still allows float64's noise.
_LEAST_EXPONENT_BESIDE_FILLS = -30


class Tolerance(NamedTuple):
    rtol: Number = 0
    atol: Number = 0
    ulp: Number | None = None  # an int counts steps, and a float is a fraction of one
    rule: str = "sum"
    equal_nan: bool = False
    allows_overflow: bool = False  # whether an infinity matches a value that rounds to it
    is_given: bool = True  # if not, `for_dtypes` and then `for_energy` choose rtol and atol
    arrays: tuple[str, ...] = ()  # which of rtol and atol come with the pair, and are zero here

    @classmethod
    @in_default_mode
    def parse(
        cls, rtol: object, atol: object, ulp: object, rule: str, equal_nan: bool
    ) -> "Tolerance":
        check_choice("rule", rule, ("sum", "either"))
        if rtol is None and atol is None and ulp is None:
            return cls(rule=rule, equal_nan=bool(equal_nan), is_given=False)
        return cls(
            rtol=_take_scalar_part("rtol", rtol),
            atol=_take_scalar_part("atol", atol),
            ulp=None if ulp is None else _take_ulp(ulp),
            rule=rule,
            equal_nan=bool(equal_nan),
            allows_overflow=ulp is not None,
            arrays=tuple(name for name, v in (("rtol", rtol), ("atol", atol)) if is_array(v)),
        )

    def for_dtypes(self, dtypes: tuple[DType, ...]) -> "Tolerance":
        """With the defaults filled in. `dtypes` are those that have a say in them."""
        return self if self.is_given else _default(self, dtypes)

    def suits(self, energy: Energy) -> bool:
        """Whether expected is large enough for the default `atol`, or none was left to us."""
        if self.is_given:
            return True
        # In integers, since a model has thousands of tensors and Fraction is slow.
        top, bottom = _least_mean_square(self.atol)
        return energy.squares.numerator * bottom >= energy.values * top * energy.squares.denominator

    def for_energy(self, energy: Energy, dtypes: tuple[DType, ...]) -> "Tolerance":
        """With the default `atol` lowered, if the expected values are small."""
        if not energy.squares or self.suits(energy):
            return self
        exponent = floor_log2(energy.squares / (energy.values * _BELOW_THE_DATA**2)) // 2
        exponent = max(exponent, *(dtype.unit_exponent for dtype in dtypes))
        if energy.fills:
            exponent = max(exponent, _LEAST_EXPONENT_BESIDE_FILLS)
        return self._replace(atol=to_float(min(scaled(1, exponent), exact(self.atol))))

    def __str__(self) -> str:
        words = [
            "rtol for each element" if "rtol" in self.arrays else f"rtol={self.rtol!r}",
            "atol for each element" if "atol" in self.arrays else f"atol={self.atol!r}",
        ]
        if self.ulp is not None:
            words.append(f"ulp={self.ulp}")
        if self.rule == "either":
            words.append("rule='either'")
        if self.equal_nan:
            words.append("equal_nan=True")
        return ", ".join(words)


def is_array(value: object) -> bool:
    """Whether a tolerance is given for each element."""
    if value is None or isinstance(value, (int, float, np.generic, str)):
        return False
    return hasattr(value, "shape") or isinstance(value, Sequence)


def take_number(name: str, value: object) -> Number:
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, float | np.floating):
        return float(value)
    raise TypeError(f"{name} must be an int or a float, not {type(value).__name__}")


def take_allowance(name: str, value: object) -> Number:
    number = take_number(name, value)
    if not 0 <= number < math.inf:
        raise ValueError(f"{name} must be finite and not negative, not {number}")
    return number


def _take_ulp(value: object) -> Number:
    steps = take_allowance("ulp", value)
    return int(steps) if steps == int(steps) else steps


def _take_scalar_part(name: str, value: object) -> Number:
    if value is None or is_array(value):
        return 0
    number = take_allowance(name, value)
    digits, _ = odd_digits(number)
    if digits.bit_length() > _MAX_DIGITS:
        raise ValueError(f"{name} has more than {_MAX_DIGITS} significant bits; pass a float")
    return number


def odd_digits(value: Number) -> tuple[int, int]:
    """A value as an odd number or zero, and the power of two that multiplies it."""
    numerator, denominator = exact(value).as_integer_ratio()
    if not numerator:
        return 0, 0
    trailing_zeros = floor_log2(numerator & -numerator)
    return numerator >> trailing_zeros, trailing_zeros - floor_log2(denominator)


@functools.cache
def _default(asked: Tolerance, dtypes: tuple[DType, ...]) -> Tolerance:
    none = asked._replace(rtol=0, atol=0)
    if not dtypes or not all(dtype.is_float for dtype in dtypes):
        return none
    rtols, atols = zip(*(_DEFAULTS.get(dtype.name, (0, 0)) for dtype in dtypes))
    return none._replace(rtol=max(rtols), atol=max(atols))


@functools.cache
def _least_mean_square(atol: Number) -> tuple[int, int]:
    """That of the smallest data for which a default `atol` stands, as a ratio."""
    return ((exact(atol) * _BELOW_THE_DATA) ** 2).as_integer_ratio()
