"""What the formats of images share: a limit, pixels that are decoded whole, and what they mean."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Box, Shape
from syclops.files.errors import BadFile
from syclops.files.facts import Fact
from syclops.files.io.tensors import Tensor

MAX_PIXELS = 1 << 27
TOO_LARGE = f"an image may have at most {MAX_PIXELS:,} pixels; save the values as .npy"
PLAIN_COLOURS = "grey or RGB"
Decode = Callable[[], NDArray[Any]]


def meaning(colours: str, orientation: object, prefix: str = "") -> list[Fact]:
    """Two images with the same stored numbers are not the same if these differ."""
    return [
        Fact(f"{prefix}colours", "how the image is shown", colours, is_listed=False),
        Fact(f"{prefix}orientation", "how the image is shown", orientation, is_listed=False),
    ]


def check_indices(indices: NDArray[Any], colours: int) -> None:
    """Pillow shows all pixels beyond a palette as black, so they would pass as equal."""
    if (highest := int(indices.max())) >= colours:
        raise BadFile(
            f"a pixel has the index {highest}, but its palette has {colours} colours;"
            " save the indices as a grey image or as .npy"
        )


class Pixels(Tensor):
    def __init__(self, label: str, dtype: np.dtype[Any], shape: Shape, decode: Decode):
        self._claimed = dtype.name, shape
        self._decode = decode
        self.is_complex = dtype.kind == "c"
        if self.is_complex:
            dtype, shape = np.empty(0, dtype).real.dtype, (*shape, 2)
        super().__init__(label, dtype, shape)

    def decode(self) -> NDArray[Any]:
        values = self._decode()
        if (values.dtype.name, values.shape) != self._claimed:
            raise BadFile("it is damaged: it holds other pixels than its header claims")
        return values[..., None].view(values.real.dtype) if self.is_complex else values

    def _read(self, box: Box) -> NDArray[Any]:
        return np.asarray(_decoded(self)[box])

    def changed(
        self, change: Callable[[NDArray[Any]], NDArray[Any]], dtype: np.dtype[Any], shape: Shape
    ) -> "Pixels":
        return Pixels(self.label, dtype, shape, lambda: change(self.decode()))


# Enough for the three sides of one comparison, so that a folder of images is never all in memory.
@functools.lru_cache(3)
def _decoded(pixels: Pixels) -> NDArray[Any]:
    values = pixels.decode()
    values.flags.writeable = False  # every read gives a view of it
    return values
