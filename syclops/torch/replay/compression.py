"""Giving the reference's weights the errors that a graph's own compression must cause."""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

import torch

from syclops.torch.recording import containers_of


class StoredWeight(NamedTuple):
    """How a graph stores one weight. Its values are never looked at."""

    scope: str  # the module of the node that uses it
    size: int
    bits: int | None = None  # None unless it is quantised
    groups: int = 1  # each has a scale of its own
    is_symmetric: bool = False
    # If the node quantises its input to 8 bits too: how many values share a scale. 0 means all.
    input_group: int | None = None

    @property
    def is_coarse(self) -> bool:
        return self.bits is not None and self.bits <= 4


@dataclasses.dataclass(frozen=True)
class Precision:
    """What a graph and its runtime state of themselves."""

    arithmetic: torch.dtype
    constants: torch.dtype  # that of most of its float constants
    weights: tuple[StoredWeight, ...] = ()

    def quantised_among(self, weights: Mapping[str, torch.Tensor]) -> dict[str, StoredWeight]:
        """Each pairs with the nearest of its size. Exporters rename weights, and move them."""
        nearest: dict[tuple[str, int], StoredWeight] = {}
        for stored in self.weights:
            for container in containers_of(stored.scope):
                nearest.setdefault((container, stored.size), stored)
        # A shared weight has several names, and the graph may go by any of them.
        matches: dict[int, list[tuple[str, int]]] = {}
        for name, weight in weights.items():
            keys = [(container, weight.numel()) for container in containers_of(name)]
            matches.setdefault(id(weight), []).extend(key for key in keys if key in nearest)
        found = {}
        for name, weight in weights.items():
            best = max(matches[id(weight)], key=lambda key: len(key[0]), default=None)
            if best and nearest[best].bits and weight.ndim > 1:
                found[name] = nearest[best]
        return found


def quantised(values: torch.Tensor, bits: int, groups: int, *, is_symmetric: bool) -> torch.Tensor:
    """Rounded to even steps, in runs of adjacent values that each span their own range."""
    if values.numel() % groups:
        groups = 1
    runs = values.float().reshape(groups, -1)
    low, high = runs.amin(1, keepdim=True).clamp(max=0), runs.amax(1, keepdim=True).clamp(min=0)
    span = 2 * torch.maximum(-low, high) if is_symmetric else high - low
    step: torch.Tensor = (span / (2**bits - 1)).clamp(min=torch.finfo(torch.float32).tiny)
    return (runs / step).round_().mul_(step).reshape(values.shape).to(values.dtype)


def quantised_weight(
    module: torch.nn.Module, weight: torch.Tensor, stored: StoredWeight
) -> torch.Tensor:
    assert stored.bits is not None
    # Groups run along the inputs, which these keep on their first axis.
    has_inputs_first = type(module).__name__ == "Conv1D" or getattr(module, "transposed", False)
    rows = weight.transpose(0, 1) if has_inputs_first else weight
    rows = quantised(rows, stored.bits, stored.groups, is_symmetric=stored.is_symmetric)
    return rows.transpose(0, 1) if has_inputs_first else rows


def with_quantised_input(
    group: int, module: torch.nn.Module, args: tuple[object, ...]
) -> tuple[object, ...]:
    """A hook."""
    if not args or not isinstance(args[0], torch.Tensor) or not args[0].is_floating_point():
        return args
    x = args[0]
    groups = x.numel() // min(group, x.shape[-1]) if group else 1
    if group and x.shape[-1] % group:
        groups = x.numel() // x.shape[-1]
    return quantised(x, 8, groups, is_symmetric=group > 0), *args[1:]
