""".gguf, through the `gguf` package: its reader, its dequantisers and its table of names."""

import functools
import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType, GGUFValueType

from syclops._arrays.dtypes import BFLOAT16
from syclops.files.contents import Contents, Entry, Translation
from syclops.files.errors import reading
from syclops.files.sources import FileBytes, Part, Source, check_range
from syclops.files.tensors import Tensor, dense, take_shape
from syclops.files.views import Deinterleaved, Packed

MAX_HEADER_BYTES, MAX_ENTRIES, MAX_STRINGS, MAX_BLOCKS = 256 << 20, 100_000, 4_000_000, 1024
_PLAIN = {
    **{f"F{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)},
    **{f"I{8 * size}": np.dtype(f"i{size}") for size in (1, 2, 4, 8)},
    "BF16": BFLOAT16.numpy,
}


class _Header(gguf.GGUFReader):
    """The package's reader trusts every count, and keeps two arrays for each token."""

    def __init__(self, content: FileBytes):
        self._content, self._start, self._strings = content, b"", 0
        super().__init__(content.path)
        del self.data, self._start

    def _reach(self, end: int) -> None:
        check_range(self._content, 0, end)
        if end > MAX_HEADER_BYTES:
            raise ValueError(f"its header is over {MAX_HEADER_BYTES >> 20} MiB")
        if end > len(self._start):
            self._start = self._content.read(0, min(2 * end + 4096, self._content.size)).tobytes()

    def _get(self, offset: int, dtype: Any, count: int = 1, override_order: Any = None) -> Any:
        kind = np.dtype(dtype).newbyteorder(override_order or self.byte_order)
        self._reach(offset + kind.itemsize * int(count))
        return np.frombuffer(self._start, kind, int(count), offset).copy()

    def _get_field_parts(self, orig_offs: int, raw_type: int) -> Any:
        if raw_type != GGUFValueType.ARRAY:
            return super()._get_field_parts(orig_offs, raw_type)
        kind = GGUFValueType(self._get(orig_offs, np.uint32)[0])
        count, end = int(self._get(orig_offs + 4, np.uint64)[0]), orig_offs + 12
        if kind in self.gguf_scalar_to_np:
            values = self._get(end, self.gguf_scalar_to_np[kind], count)
            return 12 + values.nbytes, [values], [0], [GGUFValueType.ARRAY, kind]
        self._strings += count
        _check_count(self._strings, MAX_STRINGS, "strings")
        for _ in range(count):
            if kind == GGUFValueType.ARRAY:
                end += self._get_field_parts(end, kind)[0]
            else:
                self._reach(end + 8)
                length = self._start[end : end + 8]
                end += 8 + int.from_bytes(length, "big" if self.byte_order == "S" else "little")
        return end - orig_offs, [], [], [GGUFValueType.ARRAY, kind]

    def _build_fields(self, offs: int, count: int) -> int:
        return super()._build_fields(offs, _check_count(int(count), MAX_ENTRIES, "keys"))

    def _build_tensor_info(self, offs: int, count: int) -> Any:
        return super()._build_tensor_info(offs, _check_count(int(count), MAX_ENTRIES, "tensors"))

    def _build_tensors(self, start_offs: int, fields: list[gguf.ReaderField]) -> None:
        self.tensor_fields = fields


def _check_count(count: int, most: int, things: str) -> int:
    if count > most:
        raise ValueError(f"it claims {count:,} {things}, and may have {most:,}")
    return count


def list_gguf(content: FileBytes) -> Contents:
    header, found = _Header(content), Contents(stores_ties_once=True)
    for field in header.tensor_fields:
        *_, extents, code, offset = field.parts
        kind, shape = GGMLQuantizationType(int(code[0])), take_shape(extents[::-1].tolist())
        count, size = gguf.GGML_QUANT_SIZES[kind]
        start = int(header.data_offset) + int(offset[0])
        stored = Part(content, start, math.prod(shape) * size // count)
        found.defer(field.name, content.path, _open, stored, kind, shape, header.byte_order)
    numbers = {}
    for key, field in header.fields.items():
        if field.types[-1] in header.gguf_scalar_to_np:
            numbers[key] = field.parts[-1]
        # These tell how the file was made and stored, which is what differs on purpose.
        if key in numbers and not key.startswith(("GGUF.", "general.", "split.", "quantize.")):
            found.add_setting(key, str(content.path), numbers[key], "a setting")
        elif not key.startswith("GGUF."):
            found.metadata[key] = "metadata"
    if named := header.fields.get("general.architecture"):
        found.translate = functools.partial(
            _translate, content.path, str(named.contents()), numbers
        )
    return found


def _open(
    source: str, stored: Source, kind: GGMLQuantizationType, shape: tuple[int, ...], order: Any
) -> Tensor:
    if order == "S" and (kind.name not in _PLAIN or kind.name == "BF16"):
        raise ValueError(f"big-endian {kind.name} is not supported")
    if kind.name in _PLAIN:
        plain = _PLAIN[kind.name]
        return dense(source, stored, plain.newbyteorder() if order == "S" else plain, shape)
    decode = functools.partial(_dequantise, kind)
    return Packed(source, stored, np.dtype(np.float32), shape, gguf.GGML_QUANT_SIZES[kind], decode)


def _dequantise(kind: GGMLQuantizationType, stored: Any) -> Any:
    return gguf.dequantize(stored, kind)


def _translate(
    path: Path, architecture: str, numbers: dict[str, Any], own: Contents, others: Collection[str]
) -> list[Translation]:
    """Those of the Hugging Face names `others` that stand for a tensor of this file."""

    def number(key: str, default: int = 0) -> int:
        return int(numbers.get(f"{architecture}.{key}", [default])[0])

    kinds = [kind for kind, name in gguf.MODEL_ARCH_NAMES.items() if name == architecture]
    if not kinds or kinds[0] not in gguf.MODEL_TENSORS:
        return []
    with reading(path):
        blocks = _check_count(number("block_count"), MAX_BLOCKS, "blocks")
    table, found = gguf.get_tensor_name_map(kinds[0], blocks), []
    heads = {"attn_q": number("attention.head_count")}
    heads["attn_k"] = number("attention.head_count_kv", heads["attn_q"])
    for other in others:
        name = table.get_name(other, (".weight", ".bias"))
        if name is None or name not in own.tensors:
            continue
        entry, note, role = own.tensors[name], f"{name} in GGUF", name.split(".")[-2:][0]
        # Meta's own checkpoints, with "wq" and "wk", have the order that GGUF has.
        if architecture == "llama" and role in heads and "_proj" in other:
            entry = Entry(functools.partial(_deinterleave, entry, heads[role]))
            note += ", with its reordering of rows undone"
        found.append(Translation(name, other, entry, note))
    return found


def _deinterleave(entry: Entry, heads: int) -> Tensor:
    stored = entry.open()
    with reading(stored.source):
        return Deinterleaved(stored, heads)
