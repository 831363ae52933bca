"""Verdicts in which a baseline may have misled, so that a second one is needed."""

from dataclasses import replace
from fractions import Fraction

import torch

from syclops.comparison.result import Comparison
from syclops.comparison.rules.baseline import zeros_would_pass
from syclops.torch.replay.baseline_run import BaselineRun
from syclops.torch.replay.reference_run import Check, Guide

# What the report says if the second verdict does not agree.
OUT_OF_RANGE = (
    "the reference errs so in float16 too, but not in bfloat16, the baseline here: "
    "something overflows or underflows, so compute this in float32"
)
VARIES_TOO_LITTLE = (
    "these values vary so little that rounded constants could spoil them too; "
    "to tell, check the graph before compression"
)
VARIES_OTHERWISE = (
    "these values do not vary about their offset as the reference's and the baseline's do, "
    "so the limits are tighter"
)
OVERFLOWS = "these values are too large for float16, so compute this in float32"
FEW_ARE_WILD = (
    "this precision spoils a few of these values in any port, so those were left out here; "
    "the others are off too"
)
_SURELY_A_FILL = -1e8
_BESIDE_A_FILL = 0.01  # the scores that it was added to, as a share of it
# Rounding to float16 seldom costs this share of the largest value, but leaving its range does.
_ERROR_OUT_OF_RANGE = Fraction(1, 64)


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


def beside_bfloat16(check: Check) -> Check | None:
    """For a reference that cannot run in bfloat16. Its result, rounded once, stands in."""
    pair = check.real_pair()
    return replace(check, baseline=pair[1].bfloat16()) if pair else None


def range_is_untried(run: BaselineRun) -> str:
    return (
        "the reference errs so in float16 too; to tell whether something overflows or underflows, "
        f"it was rerun in bfloat16, but {run.why_a_tensor_is_missing}; so compute this in float32"
    )


def beside_its_own_rounding(check: Check, result: Comparison) -> Check | None:
    """None unless it failed only because the baseline is too poor to vouch for anything.

    A port that keeps this step wide may be as near as the reference itself, rounded once.
    """
    local, triple = result.verdict.measured.local, check.real_triple()
    if result.broken_limits or not (local and triple and local.baseline):
        return None
    if not zeros_would_pass(local, result.verdict.criteria.limits):
        return None
    _, expected, baseline = triple
    return replace(check, baseline=expected.to(baseline.dtype))


def with_overflows_shown(check: Check) -> Check | None:
    """None unless the port has left float16's range. In float32 its infinities match nothing.

    The comparator lets an infinity match what rounds to it, which is right only for a cast.
    """
    if not (pair := check.real_pair()):
        return None
    actual, expected = pair
    if actual.dtype != torch.float16 or not actual.isinf().any():
        return None
    lost = expected[actual.isinf() & expected.isfinite() & (expected > _SURELY_A_FILL)]
    if not lost.numel() or (1 < lost.numel() < expected.numel() and _is_a_fill(lost)):
        return None
    return replace(check, actual=actual.float())


def _is_a_fill(values: torch.Tensor) -> bool:
    """A mask's fill may well become -inf. It is one value, or a multiple where masks were added."""
    multiples = values / values.max()
    return bool(values.max() < 0 and ((multiples - multiples.round()).abs() < _BESIDE_A_FILL).all())
