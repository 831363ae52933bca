""".safetensors. The library checks the header; it cannot read float8, or a part of a tensor."""

import ml_dtypes
import numpy as np
import safetensors

from syclops._arrays.dtypes import BY_NAME
from syclops.comparison.pairing.names import in_numeric_order
from syclops.files import facts
from syclops.files.contents import Contents, deferred, label_of
from syclops.files.errors import BadFile
from syclops.files.hints import Hints
from syclops.files.io.json_documents import read_json
from syclops.files.io.sources import ByteSource, FileBytes, Part, start_of
from syclops.files.io.tensors import Tensor, dense, take_shape
from syclops.files.io.views import Opaque, widened

_LENGTH_BYTES = 8  # the file starts with the length of its header
_DTYPES = {
    "BOOL": "bool",
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
}
_WIDENED = {
    "F8_E8M0": ml_dtypes.float8_e8m0fnu,
    "F8_E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "F8_E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "F4": ml_dtypes.float4_e2m1fn,
}


def _header_length(file: FileBytes) -> int:
    return int.from_bytes(start_of(file, _LENGTH_BYTES), "little")


def has_header(file: FileBytes, hints: Hints) -> bool:
    after_length = start_of(file, _LENGTH_BYTES + 2)[_LENGTH_BYTES:]
    return after_length == b'{"' and _header_length(file) < file.size


def list_safetensors(file: FileBytes, hints: Hints) -> Contents:
    try:
        with safetensors.safe_open(file.path, framework="numpy"):
            pass
    except safetensors.SafetensorError as error:
        raise BadFile(f"it is truncated or damaged ({error})") from None
    length = _header_length(file)
    header = read_json(Part(file, _LENGTH_BYTES, length))
    if not isinstance(header, dict):
        raise BadFile("its header is not a JSON object")
    notes = header.pop("__metadata__", None) or {}
    contents = Contents(keeps_order=False, stores_ties_once=True)
    for name in sorted(header, key=in_numeric_order):
        match header[name]:
            case {"dtype": str(dtype), "shape": shape, "data_offsets": [int(first), int(end)]}:
                stored = Part(file, _LENGTH_BYTES + length + first, end - first)
                contents.add(
                    name, deferred(label_of(file.label, name), _open, stored, dtype, shape)
                )
            case _:
                raise BadFile(f"its header does not describe {name!r} as a tensor")
    # safetensors.torch.save_model notes each name that it dropped, with the one that it kept.
    contents.ties = {name: kept for name, kept in notes.items() if kept in header}
    # Nearly every file has "format", which only says which library wrote it.
    contents.others += [
        facts.string(f"__metadata__.{key}", text) for key, text in notes.items() if key != "format"
    ]
    return contents


def _open(label: str, stored: ByteSource, dtype: str, extents: object) -> Tensor:
    shape = take_shape(extents)
    if dtype in _DTYPES:
        return dense(label, stored, BY_NAME[_DTYPES[dtype]].numpy, shape)
    if dtype == "C64":
        return dense(label, stored, np.dtype(np.complex64), shape)
    if dtype in _WIDENED:
        return widened(label, stored, np.dtype(_WIDENED[dtype]), shape)
    return Opaque(label, stored, dtype, shape)
