"""From exact sums to floats, with the same bits on every platform."""

import decimal
import math
from fractions import Fraction

from syclops._arrays.rounding import to_float

# Decimal's roots and logarithms are correctly rounded, which the C library's need not be.
_PRECISE = decimal.Context(prec=60, Emin=-99999, Emax=99999)


def _to_decimal(value: Fraction) -> decimal.Decimal:
    return _PRECISE.divide(value.numerator, value.denominator)


def mean(total: Fraction | int, count: int) -> float | None:
    return to_float(Fraction(total, count)) if count else None


def root(value: Fraction) -> float:
    return to_float(Fraction(_PRECISE.sqrt(_to_decimal(value))))


def ratio(top: Fraction, bottom: Fraction) -> float:
    """No error is none at any scale, so 0/0 is 0."""
    if bottom:
        return to_float(top / bottom)
    return math.inf if top else 0.0


def root_ratio(top: Fraction, bottom: Fraction) -> float:
    return root(top / bottom) if bottom else ratio(top, bottom)


def cosine(products: Fraction, first_squares: Fraction, second_squares: Fraction) -> float | None:
    if not (first_squares and second_squares):
        return None
    size = root(products**2 / (first_squares * second_squares))
    return -size if products < 0 else size


def decibels(signal: Fraction, noise: Fraction) -> float:
    if not noise:
        return math.inf
    if not signal:
        return -math.inf
    gain = signal / noise
    # So near 1, the decimal's digits would all be spent on "1.000...". There ln(1 + x) is x.
    if abs(gain - 1) * 10**30 < 1:
        return to_float(10 * (gain - 1) / Fraction(_PRECISE.ln(10)))
    return to_float(10 * Fraction(_PRECISE.log10(_to_decimal(gain))))
