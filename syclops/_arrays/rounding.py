"""Between a dtype's bits and exact values, in integers, so that no mode of the CPU has a say."""

import math
import struct
from fractions import Fraction

import numpy as np

from syclops._arrays.dtypes import FLOAT64, DType
from syclops.typing import Scalar

Number = int | float


def _sign_bit(dtype: DType) -> int:
    return 1 << (dtype.bits - 1)


def _infinity_bits(dtype: DType) -> int:
    return _sign_bit(dtype) - (1 << dtype.fraction_bits)


def _largest_bits(dtype: DType) -> int:
    """The next code is the infinity or, in a dtype without one, the NaN."""
    return _infinity_bits(dtype) - 1 if dtype.has_infinity else _sign_bit(dtype) - 2


def floor_log2(value: Fraction | int) -> int:
    """For a value above zero."""
    return _floor_log2(value.numerator, value.denominator)


def _floor_log2(top: int, bottom: int) -> int:
    guess = top.bit_length() - bottom.bit_length()
    top, bottom = _over_power_of_two(top, bottom, guess)
    return guess if top >= bottom else guess - 1


def _over_power_of_two(top: int, bottom: int, exponent: int) -> tuple[int, int]:
    """The ratio top / bottom / 2**exponent."""
    return (top, bottom << exponent) if exponent >= 0 else (top << -exponent, bottom)


def round_to_bits(value: Fraction | int, dtype: DType, *, towards_zero: bool = False) -> int:
    """The float nearest a value, with ties to even. Beyond the largest it is an infinity."""
    top, bottom = abs(value.numerator), value.denominator
    if not top:
        return 0
    unit = max(_floor_log2(top, bottom) - dtype.fraction_bits, dtype.unit_exponent)
    top, bottom = _over_power_of_two(top, bottom, unit)
    digits, rest = divmod(top, bottom)
    is_nearer_above = 2 * rest > bottom or (2 * rest == bottom and digits % 2 == 1)
    if is_nearer_above and not towards_zero:
        digits += 1
    # A float's bits count its steps from zero, so digits that overflow carry into the exponent.
    steps = ((unit - dtype.unit_exponent) << dtype.fraction_bits) + digits
    most_steps = _largest_bits(dtype) if towards_zero else _largest_bits(dtype) + 1
    sign = _sign_bit(dtype) if value.numerator < 0 else 0
    return sign | min(steps, most_steps)


def _digits_and_exponent(magnitude: int, dtype: DType) -> tuple[int, int]:
    """The value of a finite float's bits, less its sign, as digits * 2**exponent."""
    binades = max((magnitude >> dtype.fraction_bits) - 1, 0)  # above the subnormals' scale
    return magnitude - (binades << dtype.fraction_bits), dtype.unit_exponent + binades


def exact_value(bits: int, dtype: DType) -> Fraction:
    """The finite value whose bits are the low ones of an integer."""
    bits %= 1 << dtype.bits
    is_negative = dtype.is_signed and bits >= _sign_bit(dtype)
    if not dtype.is_float:
        return Fraction(bits - (1 << dtype.bits) if is_negative else bits)
    digits, exponent = _digits_and_exponent(bits % _sign_bit(dtype), dtype)
    return scaled(-digits if is_negative else digits, exponent)


def scaled(digits: int, exponent: int) -> Fraction:
    return Fraction(digits << exponent) if exponent >= 0 else Fraction(digits, 1 << -exponent)


def decode(bits: int, dtype: DType) -> Number:
    """Any value, as the Python number that holds it."""
    if not dtype.is_float:
        return int(exact_value(bits, dtype))
    is_negative, magnitude = divmod(bits % (1 << dtype.bits), _sign_bit(dtype))
    if magnitude > _largest_bits(dtype):
        size = math.inf if dtype.has_infinity and magnitude == _infinity_bits(dtype) else math.nan
    elif magnitude >> dtype.fraction_bits:  # no mode changes a normal number
        size = math.ldexp(*_digits_and_exponent(magnitude, dtype))
    else:
        size = to_float(exact_value(magnitude, dtype))
    return -size if is_negative else size


def exact(number: Number) -> Fraction:
    """A finite number. `Fraction` alone takes a subnormal for zero where the CPU flushes them."""
    if isinstance(number, int):
        return Fraction(number)
    return exact_value(int.from_bytes(struct.pack("<d", number), "little"), FLOAT64)


def to_float(value: Fraction | int) -> float:
    number: float = struct.unpack("<d", round_to_bits(value, FLOAT64).to_bytes(8, "little"))[0]
    return number


def to_scalar(bits: int, dtype: DType) -> Scalar:
    scalar: Scalar = np.array([bits], f"u{dtype.size}").view(dtype.numpy)[0]
    return scalar
