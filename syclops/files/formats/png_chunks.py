"""A PNG's chunks, parted into its picture and its notes: texts and EXIF.

Pillow sees notes behind the pixels only once it has decoded those, and takes a text named
"bbox" or "interlace" for its own setting of that name. So it is given each part as a PNG apart.
"""

import collections
import io
import struct
import zlib
from collections.abc import Iterable
from typing import IO, NamedTuple

from syclops.files.errors import BadFile
from syclops.files.io.sources import FileBytes, Stream, check_range, start_of

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_TEXTS = b"tEXt", b"zTXt", b"iTXt"
_EXIF = b"eXIf"
_ONE_GREY_PIXEL = struct.pack(">2I5B", 1, 1, 8, 0, 0, 0, 0)


class Chunk(NamedTuple):
    kind: bytes
    content: bytes

    def checksum(self) -> bytes:
        return zlib.crc32(self.content, zlib.crc32(self.kind)).to_bytes(4)


def chunks_of(file: FileBytes) -> list[Chunk]:
    """There are none if the file is not a PNG."""
    if start_of(file, len(_SIGNATURE)) != _SIGNATURE:
        return []
    stream = io.BufferedReader(Stream(file))

    def take(length: int) -> bytes:
        check_range(file, stream.tell(), length)
        return stream.read(length)

    take(len(_SIGNATURE))
    chunks: list[Chunk] = []
    while not chunks or chunks[-1].kind != b"IEND":
        length, kind = struct.unpack(">I4s", take(8))
        chunks.append(Chunk(kind, take(length)))
        if take(4) != chunks[-1].checksum():
            raise BadFile("it is damaged: a chunk has the wrong checksum")
    if stream.tell() < file.size:
        raise BadFile(
            "more bytes follow the end of its image; save each image in a file of its own"
        )
    return chunks


def picture(chunks: list[Chunk]) -> IO[bytes]:
    return _as_file(chunk for chunk in chunks if chunk.kind not in (*_TEXTS, _EXIF))


def notes(chunks: list[Chunk]) -> IO[bytes]:
    """Pillow keeps one text of each name, so later ones get "@1", "@2" and so on."""
    kept = [chunk for chunk in chunks if chunk.kind == _EXIF]
    seen = collections.Counter[bytes]()
    for kind, content in chunks:
        if kind in _TEXTS:
            name = content.partition(b"\0")[0]
            number = b"@%d" % seen[name] if seen[name] else b""
            kept.append(Chunk(kind, name + number + content.removeprefix(name)))
            seen[name] += 1
    return _as_file([Chunk(b"IHDR", _ONE_GREY_PIXEL), *kept, Chunk(b"IDAT", b"")])


def _as_file(chunks: Iterable[Chunk]) -> IO[bytes]:
    parts = [_SIGNATURE]
    for chunk in chunks:
        parts += [len(chunk.content).to_bytes(4), chunk.kind, chunk.content, chunk.checksum()]
    return io.BytesIO(b"".join(parts))
