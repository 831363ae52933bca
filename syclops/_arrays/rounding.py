"""Between a dtype's bits and exact values, in integers, so that no mode of the CPU has a say."""

import math
import struct
from fractions import Fraction

import numpy as np

from syclops._arrays.dtypes import FLOAT64, DType

Number = int | float


def _infinity_bits(dtype: DType) -> int:
    return (1 << dtype.bits - 1) - (1 << dtype.fraction_bits)


def _largest_bits(dtype: DType) -> int:
    return (_infinity_bits(dtype) if dtype.has_infinity else (1 << dtype.bits - 1) - 1) - 1


def floor_log2(value: Fraction | int) -> int:
    """For a value above zero."""
    top, bottom = value.numerator, value.denominator
    guess = top.bit_length() - bottom.bit_length()
    return guess - (top < bottom << guess if guess >= 0 else top << -guess < bottom)


def round_to_bits(value: Fraction | int, dtype: DType, *, towards_zero: bool = False) -> int:
    """The float nearest a value, with ties to even. Beyond the largest it is an infinity."""
    top, bottom = abs(value.numerator), value.denominator
    if not top:
        return 0
    unit = max(floor_log2(Fraction(top, bottom)) - dtype.fraction_bits, dtype.unit_exponent)
    top, bottom = (top, bottom << unit) if unit >= 0 else (top << -unit, bottom)
    digits, rest = divmod(top, bottom)
    if not towards_zero and (2 * rest, digits % 2) > (bottom, 0):
        digits += 1
    steps = (unit - dtype.unit_exponent << dtype.fraction_bits) + digits
    return (value < 0) << dtype.bits - 1 | min(steps, _largest_bits(dtype) + (not towards_zero))


def exact_value(bits: int, dtype: DType) -> Fraction:
    """The finite value whose bits are the low ones of an integer."""
    bits %= 1 << dtype.bits
    negative = dtype.is_signed and bits >> dtype.bits - 1
    if not dtype.is_float:
        return Fraction(bits - (negative << dtype.bits))
    magnitude = bits % (1 << dtype.bits - 1)
    scale = max((magnitude >> dtype.fraction_bits) - 1, 0)
    digits = magnitude - (scale << dtype.fraction_bits)
    return scaled(-digits if negative else digits, dtype.unit_exponent + scale)


def scaled(digits: int, exponent: int) -> Fraction:
    return Fraction(digits << exponent) if exponent >= 0 else Fraction(digits, 1 << -exponent)


def decode(bits: int, dtype: DType) -> Number:
    """Any value, as the Python number that holds it."""
    if not dtype.is_float:
        return int(exact_value(bits, dtype))
    negative, magnitude = divmod(bits % (1 << dtype.bits), 1 << dtype.bits - 1)
    scale = (magnitude >> dtype.fraction_bits) - 1
    if scale >= 0 and magnitude <= _largest_bits(dtype):  # no mode changes a normal number
        size = math.ldexp(magnitude - (scale << dtype.fraction_bits), dtype.unit_exponent + scale)
    elif magnitude <= _largest_bits(dtype):
        size = to_float(exact_value(magnitude, dtype))
    else:
        size = math.inf if dtype.has_infinity and magnitude == _infinity_bits(dtype) else math.nan
    return -size if negative else size


def exact(number: Number) -> Fraction:
    """A finite number. `Fraction` alone takes a subnormal for zero where the CPU flushes them."""
    if isinstance(number, int):
        return Fraction(number)
    return exact_value(int.from_bytes(struct.pack("<d", number), "little"), FLOAT64)


def to_float(value: Fraction | int) -> float:
    number: float = struct.unpack("<d", round_to_bits(value, FLOAT64).to_bytes(8, "little"))[0]
    return number


def to_scalar(bits: int, dtype: DType) -> np.generic:
    scalar: np.generic = np.array([bits], f"u{dtype.size}").view(dtype.numpy)[0]
    return scalar
