"""Weights that are not the reference's, in modules whose results pass all the same.

Rounding may hide what they do, as beside a large bias, and a dead channel hides it too. A port may
also keep a weight in a form of its own, so only those that must mean the same are compared.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

import torch

from syclops.torch.models import has_statistics, modules_of, tensors_of
from syclops.torch.recording import containers_of, is_within
from syclops.torch.replay.reference_run import Check
from syclops.torch.verdict.choosing import Chosen
from syclops.torch.verdict.differences import are_alike, has_same_code, is_a_rounding_of
from syclops.torch.verdict.rounds import Round
from syclops.torch.verdict.weights import rightly_rounded, weight_check


def altered_weights(
    current: Round, chosen: Chosen, port: torch.nn.Module | None, settled: Collection[str]
) -> Iterator[Check]:
    """`settled` names the weights that are accounted for already."""
    recording, model = current.guide.recording, current.replay.reference.version.model
    modules, port_modules = modules_of(model), {} if port is None else modules_of(port)
    watched = {"", *current.replay.reference.seen_modules}
    passed_as_given = chosen.modules - _not_passed_as_given(current)
    port_weights = {} if port is None else _weights_by_owner(port, watched)
    for owner, weights in _weights_by_owner(model, watched).items():
        if owner not in passed_as_given or port_weights.get(owner, {}).keys() - weights.keys():
            continue
        theirs = {name: recording.weight(name) for name in weights}
        differing = [name for name in weights if not _is_kept(weights[name], theirs[name])]
        if _may_make_up_for_each_other(owner, weights, differing):
            continue
        for name in differing:
            reference, altered = weights[name].detach(), theirs[name]
            if altered is None or not are_alike(altered, reference):
                continue
            module = name.rpartition(".")[0]
            if name in settled or not chosen.has(module):
                continue
            readers = [each for each in containers_of(module) if is_within(each, owner)]
            is_same_code = all(
                each in port_modules and has_same_code(port_modules[each], modules[each])
                for each in readers
                if each in modules  # a shared module goes by its first name alone
            )
            if is_same_code or _is_damaged_copy(altered.detach().cpu(), reference.cpu()):
                trusted = rightly_rounded(reference, altered, recording.dtype)
                yield weight_check(name, altered, reference, trusted)


def _weights_by_owner(
    model: torch.nn.Module, watched: Collection[str]
) -> Mapping[str, dict[str, torch.Tensor]]:
    """A weight's owner is the nearest module around it whose output was seen."""
    modules, by_owner = modules_of(model), defaultdict[str, dict[str, torch.Tensor]](dict)
    for name, tensor in tensors_of(model).items():
        module = name.rpartition(".")[0]
        is_weight = isinstance(tensor, torch.nn.Parameter) or has_statistics(modules.get(module))
        if is_weight and tensor.is_floating_point():
            owner = next(each for each in containers_of(module) if each in watched)
            by_owner[owner][name] = tensor
    return by_owner


def _not_passed_as_given(current: Round) -> set[str]:
    """The modules that failed, or that the user allowed an error. Also those in which something
    was not followed, since a scale may have moved from one weight to another across that place."""
    amendments = current.guide.amendments
    places = [*amendments.places_left_out, *amendments.not_followed]
    places += [check.place for check in current.failures()]
    remade = {*amendments.modules_left_out, *(call.module for call in amendments.folded)}
    remade |= {place.call.module for place in places}
    allowed = {
        check.maker
        for check, judged in current.verdicts.items()
        if judged.pair and not judged.result.verdict.criteria.has_baseline
    }
    return allowed.union(*map(containers_of, remade))


def _is_kept(reference: torch.Tensor, port: torch.Tensor | None) -> bool:
    return port is not None and are_alike(port, reference) and is_a_rounding_of(reference, port)


def _may_make_up_for_each_other(
    owner: str, weights: Collection[str], differing: Collection[str]
) -> bool:
    """An LSTM's two biases may, or a batch norm's weight and variance. Those of a plain layer
    cannot."""
    own_names = {name.removeprefix(f"{owner}.") for name in weights}
    return len(differing) > 1 and own_names != {"weight", "bias"}


def _is_damaged_copy(port: torch.Tensor, reference: torch.Tensor) -> bool:
    """Whether most of what is not zero in it is the reference's, as in no other form it is."""
    if not port.float().any():
        return not (reference == 1).all()  # a norm may store its weight less one
    is_left = port != 0
    is_equal = port == reference.to(port.dtype)
    return 2 * int((is_equal & is_left).sum()) > int(is_left.sum())
