"""The constants of the formulas in pairs, for either `real`. docs/proofs.md, "Pairs"."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from syclops._arrays.dtypes import DType
from syclops._arrays.rounding import decode, exact, round_to_bits
from syclops._kernel.declarations import Define

_WORKING_BITS = 320
STEPS = 32  # the rows of a table for each unit of its argument, or for each binade
_TABLE_WIDTH = 16  # a whole number of vectors on every device


class Length(NamedTuple):
    terms: int
    paired: int  # how many of the first have two parts


# By the bits of a real. A test works out the error of each.
LENGTHS = {
    "EXP": {32: Length(11, 6), 64: Length(16, 6)},
    # A softmax that cannot settle one result must add up its whole row again, and slowly.
    "LONG_EXP": {32: Length(12, 7), 64: Length(19, 9)},
    "LOG": {32: Length(9, 4), 64: Length(15, 5)},
    "SINE": {32: Length(10, 5), 64: Length(13, 6)},
    "ERF": {32: Length(8, 4), 64: Length(11, 4)},
    "TAIL": {32: Length(8, 3), 64: Length(12, 4)},
}
# From here on erf rounds to 1, and the normal tail to 0.
TABLE_ENDS = {"ERF": {32: 4, 64: 6}, "TAIL": {32: 15, 64: 39}}


def coefficients(name: str, real: DType, terms: int) -> list[list[Fraction]]:
    """One row for a series, and one for each centre of a table. The lowest power comes first."""
    match name:
        case "EXP" | "LONG_EXP":  # of (e^r - 1) / r
            return [[Fraction(1, math.factorial(k + 1)) for k in range(terms)]]
        case "LOG":  # of 2 atanh(z) / z, in z^2
            return [[Fraction(2, 2 * k + 1) for k in range(terms)]]
        case "SINE":  # of sin(r) / r, in r^2
            return [[Fraction((-1) ** k, math.factorial(2 * k + 1)) for k in range(terms)]]
    around = _erf_around if name == "ERF" else _tail_around
    return [around(centre, terms) for centre in centres(name, real)]


def centres(name: str, real: DType) -> list[Fraction]:
    """Those of erf are evenly spaced. For the tail, that holds in each binade of 1 + t."""
    end, found = TABLE_ENDS[name][real.bits], [Fraction(0)]
    while found[-1] < end:
        binade = 1 if name == "ERF" else 1 << (int(found[-1] + 1).bit_length() - 1)
        found.append(found[-1] + Fraction(binade, STEPS))
    return found


def _erf_around(centre: Fraction, terms: int) -> list[Fraction]:
    """Its derivative g is a Gaussian, so g' = -2 x g."""
    a = float(centre)
    series = [
        _precisely(lambda m: m.erf(a)),
        _precisely(lambda m: 2 * m.exp(-a * a) / m.sqrt(m.pi)),
    ]
    for k in range(terms - 2):
        series.append(-2 * (centre * (k + 1) * series[k + 1] + k * series[k]) / ((k + 1) * (k + 2)))
    return series


def _tail_around(centre: Fraction, terms: int) -> list[Fraction]:
    """R(t) is e^(t^2 / 2) times the normal share beyond t, so R' = t R - 1 / sqrt(2 pi)."""
    a = float(centre)
    value = _precisely(lambda m: m.ncdf(-a) * m.exp(a * a / 2))
    series = [value, centre * value - _precisely(lambda m: 1 / m.sqrt(2 * m.pi))]
    for k in range(1, terms - 1):
        series.append((centre * series[k] + series[k - 1]) / (k + 1))
    return series


def _precisely(formula: Callable[[Any], Any]) -> Fraction:
    context = _context()
    return Fraction(int(context.ldexp(formula(context), _WORKING_BITS)), 1 << _WORKING_BITS)


@functools.cache
def _context() -> Any:
    """One of our own, so that the user's precision neither matters nor changes."""
    import mpmath  # it takes as long to import as a kernel does to load

    context = mpmath.MPContext()
    context.prec = _WORKING_BITS
    return context


def parts(value: Fraction, real: DType, count: int) -> list[Fraction]:
    """Reals that add up to it, each the rounding of what the earlier ones leave."""
    found: list[Fraction] = []
    for _ in range(count):
        found.append(exact(decode(round_to_bits(value - sum(found), real), real)))
    return found


@functools.cache
def defines(real: DType, special: str | None = None) -> dict[str, Define]:
    """`special` names a table or LONG_EXP, which are only made for the kernels that need them."""
    root = _precisely(lambda m: 2 * m.sqrt(2 / m.pi))
    constants = {
        "LN_2": _precisely(lambda m: m.ln2),
        "PI": _precisely(lambda m: m.pi),
        "SIXTH": Fraction(1, 6),
        "GATE_LINEAR": root,
        "GATE_CUBIC": root * Fraction(44715, 10**6),
    }
    found: dict[str, Define] = {
        f"{name}_PARTS": _literals(parts(value, real, 3), real) for name, value in constants.items()
    }
    for name in ["EXP", "LOG", "SINE"]:
        found |= _series(name, name, real)
    found["HAS_LONG_EXP"] = special == "LONG_EXP"
    if special == "LONG_EXP":
        found |= _series(special, "EXP", real)
    elif special:
        found |= _series(special, "TABLE", real)
        found |= {"TABLE_END": TABLE_ENDS[special][real.bits], "TABLE_STEPS": STEPS}
        found["TABLE_WIDTH"] = _TABLE_WIDTH
    return found


def _series(name: str, prefix: str, real: DType) -> dict[str, Define]:
    terms, paired = LENGTHS[name][real.bits]
    rows = [_row(row, paired, real) for row in coefficients(name, real, terms)]
    if name in TABLE_ENDS:
        rows = [row + [Fraction(0)] * (_TABLE_WIDTH - len(row)) for row in rows]
    literals = _literals([value for row in rows for value in row], real)
    return {f"{prefix}_TERMS": terms, f"{prefix}_PAIRED": paired, f"{prefix}_VALUES": literals}


def _row(series: Sequence[Fraction], paired: int, real: DType) -> list[Fraction]:
    """The high part of each coefficient, and then the low parts of the first few."""
    highs = [parts(value, real, 1)[0] for value in series]
    return highs + [parts(value, real, 2)[1] for value in series[:paired]]


def _literals(values: Iterable[Fraction], real: DType) -> str:
    suffix = "f" if real.bits == 32 else ""
    return ", ".join(float(value).hex() + suffix for value in values)
