"""Weights that no input reached. A fault in one shows in no output, so they are compared directly."""

from typing import NamedTuple

import torch

from syclops.torch.models import plain_name, tensors_of
from syclops.torch.recording import Call, Place
from syclops.torch.replay.reference_run import Check
from syclops.torch.verdict.choosing import Chosen
from syclops.torch.verdict.differences import are_alike, is_a_rounding_of
from syclops.torch.verdict.rounds import Round


class Unreached(NamedTuple):
    reasons: dict[str, str]  # for each weight, what became of it
    checks: list[Check]  # for those that are more than rounded


def unreached_weights(
    current: Round, chosen: Chosen, baseline: torch.nn.Module | None
) -> Unreached:
    """`baseline` is the user's own, if there is one."""
    run, recording = current.replay.reference, current.guide.recording
    model, unreached = run.version.model, Unreached({}, [])
    tensors, baselines = tensors_of(model), {} if baseline is None else tensors_of(baseline)
    stored = {plain_name(name) for name in model.state_dict(keep_vars=True)}
    # The weights of these are not meant to be the reference's.
    remade = {
        place.call.module
        for place in current.guide.amendments.places_left_out
        if not place.is_input
    }
    extents = dict.fromkeys(run.dataflow.unreached_weights(), "no input reached it")
    extents |= dict.fromkeys(run.dataflow.partly_reached_weights(), "the inputs reached part of it")
    for name, extent in extents.items():
        module, _, own_name = name.rpartition(".")
        reference, port = tensors[name], recording.weight(name)
        if name not in stored or not reference.is_floating_point() or not chosen.has(module):
            continue
        if port is None or module in remade or not are_alike(port, reference):
            unreached.reasons[name] = f"{extent}, and it was not compared"
            continue
        unreached.reasons[name] = f"{extent}, so it was compared directly"
        if port.element_size() >= recording.dtype.itemsize and is_a_rounding_of(reference, port):
            continue
        trusted = baselines.get(name, reference)
        trusted = trusted if are_alike(trusted, reference) else reference
        dtype = max(recording.dtype, port.dtype, key=lambda each: each.itemsize)
        check = Check(
            Place(Call(module), False, own_name),
            module,
            port.detach().cpu(),
            reference.detach().cpu(),
        )
        check.baseline = trusted.detach().to("cpu", dtype if baseline is None else trusted.dtype)
        check.is_weight = True
        unreached.checks.append(check)
    return unreached
