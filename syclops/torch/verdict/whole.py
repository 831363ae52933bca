"""The run with nothing attached, judged from end to end.

Watching switches off fused kernels and compilers. And errors that each module may have can add up.
"""

from typing import NamedTuple

import torch

from syclops.comparison.result import Comparison
from syclops.torch.recording import Results
from syclops.torch.replay.reference_run import Check
from syclops.torch.replay.replayer import Replayer
from syclops.torch.state import has_same_bits
from syclops.torch.verdict.choosing import Chosen
from syclops.torch.verdict.judging import Judge, Judged
from syclops.torch.verdict.outputs import is_in_a_cache, pair_outputs
from syclops.torch.verdict.rounds import Round
from syclops.torch.verdict.ties import without_tied_rows

_ONLY_UNWATCHED = "each module passes: the fault shows only when layers are fused or unwatched"
_OR_TIES = ", or that run broke many near ties in another way"
_OR_A_THRESHOLD = ", or that run rounded a value to the other side of a threshold"
_ADDS_UP = "each module passes, but their errors add up to more than the output may have"
_OR_PADDING = ", or the values in the padding reach it"
_TOO_SENSITIVE = (
    "each module passes, but in this precision the run without watching cannot be judged"
)


class WholeFailure(NamedTuple):
    check: Check
    judged: Judged
    explanation: str
    was_watched: bool = False  # whether these very bits have been judged module by module


def judge_whole(
    current: Round, replayer: Replayer, judge: Judge, chosen: Chosen
) -> WholeFailure | None:
    """`current` has passed."""
    recording = current.guide.recording
    watched, plain = recording.results, recording.plain_results
    if watched is None or plain is None or "" not in chosen.modules:
        return None
    is_same = _are_the_same(watched, plain)
    if is_same and not recording.values:
        return None
    # The padding was followed but not judged. Only this run shows whether it matters after all.
    has_padding = current.guide.has_padding
    if is_same and not (has_padding or judge.terms.overrides) and _errs_like_baseline(current):
        return None
    choices = current.replay.reference.leader.choices
    replay = replayer.run_freely({decision: choice.taken for decision, choice in choices.items()})

    def first_failure(results: Results) -> tuple[Check, Judged] | None:
        checks = pair_outputs(results, replay, chosen).checks
        if has_padding:  # no mask fits a cache, which has been judged module by module
            checks = [check for check in checks if not is_in_a_cache(check.place.path)]
        if not is_same:
            made = replay.reference.leader.choices.values()
            checks = [without_tied_rows(check, made, recording.dtype) for check in checks]
        verdicts = judge.judge(checks, replay, company=list(current.verdicts))
        failing = [check for check, judged in verdicts.items() if _fails(judged.result, is_same)]
        return (failing[0], verdicts[failing[0]]) if failing else None

    failure = first_failure(plain)
    if failure is None:
        return None
    check, judged = failure
    has_only_a_poor_baseline = judged.result.reason and judged.result.shape is not None
    if has_only_a_poor_baseline and not judged.result.broken_limits:
        return WholeFailure(check, judged, _TOO_SENSITIVE, is_same)
    if is_same or first_failure(watched):
        return WholeFailure(check, judged, _ADDS_UP + (_OR_PADDING if has_padding else ""), is_same)
    is_discrete = not any(dtype.is_float for dtype in judged.result.dtypes)
    other_cause = _OR_TIES if choices else _OR_A_THRESHOLD if is_discrete else ""
    return WholeFailure(check, judged, _ONLY_UNWATCHED + other_cause)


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


def _fails(result: Comparison, was_watched: bool) -> bool:
    """If it was, each row has been judged in every module. Any may magnify its honest errors."""
    if not was_watched:
        return not result
    if result.verdict.criteria.has_baseline:
        return bool(result.broken_limits.keys() - {"max_error_ratio"})
    return not result and all(dtype.is_float for dtype in result.dtypes)
