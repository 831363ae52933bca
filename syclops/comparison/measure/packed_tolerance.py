"""A Tolerance in the form that verdict.cl reads."""

import functools
import math
from fractions import Fraction
from typing import NamedTuple

from syclops._arrays.dtypes import FLOAT32, FLOAT64, DType
from syclops._arrays.rounding import Number, exact, exact_value, round_to_bits, scaled
from syclops._kernel.structs import LONG, ULONG, Struct
from syclops.comparison.rules.tolerance import Tolerance, odd_digits

# The bits of three reals, for max(floor, added + factor * |expected|). That is either rule.
_BOUND = Struct("Bound", floor=ULONG, added=ULONG, factor=ULONG)
# (high * 2**64 + low) * 2**exponent.
_ALLOWANCE = Struct("Allowance", high=ULONG, low=ULONG, exponent=LONG)
_FORMAT = Struct("FloatFormat", bits=LONG, digits=LONG, unit=LONG, has_infinity=LONG)


@functools.cache
def tolerance_struct(real: DType) -> Struct:
    """Each of a GPU's work-items holds a copy, so it has no field that its kernel cannot use."""
    beside_doubles = {
        "below_in_floats": _BOUND,
        "above_in_floats": _BOUND,
        "rounded_down_to_floats": _BOUND,
        "actual": _FORMAT,  # in which steps are counted
    }
    return Struct(
        "Tolerance",
        below=_BOUND,
        above=_BOUND,
        exact=_BOUND,
        exact_is_valid=LONG,  # whether reals hold atol and rtol
        atol=_ALLOWANCE,
        rtol=_ALLOWANCE,
        either=LONG,
        equal_nan=LONG,
        has_ulp=LONG,
        ulp=ULONG,
        ulp_fraction=_ALLOWANCE,  # it is zero if `ulp` counts whole steps
        ulp_fraction_as_real=ULONG,
        least_overflow=ULONG,  # the magnitude from which y matches an infinity, or zero
        **(beside_doubles if real is FLOAT64 else {}),
    )


@functools.lru_cache(maxsize=256)
def pack_tolerance(
    tolerance: Tolerance, real: DType, actual: DType, expected: DType, held_expected: DType
) -> bytes:
    """`held_expected` is the dtype in which the kernel gets the expected values."""
    steps, fraction = (0, tolerance.ulp) if isinstance(tolerance.ulp, float) else (tolerance.ulp, 0)
    of_integers = not (actual.is_float or expected.is_float)
    bounds = _bounds(tolerance, real, of_integers=of_integers)
    return tolerance_struct(real).pack(
        below=bounds.below,
        above=bounds.above,
        exact=bounds.rounded_down,
        exact_is_valid=_holds(real, tolerance.atol) and _holds(real, tolerance.rtol),
        atol=_allowance(tolerance.atol),
        rtol=_allowance(tolerance.rtol),
        either=tolerance.rule == "either",
        equal_nan=tolerance.equal_nan,
        has_ulp=tolerance.ulp is not None,
        ulp=min(steps or 0, 2**64 - 2),
        ulp_fraction=_allowance(fraction),
        ulp_fraction_as_real=round_to_bits(exact(fraction), real),
        least_overflow=_least_overflow(actual, held_expected) if tolerance.allows_overflow else 0,
        **(_beside_doubles(tolerance, actual, of_integers) if real is FLOAT64 else {}),
    )


def _least_overflow(actual: DType, expected: DType) -> int:
    """The bits of the least expected value that rounds to actual's infinity. Zero if none does."""
    # Halfway from the largest finite value to the next power of two, a tie goes up.
    halfway = (actual.highest + 2**actual.top_exponent) // 2
    if not actual.has_infinity or halfway > max(expected.highest, -expected.lowest):
        return 0
    if not expected.is_float:
        return int(halfway)
    bits = round_to_bits(halfway, expected, towards_zero=True)
    return bits if exact_value(bits, expected) == halfway else bits + 1


def _holds(real: DType, number: Number) -> bool:
    value = exact(number)
    return exact_value(round_to_bits(value, real, towards_zero=True), real) == value


def _allowance(value: Number) -> bytes:
    digits, exponent = odd_digits(value)
    high, low = divmod(digits, 2**64)
    # Beyond 2**4096, any allowance other than zero exceeds every difference.
    return _ALLOWANCE.pack(high=high, low=low, exponent=min(exponent, 4096))


class _Bounds(NamedTuple):
    below: bytes  # a distance under this passes
    above: bytes  # one over this fails
    rounded_down: bytes


def _bounds(tolerance: Tolerance, real: DType, *, of_integers: bool) -> _Bounds:
    """docs/proofs.md, "Verdicts", has the margins."""
    atol, rtol = exact(tolerance.atol), exact(tolerance.rtol)
    added = atol if tolerance.rule == "sum" else Fraction(0)
    margin, tiny = scaled(32, -real.digits), scaled(1, real.unit_exponent + real.digits)
    less, more = 1 - margin, 1 + margin
    low_floor = atol * less - tiny
    if of_integers and atol < 2**real.fraction_bits:
        low_floor = Fraction(math.floor(atol) + 1)  # a distance of just atol is common here
    low_factor = rtol * less if rtol >= tiny else Fraction(0)
    high_factor = max(rtol * more, tiny) if rtol else rtol

    def bound(floor: Fraction, added: Fraction, factor: Fraction, *, down: bool) -> bytes:
        bits = functools.partial(round_to_bits, dtype=real, towards_zero=down)
        return _BOUND.pack(floor=bits(floor), added=bits(added), factor=bits(factor))

    return _Bounds(
        below=bound(low_floor, added * less - tiny, low_factor, down=True),
        above=bound(atol * more + tiny, added * more + tiny, high_factor, down=False),
        rounded_down=bound(atol, added, rtol, down=True),
    )


def _beside_doubles(tolerance: Tolerance, actual: DType, of_integers: bool) -> dict[str, bytes]:
    in_floats = _bounds(tolerance, FLOAT32, of_integers=of_integers)
    stepped = actual if actual.is_float else FLOAT64
    return {
        "below_in_floats": in_floats.below,
        "above_in_floats": in_floats.above,
        "rounded_down_to_floats": in_floats.rounded_down,
        "actual": _FORMAT.pack(
            bits=stepped.bits,
            digits=stepped.digits,
            unit=stepped.unit_exponent,
            has_infinity=stepped.has_infinity,
        ),
    }
