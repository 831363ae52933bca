"""PNG, JPEG and BMP, through Pillow: rows, columns and any colours, after any frames."""

import contextlib
import functools
import io
import warnings
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from syclops._arrays.axes import Shape
from syclops.files import facts
from syclops.files.contents import Contents, Other, TensorRef, deferred
from syclops.files.errors import BadFile, library_errors
from syclops.files.facts import Fact, Family
from syclops.files.formats import bmp, png, png_chunks
from syclops.files.formats.pictures import (
    MAX_PIXELS,
    PLAIN_COLOURS,
    TOO_LARGE,
    Pixels,
    check_indices,
    meaning,
)
from syclops.files.formats.png_chunks import Chunk
from syclops.files.io.sources import FileBytes, Stream, start_of
from syclops.files.io.tensors import Ambiguity, Tensor

_ONE_JPEG_AFTER_ANOTHER = b"\xff\xd9\xff\xd8\xff"


def list_image(file: FileBytes) -> Contents:
    chunks = png_chunks.chunks_of(file)
    with _open_picture(file, chunks) as image:
        frames = getattr(image, "n_frames", 1)
        if frames * image.width * image.height > MAX_PIXELS:
            raise BadFile(TOO_LARGE)
        pixel = np.asarray(Image.new(_plain_mode(image), (1, 1)))
        shape = (image.height, image.width, *pixel.shape[2:])
        others = _besides_pixels(image, file, chunks)
        if image.format == "BMP":
            return Contents({"": _list_bmp(image, file, pixel.dtype, shape)}, others)
        if image.format == "MPO" and (previews := _previews(image)):
            others, frames = [*others, *previews], 1
        if image.format == "PNG":
            stored_png = png.Png(chunks)
            stored_png.check(image)
            others += stored_png.timing()
    shape = shape if frames == 1 else (frames, *shape)
    decode = functools.partial(_decode, file, frames)
    return Contents({"": deferred(file.label, Pixels, pixel.dtype, shape, decode)}, others)


def _open_picture(
    file: FileBytes, chunks: list[Chunk]
) -> contextlib.AbstractContextManager[ImageFile]:
    return _open(png_chunks.picture(chunks) if chunks else io.BufferedReader(Stream(file)))


@contextlib.contextmanager
def _open(stream: IO[bytes]) -> Iterator[ImageFile]:
    """Pillow reads lazily, so any use of the image may meet the file's damage."""
    with library_errors(), warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(stream, formats=("PNG", "JPEG", "BMP"))
        except UnidentifiedImageError:
            cause = "it is damaged, or not a PNG, JPEG or BMP; does its name have the right ending?"
            raise BadFile(cause) from None
        except Image.DecompressionBombError:
            raise BadFile(TOO_LARGE) from None
        with image:
            yield image


def _plain_mode(image: Image.Image) -> str:
    """The mode that has the image's colours, without a palette or a transparent key colour."""
    if image.mode in ("P", "PA"):
        return "RGBA" if image.has_transparency_data else "RGB"
    if "transparency" in image.info:
        return {"RGB": "RGBA", "L": "LA", "1": "LA"}.get(image.mode, image.mode)
    return "L" if image.mode == "1" else image.mode


def _notes(image: ImageFile, colours: str) -> list[Other]:
    # A PNG's own method would decode the pixels, to look for tags behind them.
    orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    others: list[Other] = [*meaning(colours, orientation)]
    texts = {key: value for key, value in image.info.items() if isinstance(value, str)}
    return others + [facts.string(f"text.{key}", str(text)) for key, text in texts.items()]


def _besides_pixels(image: ImageFile, file: FileBytes, chunks: list[Chunk]) -> list[Other]:
    if image.format == "PNG":
        with _open(png_chunks.notes(chunks)) as notes:
            return _notes(notes, png.colours(image))
    others = _notes(image, "CMYK" if image.mode == "CMYK" else PLAIN_COLOURS)
    if image.format == "JPEG":
        _, joint, rest = start_of(file, file.size).partition(_ONE_JPEG_AFTER_ANOTHER)
        if joint:
            # An MPO lists its images, and they are read as frames or previews. These are not.
            later = facts.value_of_bytes(rest)
            others.append(Fact("later images", "part of the file", later, Family.ANY))
    return others


def _previews(image: ImageFile) -> list[Fact]:
    """A camera adds smaller images to a JPEG. Those of the first one's size are frames instead."""
    kinds = [(frame.size, frame.mode) for frame in ImageSequence.Iterator(image)]
    if len(set(kinds)) == 1:
        return []
    if sum(width * height for (width, height), _ in kinds) > MAX_PIXELS:
        raise BadFile(TOO_LARGE)
    previews = []
    for number in range(1, len(kinds)):
        image.seek(number)
        previews.append(
            Fact(f"preview{number}", "a preview", facts.value_of_bytes(image.tobytes()))
        )
    return previews


def _decode(file: FileBytes, count: int) -> NDArray[Any]:
    frames: list[NDArray[Any]] = []
    chunks = png_chunks.chunks_of(file)
    stored_png = png.Png(chunks) if chunks else None
    with _open_picture(file, chunks) as image:
        size, mode = image.size, _plain_mode(image)
        for number in range(count):
            image.seek(number)
            if (image.size, _plain_mode(image)) != (size, mode):
                raise BadFile(
                    "its frames differ in size or in kind; save each in a file of its own"
                )
            if image.mode == "P":
                check_indices(np.asarray(image), len(image.getpalette() or ()) // 3)
            if stored_png:
                stored_png.check_rows(image)
                stored_png.scale_transparent_grey(image)
            frames.append(np.asarray(image.convert(mode)))
    return frames[0] if count == 1 else np.stack(frames)


def _list_bmp(image: ImageFile, file: FileBytes, dtype: np.dtype[Any], shape: Shape) -> TensorRef:
    bmp.check(image, file)
    if fourth := bmp.FourthByte.of(image):
        return deferred(file.label, _open_bmp, file, shape, fourth)
    if greys := bmp.Greys.of(image):
        return deferred(file.label, Pixels, dtype, shape, lambda: greys.read(file, *shape))
    return deferred(file.label, Pixels, dtype, shape, lambda: _decode(file, 1))


def _open_bmp(label: str, file: FileBytes, shape: Shape, fourth: bmp.FourthByte) -> Tensor:
    height, width, _ = shape
    byte = np.dtype(np.uint8)

    def add_alpha(colours: NDArray[Any]) -> NDArray[Any]:
        return np.dstack([colours, fourth.read(file, height, width)])

    without_alpha = Pixels(label, byte, shape, functools.partial(_decode, file, 1))
    with_alpha = without_alpha.changed(add_alpha, byte, (height, width, 4))
    # Bytes that are all 0 or all 255 may be mere padding.
    alpha = fourth.read(file, height, width)
    if not alpha.any():
        without_alpha.ambiguity = Ambiguity(other_reading=with_alpha)
        return without_alpha
    if (alpha == 255).all():
        with_alpha.ambiguity = Ambiguity(other_reading=without_alpha)
    return with_alpha
