"""Judging all the pairs of a plan."""

import functools
from collections.abc import Callable, Iterator

from syclops._arrays.float_mode import in_default_mode
from syclops.comparison.judge import judge, plainly_passes
from syclops.comparison.measure import stacks, tallies
from syclops.comparison.measure.pieces import Fold, with_progress
from syclops.comparison.pairing.ledger import (
    Compared,
    Ledger,
    NotUnderstood,
    Outcome,
    SetAside,
    outcome_of,
)
from syclops.comparison.pairing.pairs import Pair, SameText
from syclops.comparison.plan import Job, Plan
from syclops.comparison.report import Report
from syclops.comparison.rules.verdict import has_quick_route
from syclops.comparison.tally import QuickTally, Tally

OnProgress = Callable[[float], None]  # is told the share that is done


@in_default_mode
def judge_all(
    plan: Plan, fold: Fold, *, fail_fast: bool = False, on_progress: OnProgress | None = None
) -> Report:
    stacked: dict[str, Tally] = {}
    if not fail_fast:
        for stack in _stacks(plan):
            rows = tallies.tally_of_each_row(stack.tolerance, stack.piece, stack.shapes)
            stacked.update(zip(stack.names, rows))

    entries, has_failed = list(plan.settled), False
    for number, job in enumerate(plan.jobs):
        if fail_fast and has_failed:
            entries.append(SetAside(job.name, is_after_failure=True))
            continue
        job_fold = fold
        if on_progress:
            tell = functools.partial(_tell_overall_share, on_progress, number, len(plan.jobs))
            job_fold = with_progress(fold, tell)
        try:
            result = judge(job.subject, job_fold, job.criteria, stacked.get(job.name))
        except plan.survive as error:
            entries.append(NotUnderstood(job.name, str(error)))
        else:
            entries.append(Compared(job.name, result, job.note))
            has_failed = has_failed or not result.passed
    return Report(Ledger(entries), plan.pairs())


def _tell_overall_share(on_progress: OnProgress, done: int, jobs: int, share: float) -> None:
    on_progress((done + share) / jobs)


@in_default_mode
def all_plainly_pass(plan: Plan, fold: Fold) -> bool:
    """True only if `judge_all` would pass it. It computes no figures, and so is faster."""
    if not plan.jobs or any(outcome_of(entry) is not Outcome.PASSED for entry in plan.settled):
        return False
    # Most jobs share their criteria.
    distinct_criteria = {id(job.criteria): job.criteria for job in plan.jobs}.values()
    if not all(map(has_quick_route, distinct_criteria)):
        return False
    stacked: dict[str, QuickTally] = {}
    for stack in _stacks(plan):
        rows = tallies.quick_tally_of_each_row(stack.tolerance, stack.piece)
        stacked.update(zip(stack.names, rows))
    return all(_job_plainly_passes(job, fold, stacked.get(job.name)) for job in plan.jobs)


def _job_plainly_passes(job: Job, fold: Fold, quick: QuickTally | None) -> bool:
    if not isinstance(job.subject, Pair):
        return isinstance(job.subject, SameText)
    return plainly_passes(job.subject, fold, job.criteria, quick)


def _stacks(plan: Plan) -> Iterator[stacks.Stack]:
    if len(plan.jobs) > 1:
        yield from stacks.stack_rows(_small_rows(plan))


def _small_rows(plan: Plan) -> Iterator[stacks.Row]:
    for job in plan.jobs:
        if not isinstance(job.subject, Pair):
            continue
        try:
            row = stacks.as_row(job.name, job.subject, job.criteria.tolerance)
        except plan.survive:
            continue  # it is then judged alone, where it fails again and gets its entry
        if row:
            yield row
