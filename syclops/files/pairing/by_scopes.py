"""Pairing weights that lost their names in an export, by the modules that its nodes came from."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from syclops._arrays.axes import Shape
from syclops.files.contents import Usage
from syclops.files.io.tensors import Tensor

_DEEPEST_WRAPPER = 4


class Weight(NamedTuple):
    """A tensor whose name the other side lacks."""

    tensor: Tensor
    usage: Usage | None

    @property
    def kind(self) -> Shape:
        """Its shape, but for the order of the last two axes."""
        shape = self.tensor.shape
        # The last axis of a complex tensor holds its parts, and must stay last.
        last_axes = (*shape[-2:], -1) if self.tensor.is_complex else sorted(shape[-2:])
        return (*shape[:-2], *last_axes)

    @property
    def is_square(self) -> bool:
        shape = self.tensor.shape
        return len(shape) > 1 and shape[-1] == shape[-2] and not self.tensor.is_complex

    @property
    def is_turned(self) -> bool:
        """Whether it must be transposed to lie as all others of its kind are then taken to."""
        if self.is_square:  # only its graph can tell
            return self.usage is not None and self.usage.is_transposed
        shape = self.tensor.shape
        return len(shape) > 1 and shape[-2] > shape[-1] and not self.tensor.is_complex


def match_scopes(
    actual: Mapping[str, Weight], expected: Mapping[str, Weight]
) -> Iterator[tuple[str, str]]:
    """Pairs of names. Each is the only weight of its kind in a module that both sides have."""
    firsts, seconds = _by_module(actual), _by_module(expected)
    # One side may lie in a wrapper, whose name then starts each of its paths.
    candidates = set(_with_wrapper(firsts, seconds))
    candidates |= {(first, second) for second, first in _with_wrapper(seconds, firsts)}
    exact = {(first, second) for first, second in candidates if first == second}
    settled = {first for first, _ in exact}
    loose = [pair for pair in candidates if not settled.intersection(pair)]
    claims = Counter(first for first, _ in loose), Counter(second for _, second in loose)
    unique = [pair for pair in loose if claims[0][pair[0]] == claims[1][pair[1]] == 1]
    for first, second in sorted([*exact, *unique]):
        match firsts[first], seconds[second]:
            case [one], [other] if _has_scope(actual[one]) or _has_scope(expected[other]):
                yield one, other


_Place = tuple[str, Shape]  # the path of a module, and a kind of weight


def _has_scope(weight: Weight) -> bool:
    return bool(weight.usage and weight.usage.scope)


def _by_module(weights: Mapping[str, Weight]) -> dict[_Place, list[str]]:
    by_module: dict[_Place, list[str]] = {}
    for name, weight in weights.items():
        module = weight.usage.scope if weight.usage else name.rpartition(".")[0]
        if module:
            by_module.setdefault((module, weight.kind), []).append(name)
    return by_module


def _with_wrapper(
    longer: Mapping[_Place, list[str]], shorter: Mapping[_Place, list[str]]
) -> Iterator[tuple[_Place, _Place]]:
    """Each place of `longer`, with those of `shorter` whose paths its own ends in."""
    for module, kind in longer:
        steps = module.split(".")
        for skipped in range(min(len(steps), _DEEPEST_WRAPPER + 1)):
            place = ".".join(steps[skipped:]), kind
            if place in shorter:
                yield (module, kind), place
