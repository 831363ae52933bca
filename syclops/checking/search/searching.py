"""The gravest fault on any trial, made small."""

import itertools
from collections.abc import Iterable

from syclops.checking.inputs.drawing import Source
from syclops.checking.inputs.plan import Plan
from syclops.checking.inputs.trials import Trial
from syclops.checking.search import faults
from syclops.checking.search.bias import find_bias
from syclops.checking.search.examining import Examiner
from syclops.checking.search.faults import RANKS, Fault
from syclops.checking.search.shrinking import shrink

# By these a function that was written for vectors turns a matrix down.
_REFUSALS = faults.RAISES, faults.WRONG_SHAPE, faults.NO_ARRAY


def search(examiner: Examiner, source: Source, graver_than: int) -> Fault | None:
    plan = Plan(source, examiner.space, examiner.subject.library.views)
    if fault := _gravest(examiner, plan.in_full(), graver_than):
        graver_than = fault.rank
    # `ulp` says how far each result may be off, in whichever direction.
    if RANKS[faults.BIASED] < graver_than and examiner.judge.ulp is None:
        for sign in (0, 1):
            if found := find_bias(examiner, plan.short_and_ordinary(sign)):
                bias, example = found
                return shrink(example, bias.fault, examiner, source.domain)
    return fault and shrink(fault, examiner.fault, examiner, source.domain)


def search_if_taken(examiner: Examiner, source: Source, graver_than: int) -> Fault | None:
    """For shapes that the function need not take. If it gets one right, it must get all right."""
    plan = Plan(source, examiner.space, examiner.subject.library.views)
    probes = list(map(examiner.fault, plan.plain_matrices()))
    failed = [probe for probe in probes if probe]
    if len(failed) == len(probes) and failed[0].kind in _REFUSALS:
        return None
    trials = itertools.chain([probe.trial for probe in failed], plan.of_shapes_alone())
    fault = _gravest(examiner, trials, graver_than)
    return fault and shrink(fault, examiner.fault, examiner, source.domain)


def _gravest(examiner: Examiner, trials: Iterable[Trial], graver_than: int) -> Fault | None:
    """Of equally grave ones, the first."""
    gravest = None
    for trial in trials:
        if graver_than == 0:
            break
        if fault := examiner.fault(trial, graver_than):
            gravest, graver_than = fault, fault.rank
    return gravest
