""".npy, .npz and raw dumps."""

import functools
import io
import math
import re
import struct
import sys
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import BY_NAME, FLOAT8_E5M2
from syclops.files import facts
from syclops.files.contents import Contents, deferred, label_of, one_tensor, refuse
from syclops.files.errors import BadFile, library_errors
from syclops.files.facts import Family
from syclops.files.hints import Hints
from syclops.files.io.archives import Archive
from syclops.files.io.sources import ByteSource, LabelledBytes, Part, start_of
from syclops.files.io.tensors import Ambiguity, Tensor, check_size, dense, take_shape

MAGIC = np.lib.format.MAGIC_PREFIX
_MAX_HEADER = 10_000  # as in NumPy
_SAMPLED_BYTES = 1 << 16
_FEWEST_TELLING = 100  # different values, below which a pattern in them may be chance
# ml_dtypes saves float8_e5m2 under a code that NumPy refuses, and no other dtype so.
_E5M2_CODE = re.compile(rb"'[<>|]f1'")
# NumPy lacks these, so their bits are often saved as integers.
_FOREIGN = [BY_NAME[name].numpy for name in ("bfloat16", "float8_e4m3fn", "float8_e5m2")]


class _Header(NamedTuple):
    dtype: np.dtype[Any]
    shape: Shape
    is_fortran: bool


def list_raw(file: LabelledBytes, dtype: np.dtype[Any], hints: Hints) -> Contents:
    return one_tensor(deferred(file.label, _open_raw, file, dtype, hints))


def _open_raw(label: str, content: ByteSource, dtype: np.dtype[Any], hints: Hints) -> Tensor:
    shape = hints.shape_for(content.size // max(1, dtype.itemsize))
    tensor = dense(label, content, dtype, take_shape(shape))
    if hints.shape is None:
        tensor.in_shape = functools.partial(dense, label, content, dtype)
    if dtype.kind == "f" and dtype.itemsize >= 4:
        bits = np.frombuffer(_both_ends(content), dtype.str.replace("f", "u"))
        _refuse_integers(bits, dtype)
        _refuse_narrower_floats(bits, dtype)
    elif dtype.name in ("float16", "bfloat16"):
        _refuse_wider_integers(np.frombuffer(_both_ends(content), "<u2"), dtype)
    return tensor


def _both_ends(content: ByteSource) -> bytes:
    rest = min(_SAMPLED_BYTES, max(content.size - _SAMPLED_BYTES, 0))
    return start_of(content, _SAMPLED_BYTES) + content.read(content.size - rest, rest).tobytes()


def _refuse_integers(bits: NDArray[Any], dtype: np.dtype[Any]) -> None:
    """Read as floats, small integers and bools are so tiny that any tolerance calls them equal.

    Real floats that are so tiny trail off from larger ones, as in a softmax.
    """
    leading_bytes = bits >> (8 * dtype.itemsize - 8)
    # That of an integer is 0, and that of bools 0 or 1.
    has_tiny = ((bits != 0) & (leading_bytes < 2)).any()
    if has_tiny and not ((leading_bytes >= 2) & (leading_bytes < 24)).any():
        name = f"int{8 * dtype.itemsize}"
        raise BadFile(
            f"as {dtype.name} it has tiny values far below all others, so it seems to hold "
            f"integers; compare it with --dtype {name} or uint8, or save each part as .npy"
        )


def _refuse_wider_integers(bits: NDArray[Any], dtype: np.dtype[Any]) -> None:
    """Their upper halves are zero, and the small ones among them read as tiny floats."""
    lows, highs = bits[::2], bits[1::2]
    if len(bits) % 2 == 0 and not highs.any() and ((lows != 0) & (lows < 4096)).any():
        raise BadFile(
            f"as {dtype.name} every second value is zero and others are tiny, so it seems to hold "
            "integers; compare it with --dtype int32, or save it as .npy"
        )


def _refuse_narrower_floats(bits: NDArray[Any], dtype: np.dtype[Any]) -> None:
    """Read at twice their width, every second one becomes the last digits of its neighbour."""
    half = 4 * dtype.itemsize
    lows, highs = np.unique(bits & ((1 << half) - 1)), np.unique(bits >> half)
    if min(len(lows), len(highs)) < _FEWEST_TELLING:
        return
    # In a float of ordinary size, the first two bits of the exponent differ. Digits are random.
    look_like_floats = ((lows >> (half - 2)) ^ (lows >> (half - 3))) & 1
    if look_like_floats.mean() > 0.85:
        raise BadFile(
            f"as {dtype.name} each value looks like two floats of {half} bits; "
            "give its true --dtype, or save it as .npy"
        )


def list_npy(file: LabelledBytes, hints: Hints) -> Contents:
    return _list_array(file.label, "", file, hints)


def list_npz(file: LabelledBytes, hints: Hints) -> Contents:
    """A damaged member does not stop the others."""
    archive, contents = Archive(file), Contents()
    contents.families.add(Family.WITH_STRINGS)
    for member in archive.infos:
        name = member.removesuffix(".npy")
        label = label_of(file.label, name)
        try:
            inside = _list_array(label, name, archive.member(member), hints)
        except BadFile as error:
            refused = deferred(label, refuse, str(error))
            inside = one_tensor(refused._replace(damage=f"{label}: {error}"), name)
        contents.include(inside)
    return contents


def _list_array(label: str, name: str, content: ByteSource, hints: Hints) -> Contents:
    """A damaged one raises here. A sound one that cannot be compared raises when it is opened."""
    header, start = _read_header(content)
    size = content.size - start
    if not header.dtype.hasobject:
        needed = math.prod(header.shape) * header.dtype.itemsize
        if needed < size and start_of(Part(content, start + needed, size - needed), 6) == MAGIC:
            raise BadFile("it holds several arrays, one after another; save them with np.savez")
        check_size(header.dtype, header.shape, size)
    if header.dtype.kind in "SU":
        stored = start_of(Part(content, start, size), size)
        strings = strings_in(stored, header.dtype, header.shape, header.is_fortran)
        return Contents(others=[facts.string(name, strings, Family.WITH_STRINGS)])
    # A shape for a folder or an archive may be meant for other files.
    if hints.shape is not None and len(header.shape) == 1 and not (name or hints.in_folder):
        shape = hints.shape_for(header.shape[0])
        if math.prod(shape) == header.shape[0]:
            header = header._replace(shape=shape, is_fortran=False)
    return one_tensor(deferred(label, _open, Part(content, start, size), header, hints), name)


def strings_in(content: bytes, dtype: np.dtype[Any], shape: Shape, is_fortran: bool) -> object:
    """One string, or nested lists of them."""
    if not content:
        return f"an array of shape {shape} with no characters" if shape else ""
    check_size(dtype, shape, len(content))
    if dtype.kind == "U" and np.frombuffer(content, f"{dtype.byteorder}u4").max() > sys.maxunicode:
        raise BadFile("it is damaged: its text has a code that is no character")
    return np.ndarray(shape, dtype, content, order="F" if is_fortran else "C").tolist()


def _open(label: str, content: ByteSource, header: _Header, hints: Hints) -> Tensor:
    dtype = header.dtype
    if dtype.hasobject:
        raise BadFile(
            "it holds Python objects, which could only be loaded by running code; save plain arrays"
        )
    if dtype.kind == "V" and dtype.name.startswith("void") and dtype.itemsize <= 2:
        if hints.dtype is None or hints.dtype.itemsize != dtype.itemsize or dtype.names:
            likely = "bfloat16" if dtype.itemsize == 2 else "float8_e4m3fn"
            raise BadFile(f"its dtype was lost in saving; pass --dtype {likely}")
        dtype = hints.dtype
    elif dtype.kind in "iu" and (named := _named_by_its_bits(dtype, hints)) is not None:
        _refuse_small_integers(np.frombuffer(_both_ends(content), f"u{dtype.itemsize}"), named)
        dtype = named
    tensor = dense(label, content, dtype, header.shape, header.is_fortran)
    is_in_doubt = (
        dtype.kind in "iu"
        and dtype.itemsize == 2
        and dtype.name != getattr(hints.dtype, "name", "")
    )
    if is_in_doubt and _look_like_floats(np.frombuffer(_both_ends(content), "<u2")):
        doubt = (
            "its integers look like the bits of 16-bit floats, for which no tolerance holds; "
            f"pass --dtype bfloat16, or --dtype {dtype.name} if they are true integers"
        )
        tensor.ambiguity = Ambiguity(doubt=doubt, hides_distances=True)
    return tensor


def _look_like_floats(bits: NDArray[Any]) -> bool:
    """Ordinary floats of both signs lie in two narrow bands, far from zero and from each other."""
    sizes = (bits & 0x7FFF)[bits & 0x7FFF != 0]
    in_band = np.count_nonzero((sizes >= 0x2000) & (sizes < 0x4C00))
    negative = np.count_nonzero(bits > 0x8000)
    has_both_signs = 10 * min(negative, sizes.size - negative) >= sizes.size
    is_telling = len(np.unique(bits)) >= _FEWEST_TELLING
    return bool(is_telling and has_both_signs and in_band >= 0.98 * sizes.size)


def _named_by_its_bits(dtype: np.dtype[Any], hints: Hints) -> np.dtype[Any] | None:
    fitting = (each for each in _FOREIGN if each.itemsize == dtype.itemsize and dtype.isnative)
    return next((each for each in fitting if hints.dtype is not None and each == hints.dtype), None)


def _refuse_small_integers(bits: NDArray[Any], named: np.dtype[Any]) -> None:
    """A mask or ids would read as floats so tiny that any tolerance calls them equal."""
    eighth = 1 << (8 * named.itemsize - 3)  # of all the patterns
    are_all_tiny = 0 < bits.max(initial=0) < eighth
    # Ids of a large vocabulary reach further, but bfloat16 seldom has many values below 2**-95.
    sizes = bits[bits != 0] & 0x7FFF if named.itemsize == 2 else bits[:0]
    are_many_tiny = 16 * np.count_nonzero((sizes > 0) & (sizes < eighth // 2)) > sizes.size
    if are_all_tiny or are_many_tiny:
        raise BadFile(
            f"--dtype makes its integers the bits of {named.name}, but many of those would be "
            "tiny; compare true integers in a run without --dtype, and such floats as a raw dump"
        )


def _read_header(content: ByteSource) -> tuple[_Header, int]:
    """The header, and where the data starts."""
    magic = start_of(content, 12)
    if magic[:6] != MAGIC or magic[6:8] not in (b"\1\0", b"\2\0", b"\3\0"):
        raise BadFile("it does not start as a .npy file does")
    start = 10 if magic[6] == 1 else 12  # version 1 has two bytes for the length, and others four
    length = int.from_bytes(magic[8:start], "little")
    if length > _MAX_HEADER or start + length > content.size:
        raise BadFile(f"its header claims {length:,} bytes; is it truncated?")
    return _parse_header(content.read(start, length).tobytes()), start + length


@functools.lru_cache(maxsize=256)
def _parse_header(text: bytes) -> _Header:
    plain, is_e5m2 = _E5M2_CODE.subn(b"'|V1'", text)
    with library_errors(), warnings.catch_warnings(action="ignore"):
        shape, is_fortran, dtype = np.lib.format.read_array_header_2_0(
            io.BytesIO(struct.pack("<I", len(plain)) + plain)
        )
    dtype = FLOAT8_E5M2.numpy if is_e5m2 and not dtype.names else dtype
    return _Header(dtype, take_shape(shape), is_fortran)
