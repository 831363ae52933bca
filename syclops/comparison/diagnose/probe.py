"""A tolerance that tells the bad elements of a failure from the good ones."""

import math

from syclops.comparison.rules.baseline import BASELINE_LIMITS
from syclops.comparison.rules.tolerance import Tolerance
from syclops.comparison.rules.verdict import Verdict

# A cause must shrink the error so many times, or it is a lucky fit to noise.
CLEARLY = 4
LARGEST_ATOL = 1e308


def probe_tolerance(verdict: Verdict) -> Tolerance:
    """That of the verdict; or, where limits decide, one that every element of a good port meets."""
    criteria, largest = verdict.criteria, verdict.figure("max_abs_diff")
    if criteria.every_element_counts or not largest:
        return criteria.tolerance._replace(is_given=True)
    allowed = math.inf
    if verdict.measured.tally.baseline is not None:
        limit = criteria.limits.get("max_error_ratio", BASELINE_LIMITS["max_error_ratio"])
        allowed = limit * largest / (verdict.figure("max_error_ratio") or math.inf)
    if not math.isfinite(allowed):
        allowed = largest / CLEARLY**2
    return Tolerance(atol=min(allowed, LARGEST_ATOL), equal_nan=criteria.tolerance.equal_nan)
