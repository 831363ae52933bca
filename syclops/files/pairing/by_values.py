"""Pairing tensors whose names tell nothing.

Each is read once, into 64 sums over the classes of its last two indices modulo 8. Sums are linear,
so close tensors have close sketches, and a transposed tensor has the transposed sketch.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Box, Shape, box_shape, boxes
from syclops.files.io.tensors import Tensor
from syclops.sums.functions import group_sum
from syclops.typing import DeviceChoice

_SIDE = 8
_BOX_ELEMENTS = 1 << 20
_NEAR = 0.5  # a partner is at most so far, relative to its sketch's size
_CLEARLY = 4  # and any rival is so many times as far


class Match(NamedTuple):
    actual: str
    expected: str
    is_transposed: bool
    is_ambiguous: bool


def match_values(
    actual: Mapping[str, Tensor], expected: Mapping[str, Tensor], device: DeviceChoice
) -> Iterator[Match]:
    expected_groups = _by_shape(expected)
    for shape, group in _by_shape(actual).items():
        if shape in expected_groups:
            yield from _match_group(group, expected_groups[shape], device)


def _by_shape(tensors: Mapping[str, Tensor]) -> dict[Shape, dict[str, Tensor]]:
    """Groups of one shape, but for the order of the last two axes."""
    groups: dict[Shape, dict[str, Tensor]] = {}
    for name, tensor in tensors.items():
        # The last axis of a complex tensor holds its parts, and must stay last.
        last_axes = (*tensor.shape[-2:], -1) if tensor.is_complex else sorted(tensor.shape[-2:])
        groups.setdefault((*tensor.shape[:-2], *last_axes), {})[name] = tensor
    return groups


class _Nearest(NamedTuple):
    """The expected tensor that is nearest to an actual one."""

    number: int
    distance: float
    runner_up_distance: float
    is_turned: bool


def _match_group(
    actual: dict[str, Tensor], expected: dict[str, Tensor], device: DeviceChoice
) -> Iterator[Match]:
    sketches = np.stack([_sketch(tensor, device) for tensor in actual.values()])
    targets = np.stack([_sketch(tensor, device) for tensor in expected.values()])
    scale = max(abs(sketches).max(), abs(targets).max()) or 1  # so that no square overflows
    sketches, targets = sketches / scale, targets / scale
    first = next(iter(actual.values()))
    is_square = len(first.shape) > 1 and first.shape[-1] == first.shape[-2] and not first.is_complex

    # For each expected tensor, the two least distances to an actual one.
    least, second_least = np.full(len(targets), np.inf), np.full(len(targets), np.inf)
    choices = []
    for sketch in sketches:
        ways = np.stack([sketch, sketch.T] if is_square else [sketch])
        distances_by_way = np.sqrt(np.square(targets - ways[:, None]).sum(axis=(2, 3)))
        distances = distances_by_way.min(axis=0)
        second_least = np.minimum(second_least, np.maximum(least, distances))
        least = np.minimum(least, distances)
        number = int(distances.argmin())
        runner_up = np.delete(distances, number).min(initial=np.inf)
        is_turned = bool(distances_by_way[:, number].argmin())
        choices.append(_Nearest(number, distances[number], runner_up, is_turned))

    expected_names = list(expected)
    for (name, tensor), nearest in zip(actual.items(), choices):
        if nearest.distance > _NEAR * np.linalg.norm(targets[nearest.number]):
            continue
        partner = expected_names[nearest.number]
        is_mutual = nearest.distance == least[nearest.number]
        rival_distance = min(nearest.runner_up_distance, second_least[nearest.number])
        is_clear = is_mutual and nearest.distance < rival_distance / _CLEARLY
        is_transposed = nearest.is_turned or tensor.shape != expected[partner].shape
        yield Match(name, partner, is_transposed, is_ambiguous=not is_clear)


def _sketch(tensor: Tensor, device: DeviceChoice) -> NDArray[np.float64]:
    """That of the tensor with its longer axis last."""
    sums = np.zeros(_SIDE**2)
    for box in boxes(tensor.shape, _BOX_ELEMENTS):
        values = tensor.read(box).array
        part = group_sum(values, _classes(box), sums.size, dtype="float64", device=device)
        sums += np.nan_to_num(part, posinf=0, neginf=0)
    sketch = sums.reshape(_SIDE, _SIDE)
    is_tall = len(tensor.shape) > 1 and tensor.shape[-2] > tensor.shape[-1]
    return sketch.T if is_tall else sketch


def _classes(box: Box) -> NDArray[np.int64]:
    """For each element of a box, the sum that it goes into."""
    indices = [np.arange(run.start, run.stop) for run in box[-2:]]
    match indices:
        case [rows, columns]:
            classes = (rows[:, None] % _SIDE) * _SIDE + columns % _SIDE
        case [places]:
            classes = places % _SIDE**2
        case _:
            classes = np.zeros((), np.int64)
    return np.broadcast_to(classes, box_shape(box))
