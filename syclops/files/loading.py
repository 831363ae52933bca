"""Telling formats apart, and naming the tensors of a file or a folder."""

import functools
import json
import os
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from syclops.files import numpy_files, polygraphy_files, safetensors_files, torch_files
from syclops.files.hints import Hints
from syclops.files.tensors import (
    Entries,
    FileError,
    Tensor,
    add_entry,
    check_file,
    deferred,
    reading,
)

MAX_JSON_BYTES = 4 << 30
MAX_FOLDER_DEPTH = 32
_TORCH, _RAW = (".pt", ".pth", ".ckpt"), (".bin", ".raw", ".dat")
_EXTENSIONS = (".npy", ".npz", ".safetensors", ".json", *_TORCH, *_RAW)


class Tensors(Mapping[str, NDArray[Any]]):
    """Each lookup reads one tensor, as a memory map where the format allows it."""

    def __init__(self, entries: Entries):
        self._entries = entries

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._entries[name]().whole()

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<{len(self)} stored tensors>"


def load(path: str | os.PathLike[str], *, dtype: Any = None, shape: Any = None) -> Tensors:
    """Return a lazy mapping from names to the NumPy arrays in a file or a folder.

    Args:
        dtype: That of a raw dump, or of a `.npy` that lost its bfloat16 or float8.
        shape: That of a raw dump. One extent may be -1.

    Raises:
        FileError: Now or at a lookup, with the file and the cause. It is a ValueError.
    """
    return Tensors(list_tensors(Path(path), Hints.parse(dtype, shape)))


def list_tensors(path: Path, hints: Hints, *, unwrap: bool = False) -> Entries:
    """With `unwrap`, a folder of one file counts as that file."""
    with reading(path):
        files = (
            _list_folder(path, hints, 0) if path.is_dir() else [("", path, _list_file(path, hints))]
        )
        if len(files) == 1 and (unwrap or not path.is_dir()):
            _, file, entries = files[0]
            return {name or file.stem: opener for name, opener in entries.items()}
        named = Entries()
        for prefix, _, entries in files:
            for name, opener in entries.items():
                add_entry(named, "/".join(filter(None, (prefix, name))), opener)
        return named


def _list_file(path: Path, hints: Hints) -> Entries:
    """The one tensor of a format without names is named ""."""
    check_file(path)
    extension = path.suffix.lower()
    if extension == ".npy":
        return {"": deferred(str(path), numpy_files.open_npy, path, hints)}
    if extension == ".npz":
        return numpy_files.list_npz(path, hints)
    if extension == ".safetensors":
        return safetensors_files.list_safetensors(path)
    if extension == ".json":
        document = _read_json(path)
        if "weight_map" in document:
            return safetensors_files.list_shards(path, document)
        return polygraphy_files.list_run(path, document, hints)
    if extension in _TORCH or (
        extension == ".bin" and zipfile.is_zipfile(path) and not hints.dtype
    ):
        return torch_files.list_torch(path)
    if extension not in _RAW and hints.dtype is None:
        raise ValueError(f"unknown format; use {', '.join(_EXTENSIONS)}, or --dtype for a raw dump")
    return {"": deferred(str(path), numpy_files.open_raw, path, hints)}


def _read_json(path: Path) -> dict[str, Any]:
    check_file(path)
    if path.stat().st_size > MAX_JSON_BYTES:
        raise ValueError(f"a JSON file may have at most {MAX_JSON_BYTES >> 30} GiB")
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"it is truncated, or not JSON ({error})") from None
    return document if isinstance(document, dict) else {}


def _list_folder(
    folder: Path, hints: Hints, depth: int, prefix: str = ""
) -> list[tuple[str, Path, Entries]]:
    """Each tensor file with the prefix of its names. Hidden files and other files are left out."""
    if depth > MAX_FOLDER_DEPTH:
        raise FileError(f"{folder}: folders nest over {MAX_FOLDER_DEPTH} deep, or a link loops")
    with reading(folder):
        children = sorted(child for child in folder.iterdir() if not child.name.startswith("."))
    found, shards = [], set[Path]()
    # An index comes before its shards, which must not count twice.
    for child in sorted(children, key=lambda child: child.suffix.lower() != ".json"):
        if child.is_dir():
            found += _list_folder(child, hints, depth + 1, f"{prefix}{child.name}/")
        elif child.suffix.lower() in _EXTENSIONS and child not in shards:
            name, entries = _list_member(child, hints, shards)
            found += [((prefix + name).rstrip("/"), child, entries)] if entries else []
    return found


def _list_member(path: Path, hints: Hints, shards: set[Path]) -> tuple[str, Entries]:
    try:
        with reading(path):
            if path.suffix.lower() != ".json":
                return path.stem, _list_file(path, hints)
            document = _read_json(path)
            if "weight_map" in document:
                shards.update(safetensors_files.shard_paths(path, document).values())
                name = re.sub(r"(?i)(\.safetensors)?(\.index)?$", "", path.stem)
                return name, safetensors_files.list_shards(path, document)
            if "lst" not in document:
                return path.stem, {}
            # Polygraphy names the files of a folder by iteration.
            iteration = path.stem.isdecimal()
            entries = polygraphy_files.list_run(
                path, document, hints, int(path.stem) if iteration else 0
            )
            return "" if iteration else path.stem, entries
    except FileError as error:
        # It fails when it is read, so that one bad file of a folder can be ignored by name.
        return path.stem, {"": functools.partial(_fail, error)}


def _fail(error: FileError) -> Tensor:
    raise error
