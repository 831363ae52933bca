"""When one element passes, and how verdict.cl is told."""

import functools
import math
import numbers
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from syclops._arrays.dtypes import FLOAT32, FLOAT64, DType
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import (
    Number,
    exact,
    exact_value,
    floor_log2,
    round_to_bits,
    scaled,
    to_float,
)
from syclops._kernel.structs import LONG, ULONG, Struct
from syclops._skeletons.faults import check_choice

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

# The bits of three reals, for max(floor, added + factor * |expected|). That is either rule.
_BOUND = Struct("Bound", floor=ULONG, added=ULONG, factor=ULONG)
# (high * 2**64 + low) * 2**exponent.
_ALLOWANCE = Struct("Allowance", high=ULONG, low=ULONG, exponent=LONG)
_FORMAT = Struct("FloatFormat", bits=LONG, digits=LONG, unit=LONG, has_infinity=LONG)


@functools.cache
def tolerance_struct(real: DType) -> Struct:
    """Each of a GPU's work-items holds a copy, so it has no field that its kernel cannot use."""
    beside_doubles = {
        **dict.fromkeys(("below_in_floats", "above_in_floats", "rounded_down_to_floats"), _BOUND),
        "actual": _FORMAT,  # in which steps are counted
    }
    return Struct(
        "Tolerance",
        **dict.fromkeys(("below", "above", "exact"), _BOUND),
        exact_is_valid=LONG,  # whether reals hold atol and rtol
        atol=_ALLOWANCE,
        rtol=_ALLOWANCE,
        either=LONG,
        equal_nan=LONG,
        has_ulp=LONG,
        ulp=ULONG,
        **(beside_doubles if real is FLOAT64 else {}),
    )


def take_number(name: str, value: Any) -> Number:
    if not isinstance(value, numbers.Integral | float | np.floating):
        raise TypeError(f"{name} must be an int or a float, not {type(value).__name__}")
    return int(value) if isinstance(value, numbers.Integral) else float(value)


def is_array(value: Any) -> bool:
    """Whether a tolerance is given for each element."""
    return not isinstance(value, np.generic | str) and (
        hasattr(value, "shape") or isinstance(value, Sequence)
    )


def take_allowance(name: str, value: Any) -> Number:
    number = take_number(name, value)
    if not 0 <= number < math.inf:
        raise ValueError(f"{name} must be finite and not negative, not {number}")
    return number


class Tolerance(NamedTuple):
    """`rtol` and `atol` are None until `for_dtypes` has filled in the defaults."""

    rtol: Any
    atol: Any
    ulp: int | None
    rule: str
    equal_nan: bool
    given: bool
    arrays: tuple[str, ...] = ()  # which of rtol and atol come with the pair, and are zero here

    @classmethod
    @in_default_mode
    def parse(
        cls,
        rtol: Any = None,
        atol: Any = None,
        ulp: Any = None,
        rule: str = "sum",
        equal_nan: bool = False,
    ) -> "Tolerance":
        check_choice("rule", rule, ("sum", "either"))
        if rtol is None and atol is None and ulp is None:
            return cls(None, None, None, rule, bool(equal_nan), False)
        allowances = {"rtol": rtol, "atol": atol}
        arrays = tuple([name for name, value in allowances.items() if is_array(value)])
        for name, value in allowances.items():
            allowances[name] = 0 if value is None or name in arrays else take_allowance(name, value)
            if _digits(allowances[name])[0] >> _MAX_DIGITS:
                raise ValueError(
                    f"{name} has more than {_MAX_DIGITS} significant bits; pass a float"
                )
        steps = None if ulp is None else int(take_allowance("ulp", ulp))
        return cls(
            allowances["rtol"], allowances["atol"], steps, rule, bool(equal_nan), True, arrays
        )

    def for_dtypes(self, dtypes: tuple[DType, ...]) -> "Tolerance":
        """`dtypes` are those that have a say in the defaults."""
        if self.given:
            return self
        rtol, atol = _defaults(dtypes)
        return Tolerance(rtol, atol, None, self.rule, self.equal_nan, False)

    def suits(self, energy: Fraction, count: int) -> bool:
        """Whether `atol` stands for so many values whose squares add up to at least `energy`."""
        if self.given:
            return True
        top, bottom = _ordinary_square(self.atol)
        return energy.numerator * bottom >= count * top * energy.denominator

    def for_energy(self, energy: Fraction, count: int, dtypes: tuple[DType, ...]) -> "Tolerance":
        """The defaults for so many finite expected values, whose squares add up to `energy`."""
        if not energy or self.suits(energy, count):
            return self
        exponent = floor_log2(energy / (count * _BELOW_THE_DATA**2)) // 2
        exponent = max(exponent, *(dtype.unit_exponent for dtype in dtypes))
        return self._replace(atol=to_float(min(scaled(1, exponent), exact(self.atol))))

    @property
    def added(self) -> Any:
        """The part of `atol` that adds to the relative allowance."""
        return self.atol if self.rule == "sum" else 0

    def options(self) -> dict[str, Any]:
        """As the keywords of `isclose`, but for those that are arrays."""
        names = "rtol", "atol", "ulp", "rule", "equal_nan"
        return {
            name: "per element" if name in self.arrays else getattr(self, name) for name in names
        }

    def __str__(self) -> str:
        words = {
            "rtol for each element" if "rtol" in self.arrays else f"rtol={self.rtol!r}": True,
            "atol for each element" if "atol" in self.arrays else f"atol={self.atol!r}": True,
            f"ulp={self.ulp}": self.ulp is not None,
            "rule='either'": self.rule == "either",
            "equal_nan=True": self.equal_nan,
        }
        return ", ".join(word for word, applies in words.items() if applies)


@functools.cache
def _defaults(dtypes: tuple[DType, ...]) -> tuple[Number, Number]:
    if not dtypes or not all(dtype.is_float for dtype in dtypes):
        return 0, 0
    rtols, atols = zip(*(_DEFAULTS.get(dtype.name, (0, 0)) for dtype in dtypes))
    return max(rtols), max(atols)


@functools.cache
def _ordinary_square(atol: Number) -> tuple[int, int]:
    return ((exact(atol) * _BELOW_THE_DATA) ** 2).as_integer_ratio()


def _digits(value: Number) -> tuple[int, int]:
    """An odd number or zero, and the power of two that multiplies it."""
    numerator, denominator = exact(value).as_integer_ratio()
    zeros = max((numerator & -numerator).bit_length() - 1, 0)
    return numerator >> zeros, zeros + 1 - denominator.bit_length()


def _allowance(value: Number) -> bytes:
    digits, exponent = _digits(value)
    # Beyond 2**4096, any allowance other than zero exceeds every difference.
    return _ALLOWANCE.pack(high=digits >> 64, low=digits % 2**64, exponent=min(exponent, 4096))


def _bound(real: DType, down: bool, **parts: Fraction) -> bytes:
    return _BOUND.pack(
        **{name: round_to_bits(v, real, towards_zero=down) for name, v in parts.items()}
    )


def _bounds(tolerance: Tolerance, real: DType, integers: bool) -> tuple[bytes, bytes, bytes]:
    """A distance under the first passes, and one over the second fails. The third is rounded down.

    docs/proofs.md, "Verdicts", has the margins.
    """
    atol, added, rtol = map(exact, (tolerance.atol, tolerance.added, tolerance.rtol))
    margin, tiny = scaled(32, -real.digits), scaled(1, real.unit_exponent + real.digits)
    less, more = 1 - margin, 1 + margin
    floor = atol * less - tiny
    if integers and atol < 2**real.fraction_bits:
        floor = Fraction(math.floor(atol) + 1)  # a distance of just atol is common here
    low_factor = rtol * less if rtol >= tiny else Fraction(0)
    high_factor = max(rtol * more, tiny) if rtol else rtol
    return (
        _bound(real, True, floor=floor, added=added * less - tiny, factor=low_factor),
        _bound(
            real, False, floor=atol * more + tiny, added=added * more + tiny, factor=high_factor
        ),
        _bound(real, True, floor=atol, added=added, factor=rtol),
    )


def _beside_doubles(tolerance: Tolerance, actual: DType) -> dict[str, bytes]:
    below, above, rounded_down = _bounds(tolerance, FLOAT32, False)
    own = actual if actual.is_float else FLOAT64
    return {
        "below_in_floats": below,
        "above_in_floats": above,
        "rounded_down_to_floats": rounded_down,
        "actual": _FORMAT.pack(
            bits=own.bits, digits=own.digits, unit=own.unit_exponent, has_infinity=own.has_infinity
        ),
    }


@functools.lru_cache(maxsize=256)
def pack_tolerance(tolerance: Tolerance, real: DType, x: DType, y: DType) -> bytes:
    below, above, rounded_down = _bounds(tolerance, real, not (x.is_float or y.is_float))
    values = exact(tolerance.atol), exact(tolerance.rtol)
    held = [exact_value(round_to_bits(value, real, towards_zero=True), real) for value in values]
    return tolerance_struct(real).pack(
        below=below,
        above=above,
        exact=rounded_down,
        exact_is_valid=tuple(held) == values,
        atol=_allowance(tolerance.atol),
        rtol=_allowance(tolerance.rtol),
        either=tolerance.rule == "either",
        equal_nan=tolerance.equal_nan,
        has_ulp=tolerance.ulp is not None,
        ulp=min(tolerance.ulp or 0, 2**64 - 2),
        **(_beside_doubles(tolerance, x) if real is FLOAT64 else {}),
    )
