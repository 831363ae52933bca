"""Quantiles of the differences, by radix selection: three counting passes, and no sort.

The kernel gives each difference a key of three 12-bit digits, which orders as the differences do.
Each pass counts the next digit among the keys that start as the wanted one is known to.
"""

import functools
import math
import operator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.rounding import scaled
from syclops._skeletons.reduce import reduce_all
from syclops._skeletons.work import Work
from syclops.comparison.measure.operations import (
    DIGITS,
    KEY_BIAS,
    MAX_SEARCHES,
    SEARCHES,
    key_digits,
)
from syclops.comparison.measure.pieces import Fold, Piece
from syclops.comparison.measurement import Quantile
from syclops.comparison.pairing.pairs import Pair
from syclops.comparison.tally import Tally

_EXPONENT_SHIFT = 24  # the first digit is the exponent
_LATER_SHIFTS = 12, 0


class _Search(NamedTuple):
    is_relative: bool
    prefix: int  # the digits of the key that have been found


class _Progress(NamedTuple):
    search: _Search
    rank: int  # among the keys that start with the prefix

    def narrowed(self, digit_counts: NDArray[np.int64]) -> "_Progress":
        running = np.cumsum(digit_counts)
        digit = int(np.searchsorted(running, self.rank, side="right"))
        skipped = int(running[digit - 1]) if digit else 0
        prefix = self.search.prefix * DIGITS + digit
        return _Progress(_Search(self.search.is_relative, prefix), self.rank - skipped)


def select_quantiles(
    pair: Pair, fold: Fold, levels: tuple[float, ...], tally: Tally
) -> dict[Quantile, Fraction]:
    """Absolute and relative, each rounded up to 24 bits."""
    absolute = _start(levels, tally.finite, is_relative=False)
    relative = _start(levels, tally.counts.references, is_relative=True)
    # The histogram has already counted the exponents of the absolute differences.
    exponents = np.zeros(DIGITS, np.int64)
    for power, count in tally.histogram.items():
        exponents[0 if power is None else power + KEY_BIAS] = count
    wanted = {quantile: progress.narrowed(exponents) for quantile, progress in absolute.items()}
    wanted |= _next_digit(pair, fold, relative, _EXPONENT_SHIFT)
    for shift in _LATER_SHIFTS:
        # Only zero has the exponent zero, so such a search is over.
        unfinished = {q: progress for q, progress in wanted.items() if progress.search.prefix}
        wanted |= _next_digit(pair, fold, unfinished, shift)
    return {quantile: _size_of_key(progress.search.prefix) for quantile, progress in wanted.items()}


def _start(
    levels: tuple[float, ...], population: int, *, is_relative: bool
) -> dict[Quantile, _Progress]:
    if not population:
        return {}
    search = _Search(is_relative, prefix=0)
    return {
        Quantile(is_relative, level): _Progress(search, math.ceil((population - 1) * level))
        for level in levels
    }


def _next_digit(
    pair: Pair, fold: Fold, wanted: dict[Quantile, _Progress], shift: int
) -> dict[Quantile, _Progress]:
    searches = sorted({progress.search for progress in wanted.values()})
    counts: dict[_Search, NDArray[np.int64]] = {}
    for start in range(0, len(searches), MAX_SEARCHES):
        some = searches[start : start + MAX_SEARCHES]
        tables = fold(pair, functools.partial(_count_digits, some, shift), operator.add)
        counts.update(zip(some, tables))
    return {q: progress.narrowed(counts[progress.search]) for q, progress in wanted.items()}


def _count_digits(searches: list[_Search], shift: int, piece: Piece) -> NDArray[np.int64]:
    parameters = SEARCHES.pack(
        shift=shift,
        absolute_count=sum(not search.is_relative for search in searches),  # they come first
        count=len(searches),
        prefixes=[search.prefix for search in searches] + [0] * (MAX_SEARCHES - len(searches)),
    )
    work = Work(key_digits(piece.real, len(searches)), parameters)
    return reduce_all(piece.device, work, piece.operands()).table.reshape(-1, DIGITS)


def _size_of_key(key: int) -> Fraction:
    """A key is an exponent, 23 bits of fraction, and a bit that tells if more followed."""
    if not key:
        return Fraction(0)
    exponent, rest = divmod(key, 1 << _EXPONENT_SHIFT)
    fraction, is_inexact = divmod(rest, 2)
    return scaled(2**23 + fraction + is_inexact, exponent - KEY_BIAS - 23)
