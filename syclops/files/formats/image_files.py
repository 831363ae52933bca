"""Images, through Pillow: rows, columns and any colours, after any frames."""

import contextlib
import functools
import io
import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageSequence, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from syclops._arrays.axes import Box, Shape
from syclops.files.contents import Contents, deferred, one_tensor
from syclops.files.errors import BadFile, library_errors
from syclops.files.io.sources import FileBytes, Stream
from syclops.files.io.tensors import Tensor

MAX_PIXELS = 1 << 27
_TOO_LARGE = f"an image may have at most {MAX_PIXELS:,} pixels"


def list_image(file: FileBytes) -> Contents:
    with _open(file) as image:
        frames = getattr(image, "n_frames", 1)
        if frames * image.width * image.height > MAX_PIXELS:
            raise BadFile(_TOO_LARGE)
        pixel = np.asarray(Image.new(_plain_mode(image), (1, 1)))
        if pixel.itemsize == 1 and any(";16" in str(tile.args) for tile in image.tile):
            raise BadFile("Pillow would cut its 16-bit colours to 8; save the values as .npy")
        shape = (image.height, image.width, *pixel.shape[2:])
        if frames > 1:
            shape = (frames, *shape)
        image.verify()
    return one_tensor(deferred(file.label, _Pixels, pixel.dtype, shape, file))


@contextlib.contextmanager
def _open(file: FileBytes) -> Iterator[ImageFile]:
    """Pillow reads lazily, so any use of the image may meet the file's damage."""
    stream = io.BufferedReader(Stream(file))
    with library_errors(), warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(stream, formats=("PNG", "JPEG", "BMP", "TIFF"))
        except UnidentifiedImageError:
            cause = "it is damaged, or not a PNG, JPEG, BMP or TIFF that Pillow reads"
            raise BadFile(cause) from None
        except Image.DecompressionBombError:
            raise BadFile(_TOO_LARGE) from None
        with image:
            yield image


def _plain_mode(image: Image.Image) -> str:
    """The mode that has the image's colours, without a palette or a transparent key colour."""
    if image.mode in ("P", "PA"):
        return "RGBA" if image.has_transparency_data else "RGB"
    if "transparency" in image.info:
        return {"RGB": "RGBA", "L": "LA", "1": "LA"}.get(image.mode, image.mode)
    return "L" if image.mode == "1" else image.mode


class _Pixels(Tensor):
    def __init__(self, label: str, dtype: np.dtype[Any], shape: Shape, file: FileBytes):
        super().__init__(label, dtype, shape)
        self._file = file

    def _read(self, box: Box) -> NDArray[Any]:
        return _decode(self._file, self.shape)[box]


# Enough for the three sides of one comparison, so that a folder of images is never all in memory.
@functools.lru_cache(3)
def _decode(file: FileBytes, shape: Shape) -> NDArray[Any]:
    frames: list[NDArray[Any]] = []
    with _open(file) as image:
        size, mode = image.size, _plain_mode(image)
        for frame in ImageSequence.Iterator(image):
            if (frame.size, _plain_mode(frame)) != (size, mode):
                raise BadFile("its frames differ in size or in kind")
            frames.append(np.asarray(frame.convert(mode)))
    if sum(frame.size for frame in frames) != math.prod(shape):
        raise BadFile("it holds other frames than its header claims")
    return np.stack(frames).reshape(shape)
