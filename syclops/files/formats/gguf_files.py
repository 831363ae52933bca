""".gguf, through the `gguf` package: its reader and its dequantisers."""

import functools
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from gguf import GGMLQuantizationType
from numpy.typing import NDArray

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import BFLOAT16
from syclops.files.contents import Architecture, Contents, TensorRef, deferred, label_of
from syclops.files.errors import BadFile, library_errors, reading
from syclops.files.facts import Fact, Family, Remark
from syclops.files.formats.gguf_header import Header
from syclops.files.io.sources import Bytes, ByteSource, FileBytes, Part
from syclops.files.io.tensors import Tensor, dense, take_shape
from syclops.files.io.views import Packed, Packing

_SHARD_NAME = re.compile(r"(?P<stem>.*)-(?P<number>[0-9]{5})-of-(?P<count>[0-9]{5})(?P<end>\.\w+)?")
# These tell how the file was made and stored, which is what differs on purpose.
_ABOUT_THE_FILE = "general.", "split.", "quantize."
_ABOUT_THE_MODEL = ("general.architecture",)
_PLAIN = {
    **{f"F{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)},
    **{f"I{8 * size}": np.dtype(f"i{size}") for size in (1, 2, 4, 8)},
    "BF16": BFLOAT16.numpy,
}


def list_gguf(file: FileBytes) -> Contents:
    """A shard stands for the whole model."""
    contents = Contents(stores_ties_once=True, families={Family.ANY, Family.GGUF})
    named = _read(file)
    count = named.values.get("split.count", 0)  # merging shards leaves it at 0
    shards = [named] if count in (0, 1) else _all_shards(named, count)
    for shard in shards:
        contents.parts.add(shard.file.path)
        for name, tensor in shard.tensors:
            contents.add(name, tensor)
        contents.others += [_account_for(key, value) for key, value in shard.values.items()]

    values = shards[0].values
    if len(shards) > 1 and values.get("split.tensors.count") != len(contents.tensors):
        raise BadFile(
            "its shards hold more or fewer tensors than they claim; split the model again"
        )
    if isinstance(architecture := values.get("general.architecture"), str):
        start = f"{architecture}."
        settings = {key.removeprefix(start): values[key] for key in values if key.startswith(start)}
        contents.architecture = Architecture(file.label, architecture, settings)
    return contents


def _account_for(key: str, value: object) -> Fact | Remark:
    if key.startswith(_ABOUT_THE_FILE) and key not in _ABOUT_THE_MODEL:
        return Remark(key, "metadata")
    return Fact(key, "a setting", value, Family.GGUF)


class _Shard(NamedTuple):
    file: FileBytes
    values: dict[str, Any]
    tensors: list[tuple[str, TensorRef]]


def _read(file: FileBytes) -> _Shard:
    with library_errors():
        header = Header(file)
    tensors, end = [], int(header.data_offset)
    for field in header.tensor_fields:
        *_, extents, code, offset = field.parts
        with library_errors():
            kind = GGMLQuantizationType(int(code[0]))
        shape = take_shape(extents[::-1].tolist())
        packing = Packing(*gguf.GGML_QUANT_SIZES[kind])
        start = int(header.data_offset) + int(offset[0])
        stored = Part(file, start, math.prod(shape) * packing.nbytes // packing.elements)
        end = max(end, start + stored.size)
        label = label_of(file.label, field.name)
        tensors.append((field.name, deferred(label, _open, stored, kind, shape, header.is_swapped)))
    if file.size - end >= int(header.alignment):
        raise BadFile(
            f"{file.size - end:,} more bytes follow its last tensor; if shards were joined with "
            "cat, keep them apart, and name the first"
        )
    return _Shard(file, header.values(), tensors)


def _all_shards(named: _Shard, count: object) -> list[_Shard]:
    path = Path(named.file.label)
    parts = _SHARD_NAME.fullmatch(path.name)
    if (
        not parts
        or int(parts["count"]) != count
        or not 0 < int(parts["number"]) <= int(parts["count"])
    ):
        raise BadFile(
            f"it is one of {count!r:.20} shards, but its name does not say so; "
            "give them the names that llama.cpp does, such as model-00001-of-00003.gguf"
        )
    shards = []
    for index in range(int(parts["count"])):
        other = path.with_name(f"{parts['stem']}-{index + 1:05}-of-{parts['count']}{parts['end']}")
        if not other.is_file():
            raise BadFile(f"its shard {other.name} is missing; put all the shards in one folder")
        with reading(other):
            shard = named if other == path else _read(FileBytes(other))
        if (shard.values.get("split.no"), shard.values.get("split.count")) != (index, count):
            raise BadFile(
                f"{other.name} is not shard {index + 1} of {count}; split the model again"
            )
        shards.append(shard)
    return shards


def _open(
    label: str, stored: ByteSource, kind: GGMLQuantizationType, shape: Shape, is_swapped: bool
) -> Tensor:
    if is_swapped and (kind.name not in _PLAIN or kind.name == "BF16"):
        raise BadFile(f"big-endian {kind.name} is not supported; convert it to little-endian")
    if kind.name in _PLAIN:
        plain = _PLAIN[kind.name]
        tensor = dense(label, stored, plain.newbyteorder() if is_swapped else plain, shape)
    else:
        packing = Packing(*gguf.GGML_QUANT_SIZES[kind])
        decode = functools.partial(_dequantise, kind)
        tensor = Packed(label, stored, np.dtype(np.float32), shape, packing, decode)
    tensor.may_lack_unit_axes = True
    return tensor


def _dequantise(kind: GGMLQuantizationType, stored: Bytes) -> NDArray[np.float32]:
    with library_errors():  # it lacks some kinds
        return gguf.dequantize(stored, kind)
