"""Pairing tensors whose names tell nothing.

Each is read once, into 64 sums over the classes of its last two indices modulo 8. Sums are linear,
so close tensors have close sketches, and a transposed tensor has the transposed sketch.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape, box_shape, boxes
from syclops.files.tensors import Tensor
from syclops.sums.functions import group_sum

_SIDE, _BOX = 8, 1 << 20
# A partner is at most this far, relative to the sketch's size, and any rival 4 times as far.
_NEAR, _CLEARLY = 0.5, 4


class Match(NamedTuple):
    actual: str
    expected: str
    is_transposed: bool
    is_ambiguous: bool


def match_values(
    actual: Mapping[str, Tensor], expected: Mapping[str, Tensor], device: Any
) -> Iterator[Match]:
    groups: dict[Shape, tuple[list[str], list[str]]] = {}
    for side, tensors in enumerate((actual, expected)):
        for name, tensor in tensors.items():
            key = (*tensor.shape[:-2], *sorted(tensor.shape[-2:]))
            groups.setdefault(key, ([], []))[side].append(name)
    for own, theirs in groups.values():
        if own and theirs:
            sides = {n: actual[n] for n in own}, {n: expected[n] for n in theirs}
            yield from _match_group(*sides, device)


def _match_group(
    actual: dict[str, Tensor], expected: dict[str, Tensor], device: Any
) -> Iterator[Match]:
    """Tensors of one shape, but for the order of the last two axes."""
    own, theirs = (np.stack([_sketch(t, device) for t in s.values()]) for s in (actual, expected))
    largest = max(abs(own).max(), abs(theirs).max()) or 1
    own, theirs = own / largest, theirs / largest
    shape = next(iter(actual.values())).shape
    is_square = len(shape) > 1 and shape[-1] == shape[-2]
    ways = np.stack([own, own.transpose(0, 2, 1)] if is_square else [own])
    # For each expected tensor, the two least distances to an actual one so far.
    nearest, choices = np.full((2, len(theirs)), np.inf), []
    for index in range(len(own)):
        by_way = np.square(theirs - ways[:, index, None]).sum((2, 3)) ** 0.5
        distances = by_way.min(0)
        nearest = np.minimum(nearest, [distances, np.maximum(distances, nearest[0])])
        best, second = int(distances.argmin()), np.partition([*distances, np.inf], 1)[1]
        choices.append((best, distances[best], second, bool(by_way[:, best].argmin())))
    names = list(expected)
    for (name, tensor), (best, distance, second, is_turned) in zip(actual.items(), choices):
        if distance <= _NEAR * np.linalg.norm(theirs[best]):
            is_clear = distance == nearest[0, best] < min(second, nearest[1, best]) / _CLEARLY
            is_transposed = is_turned or tensor.shape != expected[names[best]].shape
            yield Match(name, names[best], is_transposed, not is_clear)


def _sketch(tensor: Tensor, device: Any) -> NDArray[np.float64]:
    """That of the tensor with its longer axis last."""
    sums = np.zeros(_SIDE**2)
    for box in boxes(tensor.shape, _BOX):
        places = np.ix_(*(np.arange(run.start, run.stop) for run in box))
        if len(box) > 1:
            labels = places[-2] % _SIDE * _SIDE + places[-1] % _SIDE
        else:
            labels = places[0] % _SIDE**2 if box else np.zeros((), np.int64)
        values, labels = tensor.read(box).array, np.broadcast_to(labels, box_shape(box))
        part = group_sum(values, labels, sums.size, dtype="float64", device=device)
        sums += np.nan_to_num(np.asarray(part), posinf=0, neginf=0)
    sketch = sums.reshape(_SIDE, _SIDE)
    return sketch.T if len(tensor.shape) > 1 and tensor.shape[-2] > tensor.shape[-1] else sketch
