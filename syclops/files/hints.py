"""What the user says of files that do not describe themselves."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import BY_NAME, parse_dtype
from syclops.typing import DTypeInput

_SHORT_NAMES = {
    **{f"{prefix}{bits}": f"float{bits}" for prefix in ("f", "fp") for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "f8_e4m3": "float8_e4m3fn",
    "f8_e5m2": "float8_e5m2",
}


class Hints(NamedTuple):
    dtype: np.dtype[Any] | None = None
    shape: Shape | None = None
    in_folder: bool = False

    def shape_for(self, size: int) -> Shape:
        """With the -1 worked out, and flat if none was given."""
        shape = (-1,) if self.shape is None else self.shape
        rest = size // max(1, abs(math.prod(shape)))
        return tuple([rest if extent == -1 else extent for extent in shape])

    @classmethod
    def parse(cls, dtype: DTypeInput | None, shape: object) -> "Hints":
        return cls(
            None if dtype is None else _parse_dtype(dtype),
            None if shape is None else _parse_shape(shape),
        )


def _parse_dtype(spec: DTypeInput) -> np.dtype[Any]:
    if not isinstance(spec, str):
        return spec if isinstance(spec, np.dtype) else parse_dtype(spec).numpy
    name = spec.strip().lower().removeprefix("torch.").removeprefix("np.")
    name = _SHORT_NAMES.get(name, name)
    if name in BY_NAME:
        return BY_NAME[name].numpy
    # Not a bare "float" or "i8": they mean other widths to NumPy than to most who write them.
    if re.fullmatch(r"[<>]([iu][1248]|f[248])", name):
        return np.dtype(name)
    known = f"{', '.join(BY_NAME)}, or a code with its byte order, as in '>f4'"
    raise ValueError(f"unknown dtype {spec!r}; use one of {known}")


def _parse_shape(spec: object) -> Shape:
    text = " ".join(map(str, spec)) if isinstance(spec, tuple | list) else str(spec)
    words = re.findall(r"[^\s,xX*()\[\]]+", text)
    if not all(re.fullmatch(r"-1|\d{1,19}", word) for word in words) or words.count("-1") > 1:
        raise ValueError(f"cannot read the shape {spec!r}; write it as 2,3,4 with at most one -1")
    return tuple(map(int, words))
