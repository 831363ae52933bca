"""From pairs to verdicts. Arrays in memory, in files and on Dask all come through here."""

import functools
import operator
from collections.abc import Mapping

from syclops.comparison.criteria import Criteria
from syclops.comparison.pairs import Pair
from syclops.comparison.quantiles import select_quantiles
from syclops.comparison.report import Report
from syclops.comparison.result import Comparison
from syclops.comparison.tally import all_pass, measure, merge_tallies
from syclops.comparison.tolerance import Tolerance


def is_within(pair: Pair, tolerance: Tolerance) -> bool:
    if pair.shape_problem():
        return False
    check = functools.partial(all_pass, tolerance.for_dtypes(pair.deciding_dtypes))
    return bool(pair.fold(check, operator.and_))


def judge(pair: Pair | str, criteria: Criteria) -> Comparison:
    """A string says why there is no pair."""
    if isinstance(pair, str):
        return Comparison(criteria, pair)
    tolerance, dtypes = (
        criteria.tolerance.for_dtypes(pair.deciding_dtypes),
        (pair.actual.dtype, pair.expected.dtype),
    )
    criteria = Criteria(tolerance, *criteria[1:])
    if problem := pair.shape_problem():
        return Comparison(criteria, problem, dtypes=dtypes)
    tally = pair.fold(functools.partial(measure, tolerance), merge_tallies)
    selected = select_quantiles(pair, criteria.quantiles, tally) if criteria.quantiles else {}
    reason = pair.dtype_problem() if criteria.check_dtype else None
    return Comparison(criteria, reason, pair.actual.shape, dtypes, tally, tuple(selected.items()))


def judge_all(leaves: Mapping[str, Pair | str], criteria: Mapping[str, Criteria]) -> Report:
    return Report({path: judge(leaf, criteria[path]) for path, leaf in leaves.items()})


def demand(
    leaves: Mapping[str, Pair | str], criteria: Mapping[str, Criteria], msg: str | None
) -> None:
    """Raise AssertionError unless all pass. Figures are computed only if they are needed."""
    __tracebackhide__ = True
    if leaves and all(_plainly_passes(leaf, criteria[path]) for path, leaf in leaves.items()):
        return
    report = judge_all(leaves, criteria)
    if not report:
        raise AssertionError(f"{msg}\n{report}" if msg else str(report))


def _plainly_passes(leaf: Pair | str, criteria: Criteria) -> bool:
    if isinstance(leaf, str) or criteria.limits or (criteria.check_dtype and leaf.dtype_problem()):
        return False
    return is_within(leaf, criteria.tolerance)
