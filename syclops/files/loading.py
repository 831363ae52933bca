"""Stored tensors as a Python mapping."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops.comparison.pairing.ledger import Ledger
from syclops.comparison.pairing.outputs import StoredTensors
from syclops.files.errors import FileError
from syclops.files.facts import Fact
from syclops.files.hints import Hints
from syclops.files.pairing.folders import Listing, list_files
from syclops.files.pairing.matching import pair_contents
from syclops.files.pairing.naming import name_tensors
from syclops.typing import DeviceChoice, DTypeInput


class Tensors(StoredTensors):
    """Each lookup reads one tensor into memory. `compare_all` streams two of these instead."""

    def __init__(self, listing: Listing):
        self._listing = listing
        [self._contents] = name_tensors([listing])
        # A damaged file has a name here too, so that going through the mapping cannot miss it.
        self._damaged = {f.stem: f.message for f in self._contents.unread_files if f.is_damaged}

    @property
    def left_out(self) -> dict[str, str]:
        """What is there besides the tensors, each with the reason."""
        others = self._contents.others
        return {
            each.name: each.reason
            for each in others
            if not isinstance(each, Fact) or each.is_listed
        }

    @property
    def keeps_order(self) -> bool:
        return self._contents.keeps_order

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name in self._damaged:
            raise FileError(self._damaged[name])
        tensor = self._contents.tensors[name].open()
        array = np.require(tensor.read_all(), requirements="W")  # a copy, if it is shared
        if not tensor.is_complex:
            return array
        parts = np.ascontiguousarray(array, tensor.dtype.numpy)
        return parts.view(f"c{2 * tensor.dtype.size}")[..., 0]

    def __contains__(self, name: object) -> bool:
        return name in self._contents.tensors or name in self._damaged

    def __iter__(self) -> Iterator[str]:
        return iter({**self._contents.tensors, **self._damaged})

    def __len__(self) -> int:
        return len(self._contents.tensors.keys() | self._damaged.keys())

    def __repr__(self) -> str:
        return f"<{len(self)} stored tensors>"

    def pair_with(self, expected: StoredTensors, device: DeviceChoice) -> Ledger:
        assert isinstance(expected, Tensors)
        actual_contents, expected_contents = name_tensors([self._listing, expected._listing])
        return pair_contents(actual_contents, expected_contents, device)


def load(
    path: str | os.PathLike[str],
    *,
    dtype: DTypeInput | None = None,
    shape: int | str | Sequence[int] | None = None,
) -> Tensors:
    """Return a lazy mapping from names to the NumPy arrays in a file or a folder.

    Args:
        path: A file in any format that `syclops compare` reads, or a folder of them.
        dtype: That of a raw dump, or of a `.npy` that lost its bfloat16 or float8, or has
            their bits as integers.
        shape: That of a raw dump. One extent may be -1.

    Raises:
        FileError: Now or at a lookup, with the file and the cause. It is a ValueError.
    """
    return Tensors(list_files(Path(path), Hints.parse(dtype, shape)))
