""".safetensors. The library checks the header; it cannot read float8, or a part of a tensor."""

from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import safetensors

from syclops._arrays.dtypes import BY_NAME
from syclops.comparison.leaves import in_numeric_order
from syclops.files.contents import Contents, read_json
from syclops.files.sources import FileBytes, Part, Source
from syclops.files.tensors import Tensor, dense, take_shape
from syclops.files.views import Opaque, widened

_DTYPES = {
    "BOOL": "bool",
    **{
        f"{code}{bits}": f"{kind}{bits}"
        for code, kind in (("U", "uint"), ("I", "int"), ("F", "float"))
        for bits in (8, 16, 32, 64)
    },
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
}
_WIDENED = {
    "F8_E8M0": (ml_dtypes.float8_e8m0fnu, 8),
    "F8_E4M3FNUZ": (ml_dtypes.float8_e4m3fnuz, 8),
    "F8_E5M2FNUZ": (ml_dtypes.float8_e5m2fnuz, 8),
    "F4": (ml_dtypes.float4_e2m1fn, 4),
}


def list_safetensors(path: Path) -> Contents:
    content, found = FileBytes(path), Contents(keeps_order=False, stores_ties_once=True)
    try:
        with safetensors.safe_open(path, framework="numpy"):
            pass
    except safetensors.SafetensorError as error:
        raise ValueError(f"it is truncated or damaged ({error})") from None
    length = int.from_bytes(content.read(0, 8).tobytes(), "little")
    header = read_json(Part(content, 8, length))
    notes = header.pop("__metadata__", None) or {}
    for name in sorted(header, key=in_numeric_order):
        entry = header[name]
        first, end = entry["data_offsets"]
        found.defer(name, path, _open, Part(content, 8 + length + first, end - first), entry)
    # safetensors.torch.save_model notes each name that it dropped, with the one that it kept.
    found.ties = {name: kept for name, kept in notes.items() if kept in header}
    # Nearly every file has "format", which only says which library wrote it.
    found.metadata = {f"__metadata__.{key}": "text" for key in notes if key != "format"}
    return found


def _open(source: str, content: Source, entry: dict[str, Any]) -> Tensor:
    shape = take_shape(entry["shape"])
    if entry["dtype"] == "C64":
        return dense(source, content, np.dtype(np.complex64), shape)
    if entry["dtype"] in _WIDENED:
        narrow, bits = _WIDENED[entry["dtype"]]
        return widened(source, content, np.dtype(narrow), shape, bits)
    if _DTYPES.get(entry["dtype"]) not in BY_NAME:
        return Opaque(source, content, entry["dtype"], shape)
    return dense(source, content, BY_NAME[_DTYPES[entry["dtype"]]].numpy, shape)
