"""What Pillow drops from a PNG, or misreads in it without an error."""

from typing import IO

from PIL import Image
from PIL.ImageFile import ImageFile
from PIL.PngImagePlugin import Blend

from syclops.files.errors import BadFile
from syclops.files.formats.pictures import PLAIN_COLOURS
from syclops.files.io.sources import FileBytes

_AFTER_IEND = 4  # the bytes of the last chunk's checksum, which Pillow leaves unread
_PLACE_OF_DEPTH = 24  # the byte of the file that says how many bits a sample has


def check(image: ImageFile, bytes_a_sample: int, stream: IO[bytes], size: int) -> None:
    if bytes_a_sample == 1 and any(";16" in str(tile.args) for tile in image.tile):
        raise BadFile("Pillow would cut its 16-bit colours to 8; save the values as .npy or TIFF")
    image.verify()
    if size - stream.tell() > _AFTER_IEND:
        raise BadFile(
            "more bytes follow the end of its image; save each image in a file of its own"
        )


def colours(image: Image.Image) -> str:
    """Pillow has no 16-bit grey with alpha, so there a transparent grey is named instead."""
    if image.mode == "I;16" and "transparency" in image.info:
        return f"grey, with {image.info['transparency']} transparent"
    return PLAIN_COLOURS


def scale_transparent_grey(image: Image.Image, file: FileBytes) -> None:
    """Pillow stretches greys of 1, 2 or 4 bits to 8, but the transparent one only since 13.1."""
    if image.mode in ("1", "L") and "transparency" in image.info:
        white = 2 ** int(file.read(_PLACE_OF_DEPTH, 1)[0]) - 1
        # Stretching repeats the bits, so the lowest are the stored grey in either case.
        stored = image.info["transparency"] & white
        image.info["transparency"] = stored * (255 // white)


def check_frame(image: Image.Image) -> None:
    """Pillow blends a palette's indices, not its colours, and before 13.1 gets alpha wrong."""
    is_blended = image.tell() > 0 and image.info.get("blend") == Blend.OP_OVER
    if is_blended and image.has_transparency_data:
        raise BadFile(
            "Pillow may misread frames that are blended with the one before;"
            " save each in a file of its own"
        )
