"""Passes that a baseline may have given too easily, so that a second one must agree."""

from fractions import Fraction

import torch

from syclops.comparison.result import Comparison
from syclops.comparison.rules.baseline import NOTABLE_ERROR
from syclops.torch.replay.reference_run import Check, Guide

# What the report says if the second baseline does not agree.
OUT_OF_RANGE = (
    "the reference errs so in float16 too, but not in bfloat16, the baseline here: "
    "something overflows or underflows, so compute this in float32"
)
VARIES_TOO_LITTLE = (
    "these values vary so little that rounded constants could spoil them too; "
    "to tell, check the graph before compression"
)
# Rounding to float16 seldom costs this share of the largest value, but leaving its range does.
_ERROR_OUT_OF_RANGE = Fraction(1, 64)
# If values vary by less than this share of their mean, a few roundings of float16 are notable.
_SMALL_VARIATION = 2**-4


def may_be_out_of_range(result: Comparison, guide: Guide) -> bool:
    """A port that is just the reference in float16 overflows where its baseline does."""
    local = result.verdict.measured.local
    if not (local and local.baseline and local.dtype.is_float):
        return False
    errors_travel_on = not guide.chosen
    may_be_padding = guide.has_padding and not result.masked
    # Not by the local errors: real models have dead channels, whose tiny values underflow unharmed.
    distance = min(local.baseline.largest_distance, local.actual.largest_distance)
    both_are_far_off = distance > _ERROR_OUT_OF_RANGE * local.of_zeros.largest_distance
    return both_are_far_off and not (errors_travel_on or may_be_padding)


def loses_its_variation(check: Check) -> bool:
    """Beside a large offset, the allowance for rounded constants may exceed the whole signal.

    A rounded scale or offset hardly changes how the values vary about their mean.
    """
    return error_of_variation(check.actual, check.expected) > NOTABLE_ERROR


def error_of_variation(actual: object, expected: object) -> float:
    """As a share of how much `expected` varies about a large offset. Zero if it has none."""
    if not (isinstance(actual, torch.Tensor) and isinstance(expected, torch.Tensor)):
        return 0
    if not expected.is_floating_point() or actual.shape != expected.shape or actual.numel() < 2:
        return 0
    spread, mean = torch.std_mean(expected)
    if not spread < _SMALL_VARIATION * mean.abs():
        return 0
    error = (actual - expected).std()
    return float(error / spread) if error > 0 else 0
