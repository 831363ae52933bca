"""Weights that are not the reference's, in modules whose results pass all the same.

Rounding may hide what they do, as beside a large bias, and a dead channel hides it too. But a port
may also keep a weight in a form of its own, or two that make up for each other.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import torch
from torch import nn

from syclops.torch.models import modules_of, tensors_of
from syclops.torch.recording import containers_of
from syclops.torch.replay.reference_run import Check
from syclops.torch.verdict.choosing import Chosen
from syclops.torch.verdict.differences import are_alike, is_a_rounding_of
from syclops.torch.verdict.rounds import Round
from syclops.torch.verdict.weights import rightly_rounded, weight_check

# With other weights, each of these is another function. A subclass may have code of its own.
_PLAIN_LAYERS = (
    *(nn.Linear, nn.LayerNorm, nn.GroupNorm, nn.RMSNorm),
    *(nn.Conv1d, nn.Conv2d, nn.Conv3d),
    *(nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d),
)
_NEGLIGIBLE = 2**-16  # of a weight's typical size, as are the dead rows that float16 flushes


class Altered(NamedTuple):
    name: str
    check: Check
    must_agree: bool  # if not, the user is only told of it


def altered_weights(
    current: Round, chosen: Chosen, port: nn.Module | None, settled: Collection[str]
) -> Iterator[Altered]:
    """`settled` names the weights that are accounted for already."""
    recording, model = current.guide.recording, current.replay.reference.version.model
    modules, port_modules = modules_of(model), {} if port is None else modules_of(port)
    watched = {"", *current.replay.reference.seen_modules}
    passed_as_given = chosen.modules - _not_passed_as_given(current)
    for name, reference in tensors_of(model).items():
        module, _, own_name = name.rpartition(".")
        owner = next(each for each in containers_of(module) if each in watched)
        # A shared module goes by its first name alone.
        is_wanted = module in modules and chosen.has(module) and owner in passed_as_given
        if not is_wanted or name in settled or not reference.is_floating_point():
            continue
        altered = recording.weight(name)
        if altered is None or not are_alike(altered, reference):
            continue
        if is_a_rounding_of(reference, altered):
            continue
        layer, in_port = modules[module], port_modules.get(module)
        is_same_layer = type(in_port) is type(layer) and "forward" not in vars(in_port)
        if in_port is not None and not is_same_layer and _is_transposed(altered, reference):
            continue
        is_plain = own_name in ("weight", "bias") and any(
            type(layer).forward is plain.forward for plain in _PLAIN_LAYERS
        )
        has_same_form = is_same_layer or (
            _is_damaged_copy(altered, reference) and not _has_more_tensors(in_port, layer)
        )
        trusted = rightly_rounded(reference, altered, recording.dtype)
        check = weight_check(name, _without_trifles(altered, reference), reference, trusted)
        yield Altered(name, check, must_agree=is_plain and has_same_form and module == owner)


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


def _without_trifles(port: torch.Tensor, reference: torch.Tensor) -> torch.Tensor:
    wide = reference.detach().to(port.device, torch.float32)
    typical = wide.square().mean().sqrt().nan_to_num(nan=0, posinf=0)
    is_trifle = (port.detach().float() - wide).abs() < _NEGLIGIBLE * typical
    return torch.where(is_trifle, reference.detach().to(port), port.detach())


def _is_transposed(port: torch.Tensor, reference: torch.Tensor) -> bool:
    return (
        port.shape == reference.shape[::-1]
        and port.ndim == 2
        and is_a_rounding_of(reference.T, port)
    )


def _has_more_tensors(port: nn.Module | None, reference: nn.Module) -> bool:
    """What a weight lacks may be in another, as outliers are."""
    return port is not None and bool(tensors_of(port).keys() - tensors_of(reference).keys())


def _is_damaged_copy(port: torch.Tensor, reference: torch.Tensor) -> bool:
    """Whether most of what is not zero in it is the reference's, as in no other form it is."""
    is_left = port != 0
    if not is_left.any():
        return not (reference == 1).all()  # a norm may store its weight less one
    is_equal = port == reference.to(port.device, port.dtype)
    return 2 * int((is_equal & is_left).sum()) > int(is_left.sum())
