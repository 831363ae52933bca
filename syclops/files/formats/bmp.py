"""What Pillow drops from a BMP, or misreads in it without an error."""

from typing import NamedTuple

import numpy as np
import PIL
from numpy.typing import NDArray
from PIL import Image
from PIL.ImageFile import ImageFile

from syclops.files.errors import BadFile
from syclops.files.formats.pictures import check_indices
from syclops.files.io.sources import FileBytes, little_endian

_INDEX_LAYOUTS = {1: "P;1", 4: "P;4", 8: "P"}  # Pillow's names, by the bits of a pixel
_OS2_HEADER_SIZE = 12
_HEADER_SIZE_WITH_ALPHA = 56
_MASKS = 3  # the compression under which the header says which bits each colour has


def _header_size(file: FileBytes) -> int:
    return little_endian(file, 14, 4)


def _bits(file: FileBytes) -> int:
    return little_endian(file, 24 if _header_size(file) == _OS2_HEADER_SIZE else 28, 2)


def check(image: ImageFile, file: FileBytes) -> None:
    _check_runs(image)
    end = little_endian(file, 2, 4)  # which some writers leave at 0
    if 0 < end < file.size - 2 and file.read(end, 2).tobytes() == b"BM":
        raise BadFile("another image follows its first; save each in a file of its own")
    if _bits(file) == 16 and image.info["compression"] == _MASKS:
        has_alpha_mask = _header_size(file) >= _HEADER_SIZE_WITH_ALPHA
        if has_alpha_mask and little_endian(file, 66, 4):
            raise BadFile("Pillow would drop the alpha of its 16-bit pixels; save it as a PNG")


def _check_runs(image: ImageFile) -> None:
    """Pillow before 13 loses the end of an odd run of 4-bit pixels, and misreads jumps."""
    has_runs = any(decoder == "bmp_rle" for decoder, *_ in image.tile)
    if has_runs and int(PIL.__version__.partition(".")[0]) < 13:
        raise BadFile("Pillow before 13 misreads a run-length coded BMP; upgrade Pillow")


class Greys(NamedTuple):
    """The pixels under a palette of black and white, or of the greys 0, 1, 2 and so on.

    Pillow drops such a palette, and then guesses how many bits a pixel has from its colours.
    """

    offset: int  # of the pixels in the file
    row_bytes: int
    row_step: int  # -1 if the rows are stored from the bottom up
    grey_step: int  # from one entry of the palette to the next

    @classmethod
    def of(cls, image: ImageFile) -> "Greys | None":
        match image.mode, image.tile:
            case "1" | "L", [("raw", _, int(offset), (_, int(row_bytes), int(row_step)))]:
                return cls(offset, row_bytes, row_step, 255 if image.mode == "1" else 1)
        return None

    def read(self, file: FileBytes, height: int, width: int) -> NDArray[np.uint8]:
        bits = _bits(file)
        # Some writers leave out the padding of the last row.
        length = (height - 1) * self.row_bytes + (width * bits + 7) // 8
        content = file.read(self.offset, length).tobytes()
        layout = _INDEX_LAYOUTS[bits], self.row_bytes, self.row_step
        indices = np.asarray(Image.frombytes("P", (width, height), content, "raw", *layout))
        check_indices(indices, 255 // self.grey_step + 1)
        return indices.astype(np.uint8) * self.grey_step


class FourthByte(NamedTuple):
    """Of each pixel of a 32-bit BMP. Pillow drops it, though many programs keep alpha there."""

    offset: int  # of the pixels in the file
    place: int  # in a pixel
    row_step: int  # -1 if the rows are stored from the bottom up

    @classmethod
    def of(cls, image: ImageFile) -> "FourthByte | None":
        match image.tile:
            case [(_, _, int(offset), (str(order), _, int(row_step)))] if "X" in order:
                return cls(offset, order.index("X"), row_step)
        return None

    def read(self, file: FileBytes, height: int, width: int) -> NDArray[np.uint8]:
        pixels = file.read(self.offset, 4 * height * width).reshape(height, width, 4)
        return pixels[:: self.row_step, :, self.place]
