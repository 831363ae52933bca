"""Pairing tensors whose names tell nothing.

Each is read once, into 64 sums over the classes of its last two indices modulo 8. Sums are linear,
so close tensors have close sketches, and a transposed tensor has the transposed sketch.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Box, Shape, box_shape, boxes
from syclops.files.pairing.by_scopes import Weight
from syclops.sums.functions import group_sum
from syclops.typing import DeviceChoice

_SIDE = 8
_BOX_ELEMENTS = 1 << 20
_NEAR = 0.5  # a partner is at most so far, relative to its sketch's size
_CLEARLY = 4  # and any rival is so many times as far


class Match(NamedTuple):
    actual: str
    expected: str
    is_ambiguous: bool
    # Whether a side has others of its shape, with which it may have changed places unseen.
    has_rivals: bool


def match_values(
    actual: Mapping[str, Weight], expected: Mapping[str, Weight], device: DeviceChoice
) -> Iterator[Match]:
    expected_groups = _by_kind(expected)
    for kind, group in _by_kind(actual).items():
        if kind in expected_groups:
            yield from _match_group(group, expected_groups[kind], device)


def _by_kind(weights: Mapping[str, Weight]) -> dict[Shape, dict[str, Weight]]:
    groups: dict[Shape, dict[str, Weight]] = {}
    for name, weight in weights.items():
        groups.setdefault(weight.kind, {})[name] = weight
    return groups


class _Nearest(NamedTuple):
    """The expected tensor that is nearest to an actual one."""

    number: int
    distance: float
    runner_up_distance: float


def _match_group(
    actual: dict[str, Weight], expected: dict[str, Weight], device: DeviceChoice
) -> Iterator[Match]:
    sketches = np.stack([_sketch(weight, device) for weight in actual.values()])
    targets = np.stack([_sketch(weight, device) for weight in expected.values()])
    scale = max(abs(sketches).max(), abs(targets).max()) or 1  # so that no square overflows
    sketches, targets = sketches / scale, targets / scale

    # For each expected tensor, the two least distances to an actual one.
    least, second_least = np.full(len(targets), np.inf), np.full(len(targets), np.inf)
    choices = []
    for sketch in sketches:
        distances = np.sqrt(np.square(targets - sketch).sum(axis=(1, 2)))
        second_least = np.minimum(second_least, np.maximum(least, distances))
        least = np.minimum(least, distances)
        number = int(distances.argmin())
        runner_up = np.delete(distances, number).min(initial=np.inf)
        choices.append(_Nearest(number, distances[number], runner_up))

    expected_names = list(expected)
    for name, nearest in zip(actual, choices):
        if nearest.distance > _NEAR * np.linalg.norm(targets[nearest.number]):
            continue
        partner = expected_names[nearest.number]
        is_mutual = nearest.distance == least[nearest.number]
        rival_distance = min(nearest.runner_up_distance, second_least[nearest.number])
        is_clear = is_mutual and nearest.distance < rival_distance / _CLEARLY
        yield Match(name, partner, not is_clear, has_rivals=max(len(actual), len(expected)) > 1)


def _sketch(weight: Weight, device: DeviceChoice) -> NDArray[np.float64]:
    tensor, sums = weight.tensor, np.zeros(_SIDE**2)
    for box in boxes(tensor.shape, _BOX_ELEMENTS):
        values = tensor.read(box).array
        part = group_sum(values, _classes(box), sums.size, dtype="float64", device=device)
        sums += np.nan_to_num(part, posinf=0, neginf=0)
    sketch = sums.reshape(_SIDE, _SIDE)
    return sketch.T if weight.is_turned else sketch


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
