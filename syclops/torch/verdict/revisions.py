"""Honest ports that fail when they are followed at every place, and how they are judged instead.

Each kind of revision is tried in one more replay, and is kept only where that bears it out.
"""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch

from syclops.comparison.diagnose.probe import CLEARLY
from syclops.torch.models import has_weights, modules_of
from syclops.torch.recording import Call, Kind, Place, Recording, containers_of
from syclops.torch.replay.amendments import Amendments
from syclops.torch.replay.reference_run import Check, Guide
from syclops.torch.replay.replayer import amended
from syclops.torch.state import has_same_bits
from syclops.torch.verdict import ties
from syclops.torch.verdict.differences import differing_tensors
from syclops.torch.verdict.rounds import Round

UNDONE = "it differs, but what uses it agrees all the same"


class Revision(NamedTuple):
    amendments: Amendments
    is_borne_out: Callable[[Round], bool]


def last_round(guide: Guide, play_once: Callable[[Guide], Round]) -> Round:
    """The first, or that with all the revisions that were borne out."""

    def with_seen_choices(current: Round) -> Round:
        choices = dict(ties.seen_in_the_port(current))
        return (
            play_once(amended(current.guide, Amendments(choices=choices))) if choices else current
        )

    def play(revisions: list[Revision]) -> Round:
        amendments = [each.amendments for each in revisions]
        return with_seen_choices(play_once(functools.reduce(amended, amendments, current.guide)))

    current = with_seen_choices(play_once(guide))
    for propose in _PROPOSERS:
        revisions = list(propose(current))
        if not revisions:
            continue
        trial = play(revisions)
        has_stopped = trial.replay.reference.error is not None
        kept = [each for each in revisions if not has_stopped and each.is_borne_out(trial)]
        if len(kept) == len(revisions):
            current = trial
        del trial  # a round holds copies of every activation
        if 0 < len(kept) < len(revisions):
            current = play(kept)
    return current


def _unseen_choices(
    guess: Callable[[Round], Iterator[ties.Proposal]], current: Round
) -> Iterator[Revision]:
    for decision, indices in dict(guess(current)).items():
        is_borne_out = functools.partial(_leads_to_passes, decision)
        yield Revision(Amendments(choices={decision: indices}), is_borne_out)


def _leads_to_passes(source: object, trial: Round) -> bool:
    return trial.all_pass(trial.dependents(source))


def _reordered_calls(current: Round) -> Iterator[Revision]:
    """A module may be given its inputs in another order, as a shared encoder its two texts."""
    values, reordered = current.guide.recording.values, set[str]()
    counts = current.guide.recording.call_counts
    for check in current.failures():
        place, expected, module = check.place, check.expected, check.place.call.module
        if not place.is_input or module in reordered or not isinstance(expected, torch.Tensor):
            continue
        calls = [Call(module, number) for number in range(counts.get(module, 0))]
        given = [values.get(place._replace(call=call)) for call in calls if call != place.call]
        if any(each is not None and _is_near(each, expected) for each in given):
            reordered.add(module)
    modules = modules_of(current.replay.reference.version.model)
    within = [name for name in modules if reordered.intersection(containers_of(name))]
    if within:
        amendments = Amendments(modules_left_out=dict.fromkeys(within, "called in another order"))
        yield Revision(amendments, lambda trial: not trial.failures())


def _is_near(actual: torch.Tensor, expected: torch.Tensor) -> bool:
    if actual.shape != expected.shape or expected.is_complex():
        return False
    return bool(torch.dist(actual.double(), expected.double()) <= expected.double().norm() / 16)


def _folds(current: Round) -> Iterator[Revision]:
    """A module's output may be that of the next, as when batch norm is folded into it."""
    for check in current.failures():
        if check.place.is_input or current.all_pass(current.dependents(check.place)):
            continue
        if follower := _emptied_receiver(current, check):
            reason = f"{follower.module} is folded into it"
            left_out = dict.fromkeys([check.place, *check.repeats], reason)
            amendments = Amendments(places_left_out=left_out, folded={follower: check.place})
            yield Revision(amendments, functools.partial(_is_a_fold, follower))


def _emptied_receiver(current: Round, check: Check) -> Call | None:
    """The call that takes the value, if the port has lost its weights and does nothing there."""
    modules, recording = modules_of(current.replay.reference.version.model), current.guide.recording
    for call in check.receivers:
        module = modules[call.module]
        if not has_weights(module) or call in current.guide.amendments.folded:
            continue
        output = recording.values.get(Place(call, False, ""))
        if output is None:
            return call
        is_idle = isinstance(check.actual, torch.Tensor) and has_same_bits(output, check.actual)
        if is_idle and _lacks_weights(recording, call.module, module):
            return call
    return None


def _lacks_weights(recording: Recording, name: str, module: torch.nn.Module) -> bool:
    own_names = [own for own, _ in [*module.named_parameters(name), *module.named_buffers(name)]]
    return any(recording.weight(own) is None for own in own_names)


def _is_a_fold(follower: Call, trial: Round) -> bool:
    """If what comes after it passes, it is a fold even if it is a faulty one."""
    for check in trial.verdicts:
        if check.place.call == follower and not check.place.is_input and check.lead:
            return trial.all_pass([check]) or _leads_to_passes(check.place, trial)
    return False


def _undone_differences(current: Round) -> Iterator[Revision]:
    """A value may differ by something that its users make up for, or do not look at."""
    failures, taken = set(current.failures()), set[Check]()
    for check in current.failures():
        users = current.dependents(check.place)
        may_be_idle = check.place.is_input and (
            check.is_mask or not users or _skips_a_step(current, check)
        )
        failing_users = set() if may_be_idle else failures.intersection(users)
        if check.lead is None or check in taken or not (may_be_idle or failing_users):
            continue
        taken.update(users)
        repeats = dict.fromkeys(check.repeats, UNDONE)
        amendments = Amendments(places_left_out=repeats, not_followed={check.place: UNDONE})
        if _may_differ(current, check):
            amendments = Amendments(places_left_out={check.place: UNDONE, **repeats})
        errors = {user.place: _error(current, user) for user in failing_users}
        yield Revision(amendments, functools.partial(_is_undone, check.place, errors))


def _skips_a_step(current: Round, check: Check) -> bool:
    """A graph may have fused the step before a module into it, as ReLU into ReLU6."""
    recording = current.guide.recording
    return recording.kind is Kind.GRAPH and any(
        not place.is_input and recording.values.get(place) is check.actual
        for place in check.sources
        if isinstance(place, Place)
    )


def _may_differ(current: Round, check: Check) -> bool:
    """Otherwise it still fails, and is only spared a second failure."""
    recording = current.guide.recording
    # An input may follow another convention, and the pairing of a graph is our own guess.
    if check.place.is_input or recording.kind is Kind.GRAPH:
        return True
    if recording.kind is Kind.DUMP:
        return False
    # An output may if its module has other weights, since they may have been folded.
    module = modules_of(current.replay.reference.version.model)[check.maker]
    weights = dict(module.named_parameters(check.maker))
    is_missing = any(recording.weight(name) is None for name in weights)
    return is_missing or any(differing_tensors(weights, recording))


def _is_undone(place: Place, errors_before: dict[Place, float], trial: Round) -> bool:
    """Two errors that merely pass together, each near its limit, do not undo each other."""
    users = trial.dependents(place)
    return trial.all_pass(users) and all(
        _error(trial, user) * CLEARLY <= errors_before[user.place]
        for user in users
        if user.place in errors_before
    )


def _error(current: Round, check: Check) -> float:
    rmse = current.verdicts[check].result.rmse
    return float("inf") if rmse is None else rmse


_PROPOSERS: list[Callable[[Round], Iterator[Revision]]] = [
    functools.partial(_unseen_choices, ties.made_by_the_baseline),
    functools.partial(_unseen_choices, ties.runners_up),
    _reordered_calls,
    _folds,
    _undone_differences,
]
