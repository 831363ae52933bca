"""Honest ports that fail when they are followed at every place, and how they are judged instead.

Each kind of revision is tried in one more replay, and is kept only where that bears it out.
"""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch

from syclops.comparison.diagnose.probe import CLEARLY
from syclops.torch.models import modules_of
from syclops.torch.recording import WHOLE_MODEL, Call, Kind, Place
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


def revised(current: Round, play: Callable[[Guide], Round]) -> Round:
    for propose in _PROPOSERS:
        revisions = list(propose(current))
        if not revisions:
            continue
        trial = play(_guide_with(current, revisions))
        has_stopped = trial.replay.reference.error is not None
        kept = [each for each in revisions if not has_stopped and each.is_borne_out(trial)]
        if len(kept) == len(revisions):
            current = trial
        elif kept:
            del trial
            current = play(_guide_with(current, kept))
    return current


def _guide_with(current: Round, revisions: list[Revision]) -> Guide:
    return functools.reduce(amended, [each.amendments for each in revisions], current.guide)


def _seen_choices(current: Round) -> Iterator[Revision]:
    for decision, indices in ties.seen_in_the_port(current):
        yield Revision(Amendments(choices={decision: indices}), lambda trial: True)


def _unseen_choices(
    guess: Callable[[Round], Iterator[ties.Proposal]], current: Round
) -> Iterator[Revision]:
    for decision, indices in dict(guess(current)).items():
        is_borne_out = functools.partial(_leads_to_passes, decision)
        yield Revision(Amendments(choices={decision: indices}), is_borne_out)


def _leads_to_passes(source: object, trial: Round) -> bool:
    return trial.all_pass(trial.dependents(source))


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
    """The call with weights that takes the value, if the port lacks it or it does nothing there."""
    modules, values = (
        modules_of(current.replay.reference.version.model),
        current.guide.recording.values,
    )
    for call in check.receivers:
        module = modules[call.module]
        has_weights = bool([*module.parameters(recurse=False), *module.buffers(recurse=False)])
        output = values.get(Place(call, False, ""))
        is_idle = output is None or (
            isinstance(check.actual, torch.Tensor) and has_same_bits(output, check.actual)
        )
        if has_weights and is_idle and call not in current.guide.amendments.folded:
            return call
    return None


def _is_a_fold(follower: Call, trial: Round) -> bool:
    """If what comes after it passes, it is a fold even if it is a faulty one."""
    together = [
        check
        for check in trial.verdicts
        if check.place.call == follower and not check.place.is_input
    ]
    if not together or together[0].lead is None:
        return False
    return trial.all_pass(together) or _leads_to_passes(together[0].place, trial)


def _undone_differences(current: Round) -> Iterator[Revision]:
    """A value may differ by something that its users make up for, or do not look at."""
    failures, taken = set(current.failures()), set[Check]()
    for check in current.failures():
        users = current.dependents(check.place)
        may_be_idle = check.place.is_input and (check.is_mask or not users)
        is_followed = check.lead is not None and check.place.call != WHOLE_MODEL
        if not is_followed or check in taken or not (may_be_idle or failures.intersection(users)):
            continue
        taken.update(users)
        repeats = dict.fromkeys(check.repeats, UNDONE)
        amendments = Amendments(places_left_out=repeats, not_followed={check.place: UNDONE})
        if _may_differ(current, check):
            amendments = Amendments(places_left_out={check.place: UNDONE, **repeats})
        errors = (
            {}
            if may_be_idle
            else {user.place: _error(current, user) for user in failures.intersection(users)}
        )
        yield Revision(amendments, functools.partial(_is_undone, check.place, errors))


def _may_differ(current: Round, check: Check) -> bool:
    """Otherwise it still fails, and it is only spared a second failure."""
    recording = current.guide.recording
    if check.place.is_input or recording.kind is Kind.GRAPH:  # its pairing is our own guess
        return True
    module = modules_of(current.replay.reference.version.model)[check.maker]
    own_names = [name for name, _ in module.named_parameters(check.maker)]
    if recording.kind is Kind.DUMP or not own_names:
        return False
    is_missing = any(recording.weight(name) is None for name in own_names)
    return is_missing or any(
        differing_tensors(dict(module.named_parameters(check.maker)), recording)
    )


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
    _seen_choices,
    functools.partial(_unseen_choices, ties.made_by_the_baseline),
    functools.partial(_unseen_choices, ties.runners_up),
    _folds,
    _undone_differences,
]
