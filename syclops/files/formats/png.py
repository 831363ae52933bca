"""What Pillow drops from a PNG's picture, or misreads in it without an error."""

import struct
import zlib
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import Blend, Disposal

from syclops.files.errors import BadFile
from syclops.files.facts import Fact, value_of_numbers
from syclops.files.formats.pictures import PLAIN_COLOURS
from syclops.files.formats.png_chunks import Chunk

_GREY = 0
_SAMPLES = {_GREY: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # of a pixel, by the header's colour type
# A pass over a picture is its first column and row, and the steps between columns and rows.
_ONE_PASS = [(0, 0, 1, 1)]
_INTERLACED_PASSES = [
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
]
_HEADER = struct.Struct(">2I2B2x?")
_FRAME_CONTROL = struct.Struct(">4x2I8x2H2B")


class _Frame(NamedTuple):
    width: int
    height: int
    seconds: float
    disposal: int
    blend: int
    compressed: list[bytes]


class Png:
    def __init__(self, chunks: list[Chunk]):
        headers = [chunk for chunk in chunks if chunk.kind == b"IHDR"]
        if headers != chunks[:1] or len(chunks[0].content) != _HEADER.size:
            raise BadFile("it is damaged: it must have one header, at its start")
        width, height, self._bits, self._colour_type, self._is_interlaced = _HEADER.unpack(
            chunks[0].content
        )
        if self._colour_type not in _SAMPLES:
            raise BadFile("it is damaged: its header names no kind of pixel")
        self._frames = _frames_of(chunks, width, height)

    def check(self, image: Image.Image) -> None:
        if self._bits == 16 and self._colour_type != _GREY:
            raise BadFile(
                "Pillow would cut its 16-bit colours to 8; save the values as .npy or TIFF"
            )
        if len(self._frames) != getattr(image, "n_frames", 1):
            raise BadFile("it is damaged: it holds other frames than its header claims")
        if self._is_composed_wrongly(image):
            raise BadFile(
                "Pillow may misread its frames, which build on those before;"
                " save each in a file of its own"
            )

    def _is_composed_wrongly(self, image: Image.Image) -> bool:
        # Pillow blends a palette's indices, not its colours, and before 13.1 gets alpha wrong.
        is_blended = any(frame.blend == Blend.OP_OVER for frame in self._frames[1:])
        if is_blended and (image.has_transparency_data or self._bits == 16):
            return True
        if all((frame.width, frame.height) == image.size for frame in self._frames):
            return False
        # It puts an interlaced patch in the corner, and clears to 0, whatever that stands for.
        is_cleared = any(frame.disposal != Disposal.OP_NONE for frame in self._frames[:-1])
        zero_is_blank = image.mode != "P" and "transparency" not in image.info
        return self._is_interlaced or (is_cleared and not zero_is_blank)

    def timing(self) -> list[Fact]:
        """Writers store a repeated frame once, and for longer: only this tells AAB from ABB."""
        if len(self._frames) == 1:
            return []
        seconds = value_of_numbers(np.array([frame.seconds for frame in self._frames]))
        return [Fact("timing", "how long each frame is shown", seconds, is_listed=False)]

    def check_rows(self, decoded: Image.Image) -> None:
        """Pillow leaves zeros where rows are missing."""
        if len(self._frames) == 1 and not self._is_interlaced:
            last_row = decoded.crop((0, decoded.height - 1, decoded.width, decoded.height))
            if np.asarray(last_row).any():  # which spares most pictures a second inflating
                return
        frame = self._frames[decoded.tell()]
        needed = self._inflated_size(frame)
        try:
            rows = zlib.decompressobj().decompress(b"".join(frame.compressed), needed + 1)
        except zlib.error as error:
            raise BadFile(f"its compressed pixels are damaged: {error}") from None
        if len(rows) < needed:
            raise BadFile("it is damaged: it holds fewer rows than its header claims")

    def _inflated_size(self, frame: _Frame) -> int:
        pixel_bits = self._bits * _SAMPLES[self._colour_type]
        size = 0
        for left, top, across, down in _INTERLACED_PASSES if self._is_interlaced else _ONE_PASS:
            if columns := len(range(left, frame.width, across)):
                row_bytes = 1 + (columns * pixel_bits + 7) // 8  # the first names a filter
                size += row_bytes * len(range(top, frame.height, down))
        return size

    def scale_transparent_grey(self, image: Image.Image) -> None:
        """Pillow stretches greys of 1, 2 or 4 bits to 8, the transparent one only since 13.1."""
        if image.mode in ("1", "L") and "transparency" in image.info:
            white = 2**self._bits - 1
            # Stretching repeats the bits, so the lowest are the stored grey in either case.
            stored = image.info["transparency"] & white
            image.info["transparency"] = stored * (255 // white)


def _frames_of(chunks: list[Chunk], width: int, height: int) -> list[_Frame]:
    frames = []
    for kind, content in chunks:
        if kind == b"fcTL":
            if len(content) != _FRAME_CONTROL.size:
                raise BadFile("it is damaged: the header of a frame has the wrong length")
            columns, rows, ticks, ticks_a_second, disposal, blend = _FRAME_CONTROL.unpack(content)
            if disposal > Disposal.OP_PREVIOUS or blend > Blend.OP_OVER:
                raise BadFile("it is damaged: a frame is drawn or cleared in an unknown way")
            seconds = ticks / (ticks_a_second or 100)  # as the format defines 0
            frames.append(_Frame(columns, rows, seconds, disposal, blend, []))
        elif kind in (b"IDAT", b"fdAT"):
            if not frames:
                frames.append(_Frame(width, height, 0, Disposal.OP_NONE, Blend.OP_SOURCE, []))
            # An fdAT starts with its number.
            frames[-1].compressed.append(content if kind == b"IDAT" else content[4:])
    return frames


def colours(image: Image.Image) -> str:
    """Pillow has no 16-bit grey with alpha, so there a transparent grey is named instead."""
    if image.mode == "I;16" and "transparency" in image.info:
        return f"grey, with {image.info['transparency']} transparent"
    return PLAIN_COLOURS
