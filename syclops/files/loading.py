"""Stored tensors as a Python mapping."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from syclops.comparison.leaves import Leaves
from syclops.comparison.pairs import whole
from syclops.files.errors import FileError
from syclops.files.folders import Listing, list_files
from syclops.files.hints import Hints
from syclops.files.naming import name_tensors
from syclops.files.pairing import pair_contents


class Tensors(Mapping[str, NDArray[Any]]):
    """Each lookup reads one tensor into memory. `compare_all` streams two of these instead."""

    def __init__(self, listing: Listing):
        self._listing, [contents] = listing, name_tensors([listing])
        self._contents, self._keeps_order = contents, contents.keeps_order
        self._broken = {
            file.stem: FileError(f"{file.path}: {file.cause}")
            for file in contents.unread.values()
            if file.is_damaged
        }

    @property
    def left_out(self) -> dict[str, str]:
        """What is there besides the tensors, each with the reason."""
        unread = {name: file.cause for name, file in self._contents.unread.items()}
        return {**self._contents.metadata, **unread}

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name in self._broken:
            raise self._broken[name]
        return whole(self._contents.tensors[name].open())

    def __contains__(self, name: object) -> bool:
        return name in self._contents.tensors or name in self._broken

    def __iter__(self) -> Iterator[str]:
        return iter({**self._contents.tensors, **self._broken})

    def __len__(self) -> int:
        return len(self._contents.tensors.keys() | self._broken.keys())

    def __repr__(self) -> str:
        return f"<{len(self)} stored tensors>"

    def _pair_with(self, expected: "Tensors", device: Any) -> Leaves:
        actual, wanted = name_tensors([self._listing, expected._listing])
        return pair_contents(actual, wanted, device)


def load(path: str | os.PathLike[str], *, dtype: Any = None, shape: Any = None) -> Tensors:
    """Return a lazy mapping from names to the NumPy arrays in a file or a folder.

    Args:
        dtype: That of a raw dump, or of a `.npy` that lost its bfloat16 or float8.
        shape: That of a raw dump. One extent may be -1.

    Raises:
        FileError: Now or at a lookup, with the file and the cause. It is a ValueError.
    """
    return Tensors(list_files(Path(path), Hints.parse(dtype, shape)))
