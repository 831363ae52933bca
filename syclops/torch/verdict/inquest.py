"""From a recording of a port to its report."""

import functools
from collections.abc import Mapping
from typing import Literal, NamedTuple

import torch

from syclops._arrays.operands import take
from syclops._backend.memory import to_host
from syclops.comparison.report import Report
from syclops.comparison.rules.options import take_overrides
from syclops.torch.models import Inputs, modules_of
from syclops.torch.recording import Recording
from syclops.torch.replay.baselines import BaselineChoice
from syclops.torch.replay.compression import Precision
from syclops.torch.replay.reference import Reference
from syclops.torch.replay.reference_run import Guide
from syclops.torch.replay.replayer import Replayer
from syclops.torch.values import from_numpy
from syclops.torch.verdict.altered_weights import altered_weights
from syclops.torch.verdict.choosing import Chosen
from syclops.torch.verdict.judging import Judge, Terms
from syclops.torch.verdict.outcome import Outcome, Trial
from syclops.torch.verdict.reporting import make_report
from syclops.torch.verdict.revisions import last_round
from syclops.torch.verdict.rounds import play_round
from syclops.torch.verdict.sequences import fits_two_sequences
from syclops.torch.verdict.weights import unreached_weights
from syclops.torch.verdict.whole import judge_whole
from syclops.typing import ArrayInput

Baseline = Literal["auto"] | torch.nn.Module | None


class Request(NamedTuple):
    """The options of one call."""

    baseline: Baseline
    chosen: Chosen
    mask: ArrayInput | None
    limits: Mapping[str, float] | None
    overrides: Mapping[str, Mapping[str, object]] | None


def hold_inquest(
    recording: Recording,
    reference: Reference,
    request: Request,
    *,
    port: torch.nn.Module | None = None,
    unrounded: Inputs | None = None,
    precision: Precision | None = None,
    trial: Trial = Trial.ONLY,
) -> Report:
    """A torch module gives `port`, and the user's own inputs as `unrounded`. A graph gives
    `precision` and `trial`."""
    _refuse_emptiness(recording)
    chosen, overrides = request.chosen, take_overrides(request.overrides)
    has_own_baseline = isinstance(request.baseline, torch.nn.Module)
    replayer = Replayer(reference, BaselineChoice(request.baseline, recording, precision))
    terms = Terms(request.mask, request.limits, overrides, has_own_baseline)
    judge = Judge(terms, modules_of(reference.version.model), recording.dtype, replayer)
    mask = None if request.mask is None else from_numpy(to_host(take(request.mask))) != 0

    play = functools.partial(play_round, replayer, judge=judge, chosen=chosen)
    last = last_round(Guide(recording, chosen.modules, mask), play)
    outcome = Outcome(last, chosen, port, reference.why_not_wider, trial, causes=judge.causes)
    if recording.error or last.replay.reference.error:
        return make_report(outcome)
    _judge_weights(outcome, judge, request.baseline)
    if not outcome.has_faulty_module:
        outcome.whole, outcome.error_of_whole_baseline = judge_whole(last, replayer, judge, chosen)
        _note_what_the_terms_excuse(outcome, judge)
        if outcome.masked and mask is not None:
            outcome.mask_fits_two_sequences = fits_two_sequences(mask, reference.inputs)
        if unrounded is not None and not outcome.whole:
            outcome.effect_of_rounded_inputs = reference.effect_of_rounding(unrounded)
    outcome.needed_rounded_tables = judge.has_needed_rounded_tables
    return make_report(outcome)


def _judge_weights(outcome: Outcome, judge: Judge, baseline: Baseline) -> None:
    last, chosen = outcome.last_round, outcome.chosen
    own_baseline = baseline if isinstance(baseline, torch.nn.Module) else None
    outcome.weight_reasons, checks = unreached_weights(last, chosen, own_baseline)
    altered = []
    if baseline == "auto":  # any other is chosen for weights that are meant to differ
        altered = list(altered_weights(last, chosen, outcome.port, outcome.weight_reasons))
    checks += [each.check for each in altered]
    if checks:
        outcome.weights = judge.judge(checks, last.replay, company=list(last.verdicts))
    for name, check, must_agree in altered:
        if not must_agree and not outcome.weights.pop(check).result:
            outcome.other_weights.append(name)
            outcome.weight_reasons[name] = "it differs, but the results of its module agree"


def _note_what_the_terms_excuse(outcome: Outcome, judge: Judge) -> None:
    """Every module has passed."""
    last = outcome.last_round
    checks = list(last.verdicts)
    masked = [check for check in checks if last.verdicts[check].result.masked]
    in_padding = None
    if masked and last.guide.has_padding:
        in_padding = judge.first_failure_without(masked, last.replay, mask=None)
    if not outcome.whole:
        outcome.masked = in_padding
    # An override may allow a module an error of its own, which the output then has too. But padding
    # that differs is the likelier cause.
    elif outcome.whole.was_watched and judge.terms.overrides and not in_padding:
        outcome.overridden = judge.first_failure_without(checks, last.replay, overrides=[])
        if outcome.overridden:
            outcome.whole = None


def _refuse_emptiness(recording: Recording) -> None:
    outputs = [value for place, value in recording.values.items() if not place.is_input]
    given = [*(recording.results or {}).values(), *outputs]
    if given and all(isinstance(each, torch.Tensor) and not each.numel() for each in given):
        raise ValueError("all that the port computed is empty, so there is nothing to compare")
