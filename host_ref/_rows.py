"""Figures of rows. A row is a list of (actual, expected) pairs, with None outside the mask."""

import math
from fractions import Fraction
from typing import Any

import mpmath

from host_ref._rounding import is_finite, square_root


def cosine(pairs: list[Any]) -> Fraction | None:
    actual_squares = sum(a**2 for a, _ in pairs)
    expected_squares = sum(e**2 for _, e in pairs)
    if actual_squares == 0 or expected_squares == 0:
        return None
    products = sum(a * e for a, e in pairs)
    size = square_root(products**2 / (actual_squares * expected_squares))
    return -size if products < 0 else size


def row_cosine(row: list[Any]) -> float:
    pairs = [(Fraction(a), Fraction(e)) for a, e in row if is_finite(a) and is_finite(e)]
    if not any(a or e for a, e in pairs):
        return 1.0
    return float(cosine(pairs) or 0)


def logits(row: list[Any]) -> list[Any]:
    """The pairs in which neither side is NaN or +inf."""
    return [(a, e) for a, e in row if a < math.inf and e < math.inf]


def rank_of_choice(row: list[Any]) -> int:
    """How many expected values exceed the one where actual is first largest."""
    _, chosen = max(row, key=lambda pair: pair[0])
    return sum(e > chosen for _, e in row)


def kl(row: list[Any]) -> float:
    if any(is_finite(e) and not is_finite(a) for a, e in row):
        return math.inf
    if not any(is_finite(e) for _, e in row):
        return 0.0
    with mpmath.workprec(200):
        actual_logs = _log_softmax([a for a, _ in row])
        expected_logs = _log_softmax([e for _, e in row])
        terms = (
            _exp(e) * (e - a) for a, e in zip(actual_logs, expected_logs) if mpmath.isfinite(e)
        )
        return max(float(mpmath.fsum(terms)), 0.0)


def _exp(value: Any) -> Any:
    return mpmath.exp(value) if value > -10_000 else 0


def _log_softmax(values: list[Any]) -> list[Any]:
    gaps = [mpmath.mpf(value) - mpmath.mpf(max(values)) for value in values]
    log_total = mpmath.log(mpmath.fsum(map(_exp, gaps)))
    return [gap - log_total for gap in gaps]
