"""The error of each series in pairs, by the recursion in docs/proofs.md, "Pairs"."""

import numpy as np
import pytest

from syclops._arrays.dtypes import FLOAT32, FLOAT64
from syclops.functions import series

_FURTHER_TERMS = 8
# The ends of each argument, and the most that its low part may be, in roundoffs of it.
ARGUMENTS = {
    "EXP": (-0.3467, 0.3467, 0),
    "LONG_EXP": (-0.3467, 0.3467, 0),
    "LOG": (0, 0.02944, 3),
    "SINE": (0, 1.64**2, 3),
}
# Relative to the sum, as powers of two. The proofs count on these.
BOUNDS = {
    "EXP": {32: -43.75, 64: -72},
    "LONG_EXP": {32: -45.5, 64: -87},
    "LOG": {32: -45.3, 64: -80},
    "SINE": {32: -40.75, 64: -73},
    "ERF": {32: -44, 64: -70},
    "TAIL": {32: -40.75, 64: -71},
}


def relative_error(exact, length, real, t, low_share):
    """For an array of arguments."""
    u, size = 2.0**-real.digits, abs(t)
    t_low = low_share * u * size
    total = sum(float(a) * t**k for k, a in enumerate(exact[length.terms :]))
    error, low = abs(total) * 1.01, 0 * t  # leaving those terms out is the first error
    for k in reversed(range(length.terms)):
        high_part, low_part = series.parts(exact[k], real, 2)
        carried, lost = abs(total) * t_low, abs(float(exact[k] - high_part))
        product, total = total * t, total * t + float(exact[k])
        error = error * size
        if k >= length.paired:
            error += u * abs(total) + lost + carried
            continue
        rest = u * abs(total) + lost
        error += abs(float(exact[k] - high_part - low_part)) + low * t_low + u * u * abs(total)
        error += u * rest + (u * (rest + carried) if low_share else 0)
        low = low * size + rest + carried
        error += u * low
        if high_part:  # Sterbenz's lemma, or else one more rounding
            ratio = total / float(high_part)
            error += np.where((ratio > 0.50001) & (ratio < 1.9999), 0, u * abs(product))
    return 1.001 * (error / abs(total)).max()


def distances(name, real):
    """For each row, the arguments that reach it."""
    if name in ARGUMENTS:
        return [np.linspace(*ARGUMENTS[name][:2], 2000)]
    centres = np.float64(series.centres(name, real))
    ends = np.concatenate([[1e-9], (centres[1:] + centres[:-1]) / 2, centres[-1:]])
    overlap = 2**-11 if name == "TAIL" else 0
    return [
        np.linspace(first, last + overlap, 100) - centre
        for centre, first, last in zip(centres, ends, ends[1:])
    ]


@pytest.mark.parametrize("real", [FLOAT32, FLOAT64], ids=str)
@pytest.mark.parametrize("name", BOUNDS)
def test_each_series_keeps_its_bound(name, real):
    length = series.LENGTHS[name][real.bits]
    rows = series.coefficients(name, real, length.terms + _FURTHER_TERMS)
    low_share = ARGUMENTS[name][2] if name in ARGUMENTS else 0
    errors = [
        relative_error(row, length, real, t, low_share)
        for row, t in zip(rows, distances(name, real), strict=True)
    ]
    assert max(errors) < 2.0 ** BOUNDS[name][real.bits]
