"""Pairing the values of a graph with the tensors that the reference's modules take and give.

Scopes and shapes decide, and values only break ties. A wrong pair cannot hide a fault, since all
that is paired is then judged.
"""

from collections.abc import Mapping

import torch

from syclops.torch.models import has_weights, modules_of
from syclops.torch.recording import Place, containers_of
from syclops.torch.replay import fills
from syclops.torch.values import kind_of
from syclops.torch.watchers.graph import Value
from syclops.torch.watchers.scopes import Boundary

# Of a distance, over the size of the reference's tensor. Unrelated ones are at 1.4 or so.
_NEAR = 0.5


def pair_values(
    seen: Mapping[Place, torch.Tensor],
    values: Mapping[Value, torch.Tensor],
    boundaries: Mapping[str, Boundary],
    model: torch.nn.Module,
) -> dict[Place, Value]:
    """`seen` is from a free run of the reference. A tensor that is handed on is one object."""
    groups: dict[tuple[str, bool, object], list[Place]] = {}
    for place, tensor in seen.items():
        groups.setdefault((place.call.module, place.is_input, _form(tensor)), []).append(place)
    modules = modules_of(model)
    # The graph has folded such a module into a neighbour, so it never holds its output.
    folded_away = {
        id(tensor)
        for place, tensor in seen.items()
        if not place.is_input
        and place.call.module not in boundaries
        and has_weights(modules[place.call.module])
    }
    makers: dict[Value, set[str]] = {}
    for module, boundary in boundaries.items():
        for value in boundary.exits:
            makers.setdefault(value, set()).add(module)
    paired: dict[Place, Value] = {}
    outputs: set[Value] = set()
    by_tensor: dict[int, Value] = {}
    # Outputs first, and those of inner modules before their containers'.
    for module, is_input, form in sorted(groups, key=lambda key: (key[1], -key[0].count("."))):
        boundary = boundaries.get(module, Boundary())
        offered = boundary.entries if is_input else boundary.exits
        candidates = [
            value for value in offered if value in values and _form(values[value]) == form
        ]
        places = groups[module, is_input, form]
        if is_input:
            # An optimiser may share a step of one module with another, as between two norms.
            around = set(containers_of(module))
            candidates = [v for v in candidates if v in outputs or makers.get(v, set()) <= around]
        handed_on = {
            p: by_tensor[id(seen[p])] for p in places if by_tensor.get(id(seen[p])) in candidates
        }
        others = {place: seen[place] for place in places if place not in handed_on}
        spare = {value: values[value] for value in candidates if value not in handed_on.values()}
        found = _assign(others, spare)
        paired |= handed_on | found
        if not is_input:
            outputs.update(found.values())
            by_tensor |= {id(seen[place]): value for place, value in found.items()}
    return {
        place: value
        for place, value in paired.items()
        if not (place.is_input and id(seen[place]) in folded_away)
        and not _is_masked_early(place, values[value], seen[place])
    }


def _is_masked_early(place: Place, value: torch.Tensor, own: torch.Tensor) -> bool:
    """A module may hand on a bias that the graph has only with the mask applied."""
    is_main = place.path in ("", "0")
    has_fills = [fills.is_fill(fills.lowest(each), each.dtype) for each in (value, own)]
    return not is_main and has_fills == [True, False]


def _form(tensor: torch.Tensor) -> object:
    return tensor.shape, kind_of(tensor)


def _assign(
    wanted: dict[Place, torch.Tensor], offered: dict[Value, torch.Tensor]
) -> dict[Place, Value]:
    """All have one shape, and are in the order in which they were made."""
    if len(wanted) == len(offered) == 1:
        return dict(zip(wanted, offered))
    paired: dict[Place, Value] = {}
    # A few elements tell near from far, and a loop of many calls has many pairs to try.
    samples = torch.cat(
        [_sample(tensor) for tensor in [*wanted.values(), *offered.values()]] or [torch.ones(0, 1)]
    )
    ours, theirs = samples[: len(wanted)], samples[len(wanted) :]
    distances = torch.cdist(ours, theirs) / ours.norm(dim=1, keepdim=True).clamp(min=1e-30)
    places, candidates, taken = list(wanted), list(offered), set()
    # The calls of a shared layer may give values that are nearer to each other than to the graph's.
    if len(places) == len(candidates) > 0:
        in_order, nearest = distances.diagonal(), distances.amin(1)
        if bool((in_order <= 2 * nearest).all()):
            return dict(zip(places, candidates))
    near = (distances < _NEAR).nonzero()
    for row, column in near[distances[near[:, 0], near[:, 1]].argsort(stable=True)].tolist():
        if places[row] not in paired and column not in taken:
            paired[places[row]] = candidates[column]
            taken.add(column)
    # The rest are faulty, or come after a fault.
    places = [place for place in places if place not in paired]
    candidates = [value for column, value in enumerate(candidates) if column not in taken]
    if len(places) == len(candidates):
        return paired | dict(zip(places, candidates))
    is_one_call = len({place.call for place in wanted}) == 1
    if is_one_call and places and candidates and not paired and not places[0].is_input:
        return {places[0]: candidates[-1]}
    return paired


def _sample(tensor: torch.Tensor) -> torch.Tensor:
    flat = tensor.flatten()
    sample = flat[:: len(flat) // 4096 | 1]
    return (
        (sample.real if sample.is_complex() else sample)
        .double()
        .nan_to_num()
        .clamp(-1e4, 1e4)[None]
    )
