""".safetensors, alone or in shards. The library checks the header; it cannot read float8."""

import json
from pathlib import Path
from typing import Any

import safetensors

from syclops._arrays.dtypes import BY_NAME
from syclops.files.tensors import Entries, Form, Mapped, Tensor, check_file, deferred, reading

_DTYPES = {
    "BOOL": "bool",
    **{
        f"{code}{bits}": f"{kind}{bits}"
        for code, kind in (("U", "uint"), ("I", "int"), ("F", "float"))
        for bits in (8, 16, 32, 64)
    },
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
}


def list_safetensors(path: Path) -> Entries:
    try:
        with safetensors.safe_open(path, framework="numpy"):
            pass
    except safetensors.SafetensorError as error:
        raise ValueError(f"it is truncated or damaged ({error})") from None
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        start = file.tell()
    header.pop("__metadata__", None)
    return {
        name: deferred(f"{path}: {name}", _open, path, start, entry)
        for name, entry in header.items()
    }


def _open(source: str, path: Path, start: int, entry: dict[str, Any]) -> Tensor:
    if _DTYPES.get(entry["dtype"]) not in BY_NAME:
        raise ValueError(f"dtype {entry['dtype']} is not supported")
    first, end = entry["data_offsets"]
    form = Form(BY_NAME[_DTYPES[entry["dtype"]]].numpy, tuple(entry["shape"]))
    return Mapped(source, path, start + first, form.check(end - first))


def shard_paths(index: Path, document: dict[str, Any]) -> dict[str, Path]:
    """By tensor name."""
    shards = document["weight_map"]
    if not isinstance(shards, dict) or not all(isinstance(name, str) for name in shards.values()):
        raise ValueError("its weight_map does not map names to files")
    if outside := [
        name
        for name in set(shards.values())
        if Path(name).is_absolute() or ".." in Path(name).parts
    ]:
        raise ValueError(f"the shard {outside[0]!r} lies outside its folder")
    paths = {name: index.parent / name for name in set(shards.values())}
    return {tensor: paths[name] for tensor, name in shards.items()}


def list_shards(index: Path, document: dict[str, Any]) -> Entries:
    places, shards = shard_paths(index, document), {}
    for path in sorted(set(places.values())):
        with reading(path):
            check_file(path)
            shards[path] = list_safetensors(path)
    for name, path in places.items():
        if name not in shards[path]:
            raise ValueError(f"it lists {name!r}, which {path.name} does not hold")
    unlisted = {name: opener for shard in shards.values() for name, opener in shard.items()}
    return unlisted | {name: shards[path][name] for name, path in places.items()}
