"""The run with nothing attached, judged from end to end.

Watching switches off fused kernels and compilers. And errors that each module may have can add up,
as in a loop, or be magnified, as an error in a tiny value is by a logarithm.
"""

from typing import NamedTuple

import torch

from syclops.comparison.result import Comparison
from syclops.comparison.rules.baseline import error_of_baseline
from syclops.torch.recording import Results
from syclops.torch.replay.reference_run import Check
from syclops.torch.replay.replayer import Replayer
from syclops.torch.state import has_same_bits
from syclops.torch.verdict.choosing import Chosen
from syclops.torch.verdict.judging import Judge
from syclops.torch.verdict.outputs import is_in_a_cache, pair_outputs
from syclops.torch.verdict.review import Judged
from syclops.torch.verdict.rounds import Round
from syclops.torch.verdict.ties import without_tied_rows

_ONLY_UNWATCHED = "each module passes: the fault shows only when layers are fused or unwatched"
_OR_TIES = ", or that run broke many near ties in another way"
_OR_A_THRESHOLD = ", or that run rounded a value to the other side of a threshold"
_ADDS_UP = "each module passes, but their errors add up, or grow, to more than the output may have"
_OR_PADDING = ", or the values in the padding reach it"
_TOO_SENSITIVE = (
    "each module passes, but in this precision the run without watching cannot be judged"
)


class WholeFailure(NamedTuple):
    check: Check
    judged: Judged
    explanation: str
    was_watched: bool = False  # whether these very bits have been judged module by module


class Whole(NamedTuple):
    failure: WholeFailure | None = None
    error_of_baseline: float = 0


def judge_whole(current: Round, replayer: Replayer, judge: Judge, chosen: Chosen) -> Whole:
    """`current` has passed."""
    recording = current.guide.recording
    watched, plain = recording.results, recording.plain_results
    if watched is None or plain is None or "" not in chosen.modules:
        return Whole()
    is_same = _are_the_same(watched, plain)
    if is_same and not recording.values:
        return Whole()
    has_padding = current.guide.has_padding
    choices = current.replay.reference.leader.choices
    replay = replayer.run_freely({decision: choice.taken for decision, choice in choices.items()})

    def verdicts_on(results: Results) -> dict[Check, Judged]:
        checks = pair_outputs(results, replay, chosen).checks
        if has_padding:  # no mask fits a cache, which has been judged module by module
            checks = [check for check in checks if not is_in_a_cache(check.place.path)]
        if not is_same:
            made = replay.reference.leader.choices.values()
            checks = [without_tied_rows(check, made, recording.dtype) for check in checks]
        return judge.judge(checks, replay, company=list(current.verdicts))

    def failing(verdicts: dict[Check, Judged]) -> list[Check]:
        return [check for check, judged in verdicts.items() if _fails(judged.result, is_same)]

    verdicts = verdicts_on(plain)
    if not failing(verdicts):
        errors = [error_of_baseline(j.result.verdict.measured.local) for j in verdicts.values()]
        return Whole(error_of_baseline=max(errors, default=0))
    check = failing(verdicts)[0]
    result = verdicts[check].result
    has_only_a_poor_baseline = result.reason and result.shape is not None
    if has_only_a_poor_baseline and not result.broken_limits:
        explanation = _TOO_SENSITIVE
    elif is_same or failing(verdicts_on(watched)):
        explanation = _ADDS_UP + (_OR_PADDING if has_padding else "")
    else:
        is_discrete = not any(dtype.is_float for dtype in result.dtypes)
        other_cause = _OR_TIES if choices else _OR_A_THRESHOLD if is_discrete else ""
        explanation = _ONLY_UNWATCHED + other_cause
    return Whole(WholeFailure(check, verdicts[check], explanation, is_same))


def _are_the_same(first: Results, second: Results) -> bool:
    def is_same(one: torch.Tensor | str, other: torch.Tensor | str) -> bool:
        if isinstance(one, str) or isinstance(other, str):
            return isinstance(one, str) and one == other
        return has_same_bits(one, other)

    return first.keys() == second.keys() and all(
        is_same(first[path], second[path]) for path in first
    )


def _fails(result: Comparison, was_watched: bool) -> bool:
    """If it was, each row has been judged in every module. Any may magnify its honest errors."""
    if not was_watched:
        return not result
    if result.nonfinite_mismatches and not result:
        return True
    if result.verdict.criteria.has_baseline:
        return bool(result.broken_limits.keys() - {"max_error_ratio"})
    return not result and all(dtype.is_float for dtype in result.dtypes)
