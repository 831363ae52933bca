"""The one table of formats, and telling a file's format by its name or by how it starts."""

import contextlib
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from syclops.files.contents import Contents
from syclops.files.errors import BadFile, NotTensors
from syclops.files.formats import (
    numpy_files,
    polygraphy_files,
    safetensors_files,
    shards,
    text_files,
    torch_files,
)
from syclops.files.hints import Hints
from syclops.files.io.json_documents import read_json
from syclops.files.io.sources import FileBytes, start_of


class Format(NamedTuple):
    extensions: tuple[str, ...]
    # The one tensor of a format without names is named "".
    list_contents: Callable[[FileBytes, Hints], Contents]
    # Tells the format of a file whose name does not, and which is then plainly no raw dump.
    recognises: Callable[[FileBytes, Hints], bool] | None = None


@contextlib.contextmanager
def _needing(package: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        if (error.name or "").startswith("syclops"):
            raise
        raise NotTensors(f"reading it needs {package}: pip install {package}") from None


def _list_gguf(file: FileBytes, hints: Hints) -> Contents:
    with _needing("gguf"):
        from syclops.files.formats.gguf_files import list_gguf
    return list_gguf(file)


def _list_onnx_model(file: FileBytes, hints: Hints) -> Contents:
    with _needing("onnx"):
        from syclops.files.formats.onnx_files import list_model
    return list_model(file)


def _list_onnx_tensor(file: FileBytes, hints: Hints) -> Contents:
    with _needing("onnx"):
        from syclops.files.formats.onnx_files import list_tensor
    return list_tensor(file)


def _list_image(file: FileBytes, hints: Hints) -> Contents:
    with _needing("pillow"):
        from syclops.files.formats.image_files import list_image
    return list_image(file)


def _list_tiff(file: FileBytes, hints: Hints) -> Contents:
    with _needing("tifffile"):
        from syclops.files.formats.tiff_files import list_tiff
    return list_tiff(file)


def _list_json(file: FileBytes, hints: Hints) -> Contents:
    match read_json(file):
        case {"weight_map": places}:
            return shards.list_shards(Path(file.label), places, lambda path: list_file(path, hints))
        case {"lst": runners}:
            return polygraphy_files.list_run(file, runners, hints)
    raise NotTensors("it is neither Polygraphy's --save-outputs nor an index of shards")


def _list_raw(file: FileBytes, hints: Hints) -> Contents:
    if hints.dtype is None:
        raise NotTensors("a raw dump needs --dtype, and --shape unless it is flat")
    return numpy_files.list_raw(file, hints.dtype, hints)


def _starts_with(signature: bytes) -> Callable[[FileBytes, Hints], bool]:
    return lambda file, _: start_of(file, len(signature)) == signature


RAW = Format((".bin", ".raw", ".dat"), _list_raw)
TEXT = Format((".txt", ".csv", ".tsv"), text_files.list_text, text_files.is_text)
# A file's content is tried against these in order. torch's is a zip archive too, as .npz is.
FORMATS = (
    Format((".npy",), numpy_files.list_npy, _starts_with(numpy_files.MAGIC)),
    Format(
        (".pt", ".pth", ".ckpt", ".pth.tar", ".pt.tar"),
        torch_files.list_torch,
        torch_files.is_from_torch,
    ),
    Format((".npz",), numpy_files.list_npz, _starts_with(b"PK\3\4")),
    Format((".gguf",), _list_gguf, _starts_with(b"GGUF")),
    Format((".safetensors",), safetensors_files.list_safetensors, safetensors_files.has_header),
    Format((".json",), _list_json),
    TEXT,
    Format((".onnx",), _list_onnx_model),
    Format((".pb",), _list_onnx_tensor),
    Format((".png", ".jpg", ".jpeg", ".bmp"), _list_image),
    Format((".tif", ".tiff"), _list_tiff),
    RAW,
)
BY_EXTENSION = {extension: each for each in FORMATS for extension in each.extensions}


def split_name(path: Path) -> tuple[str, str]:
    """The stem, and the extension in lower case. That may have two parts, as ".pth.tar" has."""
    double = "".join(path.suffixes[-2:]).lower()
    extension = double if double in BY_EXTENSION else path.suffix.lower()
    return path.name[: len(path.name) - len(extension)], extension


def open_file(path: Path) -> FileBytes:
    """Refuse what no format should be asked to explain."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise BadFile("it is not a regular file")
    file = FileBytes(path)
    if not file.size:
        # An empty note is ordinary, but any other format has lost its header.
        is_text = split_name(path)[1] in TEXT.extensions
        raise (NotTensors if is_text else BadFile)("the file is empty")
    if start_of(file, 32).startswith(b"version https://git-lfs"):
        raise BadFile("it is a Git LFS pointer; fetch the data with: git lfs pull")
    return file


def list_file(path: Path, hints: Hints) -> Contents:
    file = open_file(path)
    _, extension = split_name(path)
    return _format_of(file, extension, hints).list_contents(file, hints)


def _format_of(file: FileBytes, extension: str, hints: Hints) -> Format:
    named = BY_EXTENSION.get(extension)
    if named and named is not RAW:
        return named
    if extension == ".xml":
        raise NotTensors(
            "it is XML, such as OpenVINO's IR, which is not read; "
            "compare the model's outputs, or the ONNX file that it was made from"
        )
    for each in FORMATS:
        if each.recognises and each.recognises(file, hints):
            return each
    if named is None and hints.dtype is None:
        known = ", ".join(BY_EXTENSION)
        raise NotTensors(f"unknown format; use {known}, or --dtype for a raw dump")
    return RAW
