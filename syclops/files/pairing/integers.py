"""Integers that lie in a tensor of floats, whose tolerance was not meant for them."""

import contextlib
import functools
from collections.abc import Iterator

import numpy as np

from syclops._arrays.axes import format_index, whole_box
from syclops.comparison.pairing.ledger import Entry, Equal, Waiting
from syclops.comparison.pairing.pairs import Pair, Unpaired
from syclops.files.contents import TensorRef
from syclops.files.errors import FileError
from syclops.files.pairing.opening import open_pair
from syclops.typing import DeviceChoice

_NAME = "integers"


def account_for_integers(
    name: str,
    spellings: tuple[str, ...],
    actual: TensorRef,
    expected: TensorRef,
    device: DeviceChoice,
) -> Iterator[Entry]:
    """A pattern that chooses the tensor, or sets it aside, takes its integers too."""
    if not (actual.integers or expected.integers):
        return
    for first, second in (actual.integers, expected), (actual, expected.integers):
        if first and second and (difference := _difference(first, second, device)):
            own_name, flaw = f"{name}/{_NAME}", f"integers beside floats differ: {difference}"
            opener = functools.partial(Unpaired, flaw)
            yield Waiting(own_name, opener, spellings=(own_name, _NAME, *spellings))
            return
    yield Equal(_NAME, reason=None)


def _difference(actual: TensorRef, expected: TensorRef, device: DeviceChoice) -> str:
    """The first place where both are whole, and not equal. Empty if there is none."""
    with contextlib.suppress(FileError):  # it is raised again when the tensors are compared
        pair = open_pair(actual, expected, device)
        if not isinstance(pair, Pair) or pair.shape_flaw() or pair.is_complex:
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
