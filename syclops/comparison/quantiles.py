"""Quantiles of the differences, by radix selection: three counting passes, and no sort."""

import functools
import math
import operator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from syclops._arrays.rounding import scaled
from syclops._skeletons.reduce import reduce_all
from syclops._skeletons.work import Work
from syclops.comparison.operations import DIGITS, KEY_BIAS, MAX_SEARCHES, SEARCHES, key_digits
from syclops.comparison.pairs import Pair, Piece
from syclops.comparison.tally import Tally


class Search(NamedTuple):
    relative: bool
    prefix: int


def select_quantiles(
    pair: Pair, levels: tuple[float, ...], tally: Tally
) -> dict[tuple[bool, float], Fraction]:
    """By (relative, level), each rounded up to 24 bits."""
    exponents = np.zeros(DIGITS, np.int64)
    for power, count in tally.histogram.items():
        exponents[0 if power is None else power + KEY_BIAS] = count
    # Each wanted value: the bits of its key found so far, and its rank among keys that start so.
    wanted = {
        (relative, level): (Search(relative, 0), math.ceil((population - 1) * level))
        for relative, population in ((False, tally.finite), (True, tally.counts.references))
        for level in levels
        if population
    }
    # The histogram has already counted the first digit of the absolute differences.
    wanted |= {name: _narrow(*at, exponents.cumsum()) for name, at in wanted.items() if not name[0]}
    for shift in (24, 12, 0):
        # Only zero has the exponent zero, so such a search is over.
        searches = sorted(
            {s for s, _ in wanted.values() if (s.relative if shift == 24 else s.prefix)}
        )
        narrowed = {}
        for start in range(0, len(searches), MAX_SEARCHES):
            batch = searches[start : start + MAX_SEARCHES]
            counts = pair.fold(functools.partial(_count_digits, batch, shift), operator.add)
            running = dict(zip(batch, np.cumsum(counts, axis=1)))
            for name, (search, rank) in wanted.items():
                if search in running:
                    narrowed[name] = _narrow(search, rank, running[search])
        wanted |= narrowed
    return {name: _size(search.prefix) for name, (search, _) in wanted.items()}


def _narrow(search: Search, rank: int, running_counts: Any) -> tuple[Search, int]:
    digit = int(np.searchsorted(running_counts, rank, side="right"))
    skipped = int(running_counts[digit - 1]) if digit else 0
    return Search(search.relative, search.prefix * DIGITS + digit), rank - skipped


def _count_digits(searches: list[Search], shift: int, piece: Piece) -> Any:
    parameters = SEARCHES.pack(
        shift=shift,
        absolute_count=sum(not search.relative for search in searches),  # they come first
        count=len(searches),
        prefixes=[search.prefix for search in searches] + [0] * (MAX_SEARCHES - len(searches)),
    )
    work = Work(key_digits(piece.real, len(searches)), parameters)
    views = piece.only("x", "y", "where")
    return reduce_all(piece.device, work, views)["table"].reshape(-1, DIGITS)


def _size(key: int) -> Fraction:
    digits = 2**23 + (key >> 1) % 2**23 + key % 2
    return scaled(digits, (key >> 24) - KEY_BIAS - 23) if key else Fraction(0)
