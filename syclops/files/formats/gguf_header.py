"""The keys and the list of tensors with which a GGUF file starts."""

from typing import Any, Literal

import gguf
import numpy as np
from gguf import GGUFValueType
from numpy.typing import DTypeLike, NDArray

from syclops.files.errors import BadFile
from syclops.files.facts import Digest, value_of_numbers
from syclops.files.io.sources import FileBytes, check_range

MAX_HEADER_BYTES = 256 << 20
MAX_ENTRIES = 100_000
MAX_STRINGS = 4_000_000


class Header(gguf.GGUFReader):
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

    def values(self) -> dict[str, Any]:
        """By key: a number, a string, a list of numbers, or the Digest of a long list."""
        # The reader adds keys of its own, for the header's counts.
        keys = [key for key in self.fields if not key.startswith("GGUF.")]
        return {key: _value_of(self.fields[key]) for key in keys}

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
        digest = self._nested_arrays if kind == GGUFValueType.ARRAY else self._strings_from
        size, value = digest(end, count)
        return 12 + size, [value], [0], [GGUFValueType.ARRAY, kind]

    def _strings_from(self, start: int, count: int) -> tuple[int, Digest]:
        """How many bytes they take, and what stands for them."""
        is_swapped, end, swapped_lengths = self.is_swapped, start, []
        for _ in range(count):
            self._reach(end + 8)
            if is_swapped:
                swapped_lengths.append(end - start)
            end += 8 + int.from_bytes(self._start[end : end + 8], "big" if is_swapped else "little")
        self._reach(end)
        content = bytearray(memoryview(self._start)[start:end])
        for at in swapped_lengths:
            content[at : at + 8] = content[at : at + 8][::-1]
        return end - start, Digest.of(content, count, "strings")

    def _nested_arrays(self, start: int, count: int) -> tuple[int, Digest]:
        end = start
        for _ in range(count):
            end += self._get_field_parts(end, GGUFValueType.ARRAY)[0]
        return end - start, Digest.of(self._start[start:end], count, "arrays")

    def _build_fields(self, offs: int, count: int) -> int:
        return super()._build_fields(offs, _check_count(int(count), MAX_ENTRIES, "keys"))

    def _build_tensor_info(self, offs: int, count: int) -> tuple[int, list[gguf.ReaderField]]:
        return super()._build_tensor_info(offs, _check_count(int(count), MAX_ENTRIES, "tensors"))

    def _build_tensors(self, start_offs: int, fields: list[gguf.ReaderField]) -> None:
        self.tensor_fields = fields


def _value_of(field: gguf.ReaderField) -> object:
    last_part: Any = field.parts[-1]
    if isinstance(last_part, Digest):
        return last_part
    if field.types[0] == GGUFValueType.STRING:
        return last_part.tobytes().decode(errors="backslashreplace")
    return (
        value_of_numbers(last_part) if field.types[0] == GGUFValueType.ARRAY else last_part.item()
    )


def _check_count(count: int, most: int, things: str) -> int:
    if count > most:
        raise BadFile(f"it claims {count:,} {things}, and may have {most:,}")
    return count
