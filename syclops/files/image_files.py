"""Images, through Pillow: rows, columns and any colours, after any frames."""

import functools
import io
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageSequence, UnidentifiedImageError

from syclops._arrays.axes import Box
from syclops.files.contents import Contents
from syclops.files.sources import FileBytes, Stream
from syclops.files.tensors import Tensor

MAX_PIXELS = 1 << 27


def list_image(content: FileBytes) -> Contents:
    with _open(content) as image:
        frames = getattr(image, "n_frames", 1)
        if frames * image.width * image.height > MAX_PIXELS:
            raise ValueError(f"an image may have at most {MAX_PIXELS:,} pixels")
        pixel = np.asarray(Image.new(_plain_mode(image), (1, 1)))
        if pixel.itemsize == 1 and any(";16" in str(tile.args) for tile in image.tile):
            raise ValueError("Pillow would cut its 16-bit colours to 8; save the values as .npy")
        shape = (*[frames] * (frames > 1), image.height, image.width, *pixel.shape[2:])
        image.verify()
    found = Contents()
    found.defer("", content.path, _Pixels, pixel.dtype, shape, content)
    return found


def _open(content: FileBytes) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            stream = io.BufferedReader(Stream(content))
            return Image.open(stream, formats=("PNG", "JPEG", "BMP", "TIFF"))
    except UnidentifiedImageError:
        raise ValueError(
            "it is damaged, or not a PNG, JPEG, BMP or TIFF that Pillow reads"
        ) from None
    except Image.DecompressionBombError:
        raise ValueError(f"an image may have at most {MAX_PIXELS:,} pixels") from None


def _plain_mode(image: Any) -> str:
    if image.mode in ("P", "PA"):
        return "RGBA" if image.has_transparency_data else "RGB"
    keyed = {"RGB": "RGBA", "L": "LA", "1": "LA"} if "transparency" in image.info else {"1": "L"}
    return str(keyed.get(image.mode, image.mode))


class _Pixels(Tensor):
    def __init__(self, source: str, dtype: Any, shape: tuple[int, ...], content: FileBytes):
        super().__init__(source, dtype, shape)
        self._content = content

    def _read(self, box: Box) -> NDArray[Any]:
        return _decode(self._content, self.shape)[box]


# Enough for the three sides of one comparison, so that a folder of images is never all in memory.
@functools.lru_cache(3)
def _decode(content: FileBytes, shape: tuple[int, ...]) -> NDArray[Any]:
    frames: list[NDArray[Any]] = []
    with _open(content) as image, warnings.catch_warnings(action="ignore"):
        first = image.size, _plain_mode(image)
        for frame in ImageSequence.Iterator(image):
            if (frame.size, _plain_mode(frame)) != first:
                raise ValueError("its frames differ in size or in kind")
            frames.append(np.asarray(frame.convert(first[1])))
    return np.stack(frames).reshape(shape)
