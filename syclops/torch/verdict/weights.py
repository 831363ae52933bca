"""Weights that no input reached. A fault there shows in no output, so they are compared as such."""

from typing import NamedTuple

import torch

from syclops.torch.models import modules_of, plain_name, tensors_of
from syclops.torch.recording import Call, Place
from syclops.torch.replay.reference_run import Check
from syclops.torch.verdict.choosing import Chosen
from syclops.torch.verdict.differences import are_alike, is_a_rounding_of
from syclops.torch.verdict.rounds import Round

_NOT_AT_ALL, _IN_PART = "no input reached it", "the inputs reached part of it"


class Unreached(NamedTuple):
    reasons: dict[str, str]  # for each weight, what became of it
    checks: list[Check]  # for those that are more than rounded


def unreached_weights(
    current: Round, chosen: Chosen, baseline: torch.nn.Module | None
) -> Unreached:
    """`baseline` is the user's own, if there is one."""
    recording, unreached = current.guide.recording, Unreached({}, [])
    tensors = tensors_of(current.replay.reference.version.model)
    baselines = {} if baseline is None else tensors_of(baseline)
    # The weights of these are not meant to be the reference's.
    remade = {p.call.module for p in current.guide.amendments.places_left_out if not p.is_input}
    for name, extent in _extents(current).items():
        module = name.rpartition(".")[0]
        if not chosen.has(module):
            continue
        reference, port = tensors[name].detach(), recording.weight(name)
        unreached.reasons[name] = f"{extent}, and it was not compared"
        if port is None or module in remade or not are_alike(port, reference):
            continue
        if port.itemsize < recording.dtype.itemsize or not is_a_rounding_of(reference, port):
            trusted = baselines.get(name)
            if trusted is None or not are_alike(trusted, reference):
                trusted = rightly_rounded(reference, port, recording.dtype)
            if extent == _IN_PART and _has_another_form(port.cpu(), trusted.cpu()):
                continue
            unreached.checks.append(weight_check(name, port, reference, trusted))
        unreached.reasons[name] = f"{extent}, so it was compared directly"
    return unreached


def rightly_rounded(
    reference: torch.Tensor, port: torch.Tensor, main_dtype: torch.dtype
) -> torch.Tensor:
    """A weight may be wider than the port's main precision, but not narrower."""
    return reference.to(max(main_dtype, port.dtype, key=lambda dtype: dtype.itemsize))


def weight_check(
    name: str, port: torch.Tensor, reference: torch.Tensor, trusted: torch.Tensor
) -> Check:
    module, _, own_name = name.rpartition(".")
    actual, expected, baseline = (each.detach().cpu() for each in (port, reference, trusted))
    place = Place(Call(module), False, own_name)
    return Check(place, module, actual, expected, baseline=baseline, is_weight=True)


def _extents(current: Round) -> dict[str, str]:
    run = current.replay.reference
    model = run.version.model
    modules, tensors = modules_of(model), tensors_of(model)
    # Some code computes with all the experts of one tensor, and gives zeros to those not chosen.
    stacks = [
        name
        for name, tensor in tensors.items()
        if tensor.ndim == 3 and len(tensor) > 1 and run.leader.choices
        if not hasattr(modules.get(name.rpartition(".")[0]), "kernel_size")
    ]
    extents = dict.fromkeys([*stacks, *run.dataflow.partly_reached_weights()], _IN_PART)
    extents |= dict.fromkeys(run.dataflow.unreached_weights(), _NOT_AT_ALL)
    stored = {plain_name(name) for name in model.state_dict(keep_vars=True)}
    return {
        name: extent
        for name, extent in extents.items()
        if name in stored and tensors[name].is_floating_point()
    }


def _has_another_form(port: torch.Tensor, trusted: torch.Tensor) -> bool:
    """The part that was reached has been judged by its results. If that differs too, the port keeps
    this weight in a form of its own, such as with a scale folded in."""
    is_equal = (port == trusted.to(port.dtype)) & (port != 0)
    return 2 * int(is_equal.reshape(len(port), -1).sum(1).max()) < port[0].numel()
