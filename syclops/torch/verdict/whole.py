"""The run with nothing attached, judged from end to end.

Watching switches off fused kernels and compilers. And errors that each module may have can add up.
"""

from typing import NamedTuple

import torch

from syclops.torch.recording import Results
from syclops.torch.replay.reference_run import Check
from syclops.torch.replay.replayer import Replayer
from syclops.torch.state import has_same_bits
from syclops.torch.verdict.choosing import Chosen
from syclops.torch.verdict.judging import Judge, Judged
from syclops.torch.verdict.outputs import pair_outputs
from syclops.torch.verdict.rounds import Round

ONLY_UNWATCHED = "every module passes while it is watched: the fault shows only when layers are fused or unwatched"
ADDS_UP = "every module passes alone, but their errors add up to more than the output may have"


class WholeFailure(NamedTuple):
    check: Check
    judged: Judged
    explanation: str


def judge_whole(
    current: Round, replayer: Replayer, judge: Judge, chosen: Chosen
) -> WholeFailure | None:
    """`current` has passed."""
    recording = current.guide.recording
    watched, plain = recording.results, recording.plain_results
    if watched is None or plain is None or "" not in chosen.modules:
        return None
    is_same = _are_the_same(watched, plain)
    # An override may allow a module an error of its own, which the output then has too.
    if is_same and (judge.terms.overrides or not recording.values or _errs_like_baseline(current)):
        return None
    replay = replayer.run_freely(current.guide.amendments.choices)

    def first_failure(results: Results, *, was_watched: bool) -> tuple[Check, Judged] | None:
        checks = pair_outputs(results, recording.kind, replay, chosen).checks
        verdicts = judge.judge(checks, replay, company=list(current.verdicts))
        fails = _fails_as_a_whole if was_watched else lambda judged: not judged.result
        return next(((check, judged) for check, judged in verdicts.items() if fails(judged)), None)

    failure = first_failure(plain, was_watched=is_same)
    if failure is None:
        return None
    also_when_watched = is_same or first_failure(watched, was_watched=False)
    return WholeFailure(*failure, ADDS_UP if also_when_watched else ONLY_UNWATCHED)


def _are_the_same(first: Results, second: Results) -> bool:
    def is_same(one: torch.Tensor | str, other: torch.Tensor | str) -> bool:
        if isinstance(one, str) or isinstance(other, str):
            return isinstance(one, str) and one == other
        return has_same_bits(one, other)

    return first.keys() == second.keys() and all(
        is_same(first[path], second[path]) for path in first
    )


def _errs_like_baseline(current: Round) -> bool:
    """Then the errors can add up no more than the baseline's do, and two more runs are spared."""
    results = [judged.result for judged in current.verdicts.values()]
    return current.replay.baseline is not None and all(
        3 * (result.error_ratio or 0) <= result.verdict.criteria.limits.get("error_ratio", 0)
        for result in results
    )


def _fails_as_a_whole(judged: Judged) -> bool:
    """Each row has been judged in every module. Any one of them may magnify its honest errors."""
    result = judged.result
    if not result.verdict.criteria.has_baseline:
        return not result and all(dtype.is_float for dtype in result.dtypes)
    return bool(result.broken_limits.keys() - {"max_error_ratio"})
