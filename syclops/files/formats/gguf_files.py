""".gguf, through the `gguf` package: its reader and its dequantisers."""

import functools
import math
from typing import Any, Literal

import gguf
import numpy as np
from gguf import GGMLQuantizationType, GGUFValueType
from numpy.typing import DTypeLike, NDArray

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import BFLOAT16
from syclops.files.contents import (
    Architecture,
    Contents,
    Remark,
    Setting,
    TensorRef,
    deferred,
    label_of,
)
from syclops.files.errors import BadFile, library_errors
from syclops.files.io.sources import Bytes, ByteSource, FileBytes, Part, check_range
from syclops.files.io.tensors import InMemory, Tensor, dense, take_shape
from syclops.files.io.views import Packed, Packing

MAX_HEADER_BYTES = 256 << 20
MAX_ENTRIES = 100_000
MAX_STRINGS = 4_000_000
# These tell how the file was made and stored, which is what differs on purpose.
_ABOUT_THE_FILE = "general.", "split.", "quantize."
_PLAIN = {
    **{f"F{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)},
    **{f"I{8 * size}": np.dtype(f"i{size}") for size in (1, 2, 4, 8)},
    "BF16": BFLOAT16.numpy,
}


class _Header(gguf.GGUFReader):
    """The package's reader trusts every count, and keeps two arrays for each token."""

    def __init__(self, content: FileBytes):
        self._content = content
        self._start = b""  # as much of the file as has been needed
        self._strings = 0
        super().__init__(content.path)
        del self.data, self._start

    @property
    def is_swapped(self) -> bool:
        return self.byte_order == "S"

    def _reach(self, end: int) -> None:
        check_range(self._content, 0, end)
        if end > MAX_HEADER_BYTES:
            raise BadFile(f"its header is over {MAX_HEADER_BYTES >> 20} MiB")
        if end > len(self._start):
            self._start = self._content.read(0, min(2 * end + 4096, self._content.size)).tobytes()

    def _get(
        self,
        offset: int,
        dtype: DTypeLike,
        count: int = 1,
        override_order: Literal["I", "S", "<"] | None = None,
    ) -> NDArray[Any]:
        kind = np.dtype(dtype).newbyteorder(override_order or self.byte_order)
        self._reach(offset + kind.itemsize * int(count))
        return np.frombuffer(self._start, kind, int(count), offset).copy()

    def _get_field_parts(self, orig_offs: int, raw_type: int) -> Any:
        if raw_type != GGUFValueType.ARRAY:
            return super()._get_field_parts(orig_offs, raw_type)
        kind = GGUFValueType(self._get(orig_offs, np.uint32)[0])
        count = int(self._get(orig_offs + 4, np.uint64)[0])
        end = orig_offs + 12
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
                end += 8 + int.from_bytes(length, "big" if self.is_swapped else "little")
        return end - orig_offs, [], [], [GGUFValueType.ARRAY, kind]

    def _build_fields(self, offs: int, count: int) -> int:
        return super()._build_fields(offs, _check_count(int(count), MAX_ENTRIES, "keys"))

    def _build_tensor_info(self, offs: int, count: int) -> tuple[int, list[gguf.ReaderField]]:
        return super()._build_tensor_info(offs, _check_count(int(count), MAX_ENTRIES, "tensors"))

    def _build_tensors(self, start_offs: int, fields: list[gguf.ReaderField]) -> None:
        self.tensor_fields = fields


def _check_count(count: int, most: int, things: str) -> int:
    if count > most:
        raise BadFile(f"it claims {count:,} {things}, and may have {most:,}")
    return count


def list_gguf(file: FileBytes) -> Contents:
    with library_errors():
        header = _Header(file)
        named = header.fields.get("general.architecture")
        architecture = str(named.contents()) if named else None
    contents = Contents(stores_ties_once=True)
    for field in header.tensor_fields:
        contents.add(field.name, _tensor(file, header, field))
    numbers = {}
    for key, field in header.fields.items():
        if key.startswith("GGUF."):  # the reader's own names for the header's counts
            continue
        if field.types[-1] in header.gguf_scalar_to_np and not key.startswith(_ABOUT_THE_FILE):
            numbers[key] = field.parts[-1]
            values = deferred(label_of(file.label, key), InMemory, numbers[key])
            contents.others.append(Setting(key, "a setting", values))
        else:
            contents.others.append(Remark(key, "metadata"))
    if architecture is not None:
        contents.architecture = Architecture(file.label, architecture, numbers)
    return contents


def _tensor(file: FileBytes, header: _Header, field: gguf.ReaderField) -> TensorRef:
    *_, extents, code, offset = field.parts
    with library_errors():
        kind = GGMLQuantizationType(int(code[0]))
    shape = take_shape(extents[::-1].tolist())
    packing = Packing(*gguf.GGML_QUANT_SIZES[kind])
    nbytes = math.prod(shape) * packing.nbytes // packing.elements
    stored = Part(file, int(header.data_offset) + int(offset[0]), nbytes)
    return deferred(label_of(file.label, field.name), _open, stored, kind, shape, header.is_swapped)


def _open(
    label: str, stored: ByteSource, kind: GGMLQuantizationType, shape: Shape, is_swapped: bool
) -> Tensor:
    if is_swapped and (kind.name not in _PLAIN or kind.name == "BF16"):
        raise BadFile(f"big-endian {kind.name} is not supported")
    if kind.name in _PLAIN:
        plain = _PLAIN[kind.name]
        return dense(label, stored, plain.newbyteorder() if is_swapped else plain, shape)
    packing = Packing(*gguf.GGML_QUANT_SIZES[kind])
    decode = functools.partial(_dequantise, kind)
    return Packed(label, stored, np.dtype(np.float32), shape, packing, decode)


def _dequantise(kind: GGMLQuantizationType, stored: Bytes) -> NDArray[np.float32]:
    with library_errors():  # it lacks some kinds
        return gguf.dequantize(stored, kind)
