"""Integers that lie in a tensor of floats, whose tolerance was not meant for them."""

import contextlib
from collections.abc import Collection, Iterator

import numpy as np

from syclops._arrays.axes import format_index, whole_box
from syclops.comparison.pairing.ledger import Entry, Equal
from syclops.comparison.pairing.pairs import Pair
from syclops.files.contents import TensorRef
from syclops.files.errors import FileError
from syclops.files.pairing.opening import open_pair
from syclops.files.pairing.settings import differing
from syclops.typing import DeviceChoice

_REASON = "integers beside floats"


def account_for_integers(
    spellings: tuple[str, ...],
    actual: TensorRef,
    expected: TensorRef,
    tensor_names: Collection[str],
    device: DeviceChoice,
) -> Iterator[Entry]:
    """`spellings` are the tensor's. A pattern that takes it takes its integers too."""
    if not (actual.integers or expected.integers):
        return
    # As a table's heading is, they are named after their tensor only if there are others.
    names = [f"{spellings[0]}/integers", *(["integers"] if len(tensor_names) == 1 else [])]
    for first, second in (actual.integers, expected), (actual, expected.integers):
        if first and second and (difference := _difference(first, second, device)):
            flaw = f"{_REASON} differ: {difference}"
            yield differing(names[-1], _REASON, flaw, tensor_names, (*names, *spellings))
            return
    yield from (Equal(name, reason=None) for name in names)


def _difference(actual: TensorRef, expected: TensorRef, device: DeviceChoice) -> str:
    """The first place where both are whole, and not equal. Empty if there is none."""
    with contextlib.suppress(FileError):  # it is raised again when the tensors are compared
        pair = open_pair(actual, expected, device)
        if not isinstance(pair, Pair) or pair.shape_flaw():
            return ""
        first, second = (
            np.asarray(side.values.read(whole_box(pair.shape)).array, np.float64)
            for side in (pair.sides.actual, pair.sides.expected)
        )
        differs = first != second
        for values in first, second:
            differs &= np.isfinite(values) & (values == np.rint(values))
        if differs.any():
            place = tuple(map(int, np.unravel_index(differs.argmax(), pair.shape)))
            return (
                f"at {format_index(place)}, actual is {first[place]:.0f}, "
                f"expected is {second[place]:.0f}"
            )
    return ""
