"""Structs that Python and a kernel share. Every scalar is one 64-bit word, so nothing is padded."""

import functools
import itertools
import struct
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np


class Scalar(NamedTuple):
    name: str
    is_signed: bool
    words: int = 1


LONG, ULONG = Scalar("long", is_signed=True), Scalar("ulong", is_signed=False)


class Array(NamedTuple):
    item: "Scalar | Struct"
    length: int

    @property
    def words(self) -> int:
        return self.item.words * self.length


Field: TypeAlias = "Scalar | Array | Struct"
_FILLER: dict[str, Field] = {"unused": LONG}  # C has no empty struct


class Struct:
    def __init__(self, name: str, /, **fields: Field):
        self.name, self.fields = name, fields
        self.words: int = sum(field.words for field in fields.values()) or 1

    def declarations(self) -> Iterator[str]:
        """Those of the structs inside come first."""
        members = []
        for name, field in (self.fields or _FILLER).items():
            item = field.item if isinstance(field, Array) else field
            if isinstance(item, Struct):
                yield from item.declarations()
            length = f"[{field.length}]" if isinstance(field, Array) else ""
            members.append(f"    {item.name} {name}{length};\n")
        yield f"typedef struct {{\n{''.join(members)}}} {self.name};"

    @functools.cached_property
    def dtype(self) -> np.dtype[Any]:
        return _numpy(self)

    def pack(self, /, **values: object) -> bytes:
        """A struct inside is given as a mapping, or as what its own `pack` returned."""
        if values.keys() != self.fields.keys():
            wrong = ", ".join(sorted(values.keys() ^ self.fields.keys()))
            raise TypeError(f"{self.name} has the fields {', '.join(self.fields)}; check {wrong}")
        return b"".join([_pack(f, values[name]) for name, f in self.fields.items()]) or bytes(8)

    @functools.cached_property
    def places(self) -> dict[str, tuple[Field, int]]:
        """Each field with the number of its first word."""
        starts = itertools.accumulate([field.words for field in self.fields.values()], initial=0)
        return {name: (field, at) for (name, field), at in zip(self.fields.items(), starts)}


class Unpacked:
    """The values of a struct in signed words, by field. Each is read when it is asked for."""

    __slots__ = ("_at", "_struct", "_words")

    def __init__(self, layout: Struct, words: list[int], at: int = 0):
        self._struct = layout
        self._words = words
        self._at = at

    def __getitem__(self, name: str) -> Any:
        field, start = self._struct.places[name]
        return _unpack(field, self._words, self._at + start)


def _numpy(field: Field) -> np.dtype[Any]:
    if isinstance(field, Scalar):
        return np.dtype(np.int64 if field.is_signed else np.uint64)
    if isinstance(field, Array):
        return np.dtype((_numpy(field.item), (field.length,)))
    fields = field.fields or _FILLER
    return np.dtype([(name, _numpy(inner)) for name, inner in fields.items()])


def _pack(field: Field, value: Any) -> bytes:
    if isinstance(field, Scalar):
        return struct.pack("<q" if field.is_signed else "<Q", value)
    if isinstance(field, Array):
        packed = b"".join([_pack(field.item, item) for item in value])
    else:
        packed = field.pack(**value) if isinstance(value, Mapping) else value
    if len(packed) != 8 * field.words:
        raise TypeError(f"a field of {field.words} words was given {len(packed) / 8:g}")
    return packed


def _unpack(field: Field, words: list[int], at: int) -> object:
    if isinstance(field, Scalar):
        return words[at] if field.is_signed else words[at] % 2**64
    if isinstance(field, Struct):
        return Unpacked(field, words, at)
    if field.item is LONG:
        return words[at : at + field.length]
    return [_unpack(field.item, words, i) for i in range(at, at + field.words, field.item.words)]
